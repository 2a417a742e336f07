# A Rollout that runs the suite before any traffic and after each step, and meanwhile judges its customers'
# conversations. Its Services and route are your own.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: support-agent
spec:
  replicas: 4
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
            # Your collector sends every span on to both smokegate-relay:4318 and smokegate-watch:4318.
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector:4318" }
            # Have the agent report this, and set `agent.revision`, so that stable cannot pass in the canary's place.
            - name: SMOKE_REVISION
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['rollouts-pod-template-hash']" }
            - { name: OTEL_RESOURCE_ATTRIBUTES, value: "rollouts.revision=$(SMOKE_REVISION)" }
  strategy:
    canary:
      stableService: support-agent-stable
      canaryService: support-agent-canary
      trafficRouting:
        plugins:
          argoproj-labs/gatewayAPI: { httpRoute: support-agent, namespace: agents }
      # In the background from the first step on, so that stable's record builds up before the canary has traffic.
      analysis:
        templates:
          - templateName: smokegate-watch
        args:
          - { name: suite, value: support-agent-cases }
          - name: stable
            valueFrom: { podTemplateHashValue: Stable }
          - name: candidate
            valueFrom: { podTemplateHashValue: Latest }
      steps:
        # One pod with no traffic, for the first run.
        - setCanaryScale: { replicas: 1 }
        - analysis: &smoke
            templates:
              - templateName: smokegate
            args:
              - { name: target, value: "http://support-agent-canary" }
              - { name: suite, value: support-agent-cases }
              - name: revision
                valueFrom: { podTemplateHashValue: Latest }
        - setCanaryScale: { matchTrafficWeight: true }
        - setWeight: 5
        - analysis: *smoke
        - pause: { duration: 5m }
        - setWeight: 25
        - analysis: *smoke
        # The pauses together outlast the watch, so that one which saw nothing fails before the canary is promoted.
        - pause: { duration: 11m }
