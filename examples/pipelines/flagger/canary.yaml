# A Canary that is tested before any traffic and at each step, and whose customers' conversations are judged all along.
# It needs the chart with `host=flagger`.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: support-agent
spec:
  provider: gatewayapi:v1
  targetRef: { apiVersion: apps/v1, kind: Deployment, name: support-agent }
  service:
    port: 80
    targetPort: 8080
    hosts: [support-agent.example.com]
    gatewayRefs:
      - { name: gateway, namespace: default }
  analysis:
    # Flagger's shortest. It hears of a finding on one tick, and rolls back on the next. The gate sets a step's length.
    interval: 10s
    threshold: 1
    stepWeights: [5, 25]
    webhooks:
      - name: smoke-start
        type: pre-rollout
        url: http://smokegate-webhook.agents:8080/start
        # For a webhook that is restarting. A finding is never asked for again.
        retries: 5
        metadata: &release { suite: support-agent-cases, service: support-agent-canary }
      - name: smoke-check
        type: rollout
        url: http://smokegate-webhook.agents:8080/check
        retries: 5
        metadata: *release
      - name: smoke-gate
        type: confirm-traffic-increase
        url: http://smokegate-webhook.agents:8080/gate
        muteAlert: true
        metadata: { minConversations: "10", maxWait: 30m }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: support-agent
spec:
  replicas: 2
  selector:
    matchLabels: { app: support-agent }
  template:
    metadata:
      # The Canary's name. Flagger adds "-primary" on stable's pods, which tells the two apart.
      labels: { app: support-agent }
    spec:
      containers:
        - name: agent
          image: registry.example.com/support-agent:1.4.0
          ports:
            - containerPort: 8080
          env:
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://smokegate-relay.agents:4318" }
            # The suite's `agent.revision` checks this, so that stable cannot pass in the canary's place.
            - name: SMOKE_REVISION
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['app']" }
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: smokegate.rollout=agents/support-agent,smokegate.revision=$(SMOKE_REVISION)
