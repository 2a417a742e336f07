# A Rollout that is tested before any traffic and at each step, and whose customers' conversations are judged all along.
# It needs the chart with `host=argo`.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: support-agent
spec:
  replicas: 2
  selector:
    matchLabels: { app: support-agent }
  template:
    metadata:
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
                fieldRef: { fieldPath: "metadata.labels['rollouts-pod-template-hash']" }
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: smokegate.rollout=agents/support-agent,smokegate.revision=$(SMOKE_REVISION)
  strategy:
    canary:
      stableService: support-agent-stable
      canaryService: support-agent-canary
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI: { httpRoute: support-agent, namespace: agents }
      analysis:
        templates:
          - templateName: smokegate-background
        args:
          - &name { name: name, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          - &candidate { name: candidate, valueFrom: { podTemplateHashValue: Latest } }
          - { name: stable, valueFrom: { podTemplateHashValue: Stable } }
          - { name: suite, value: support-agent-cases }
          - { name: service, value: support-agent-canary }
      steps:
        # One pod with no traffic, for the first run.
        - setCanaryScale: { replicas: 1 }
        - analysis:
            templates:
              - templateName: smokegate-step
            args: [*name, *candidate, { name: minConversations, value: "0" }]
        - setWeight: 5
        # At a weight of 0 this would scale the tested pod away.
        - setCanaryScale: { matchTrafficWeight: true }
        - analysis: &step
            templates:
              - templateName: smokegate-step
            args: [*name, *candidate]
        - setWeight: 25
        # Keep one last: Argo waits for nothing else.
        - analysis: *step
---
apiVersion: v1
kind: Service
metadata:
  name: support-agent-stable
spec:
  selector: { app: support-agent }
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: v1
kind: Service
metadata:
  name: support-agent-canary
spec:
  selector: { app: support-agent }
  # So that a case's turns reach one pod.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 80, targetPort: 8080 }
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: support-agent
spec:
  parentRefs:
    - { name: gateway, namespace: default }
  hostnames: [support-agent.example.com]
  rules:
    - backendRefs:
        - { name: support-agent-stable, port: 80, weight: 100 }
        - { name: support-agent-canary, port: 80, weight: 0 }
