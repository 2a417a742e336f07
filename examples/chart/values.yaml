# As it stands, this runs the sample agent. It needs payments.yaml and secret.yaml from manifests/sample/.
image: smokegate:0.1.0
command: []
args: [demo, agent]
port: 8080
env:
  HOST: 0.0.0.0
  PROMPT_FILE: /prompt/prompt.txt
  PAYMENTS_URL: http://payments
  CONVERSATIONS_URL: http://payments/conversations
  OTEL_EXPORTER_OTLP_ENDPOINT: http://smokegate-relay:4318
  OTEL_BSP_SCHEDULE_DELAY: 200
envFrom:
  - secretRef: { name: sample-credentials }
resources:
  requests: { cpu: 100m, memory: 128Mi }
  limits: { memory: 512Mi }

# Empty means the chart's prompt.txt.
prompt: ""

# Only without autoscaling.
replicas: 2
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70

# As in a SmokeRollout's spec. The suite is the ConfigMap RELEASE-cases, which `smoke pack` makes.
rollout:
  traffic:
    # The controller makes the HTTPRoute. One in this chart would have Helm and the controller fight over its weights.
    route:
      parentRefs:
        - { name: gateway, namespace: default }
  steps:
    - { weight: 5 }
    - { weight: 25 }
  # Customers' conversations are judged too, from the spans that reach the relay. `watch: null` turns that off.
  watch: { minConversations: 10 }
  # `helm rollback` to the last stable revision takes no steps, and works while the suite's sandbox is down.
  rollbackWindow: 1
  smoke:
    env:
      - { name: PAYMENTS_URL, value: "http://payments" }
    envFrom:
      - secretRef: { name: sample-credentials }
