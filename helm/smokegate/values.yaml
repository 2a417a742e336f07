# The controller, the relay and, by default, every Job run this image. Build it from the Dockerfile.
image:
  repository: smokegate
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
# Jobs use these too, so each Secret must exist in every served namespace.
imagePullSecrets: []

# The namespaces whose SmokeRollouts the controller serves; it gets a Role in each. Empty means the release's own.
namespaces: []
# Serve every namespace through a ClusterRole instead.
clusterWide: false

# `argo` or `flagger`: that tool keeps moving the traffic. In place of the controller and the CRD, each served namespace
# gets a webhook that tests and watches its releases and, for Argo Rollouts, two AnalysisTemplates.
host: ""

crd:
  # Install and upgrade the CRD with this release, unless something else already owns it.
  install: true

# Webhooks that each get one JSON POST for each event that they want. Its field `text` is for chat tools.
notifications: []
#  - name: releases
#    # In the release's namespace.
#    urlSecret: { name: chat-webhook, key: url }
#    # These are the default.
#    events: [Promoted, RolledBack, Forced, Undone, Degraded, TookOver]

# For the Prometheus Operator. Without it, scrape the controller's port 8080 and load files/alerts.yaml.
monitoring:
  # A PodMonitor, and a PrometheusRule with the alerts.
  enabled: false
  # Those by which your Prometheus selects both.
  labels: {}

controller:
  # One leads, and the others stand by.
  replicas: 2
  # How long a standby waits for a silent leader.
  leaseDuration: 15s
  logLevel: info
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { cpu: "1", memory: 512Mi }
  # More variables, such as OTEL_EXPORTER_OTLP_ENDPOINT.
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  # Empty spreads the replicas over nodes where it can.
  affinity: {}
  priorityClassName: ""

relay:
  # Turn it off if every suite reads its traces from a store.
  enabled: true
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { cpu: "1", memory: 512Mi }
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Only with `host`. A suite's variables come from the Secret smoke-env in its namespace.
webhook:
  # Where the host's controller runs. Empty means argo-rollouts or flagger-system.
  hostNamespace: ""
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Both satisfy the `restricted` Pod Security level. The image's own user is 1000.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
