{{- if and (dig "monitoring" "enabled" false .Values.AsMap) (not .Values.host) }}
{{- $this := dict "root" . "component" "controller" }}
{{- $metadata := merge (include "smokegate.metadata" $this | fromYaml) (dict "labels" .Values.monitoring.labels) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "smokegate.selector" $this | nindent 6 }}
  podMetricsEndpoints:
    # A series' `namespace` is its rollout's, not the controller's.
    - {port: http, honorLabels: true}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
