{{- if eq (toString .Values.host) "argo" }}
{{- range $namespace := include "smokegate.namespaces" . | splitList " " }}
{{- $webhook := printf "http://%s-webhook.%s.svc:8080" $.Release.Name $namespace }}
---
# Starts the watch, and aborts the rollout at its first finding or the suite's.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  {{- set (include "smokegate.metadata" (dict "root" $ "component" "background") | fromYaml) "namespace" $namespace | toYaml | nindent 2 }}
spec:
  args:
    - name: name
    - name: candidate
    - name: stable
    # A ConfigMap made by `smoke pack`.
    - name: suite
    # The canary Service, as NAME or NAME:PORT.
    - name: service
  metrics:
    - name: watch
      interval: 1s
      successCondition: result.verdict == "passed"
      failureLimit: 0
      # Argo asks again 10 s after an error, so the webhook has about a minute to restart.
      consecutiveErrorLimit: 5
      provider:
        web:
          method: POST
          url: {{ $webhook }}/check
          jsonPath: "{$}"
          jsonBody:
            host: argo
            name: {{ "{{args.name}}" | quote }}
            namespace: {{ $namespace | quote }}
            checksum: {{ "{{args.candidate}}" | quote }}
            metadata:
              stable: {{ "{{args.stable}}" | quote }}
              suite: {{ "{{args.suite}}" | quote }}
              service: {{ "{{args.service}}" | quote }}
---
# Argo does not wait for a background analysis, so this one holds a step until the suite has passed and the watch has seen enough.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  {{- set (include "smokegate.metadata" (dict "root" $ "component" "step") | fromYaml) "namespace" $namespace | toYaml | nindent 2 }}
spec:
  args:
    - name: name
    - name: candidate
    - {name: minConversations, value: "10"}
    - {name: maxWait, value: 30m}
  metrics:
    - name: step
      interval: 2s
      successCondition: result.verdict == "passed"
      failureCondition: result.verdict in ["failed", "inconclusive"]
      consecutiveSuccessLimit: 1
      failureLimit: 0
      # Argo wants a count, and takes each "waiting" as inconclusive. Neither limit is reached: the webhook ends the wait.
      count: 2000000000
      inconclusiveLimit: 2000000000
      consecutiveErrorLimit: 5
      provider:
        web:
          method: POST
          url: {{ $webhook }}/gate
          jsonPath: "{$}"
          jsonBody:
            host: argo
            name: {{ "{{args.name}}" | quote }}
            namespace: {{ $namespace | quote }}
            checksum: {{ "{{args.candidate}}" | quote }}
            metadata:
              minConversations: {{ "{{args.minConversations}}" | quote }}
              maxWait: {{ "{{args.maxWait}}" | quote }}
{{- end }}
{{- end }}
