{{- if .Values.relay.enabled }}
{{- $this := dict "root" . "component" "relay" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "smokegate.metadata" $this | nindent 2 }}
spec:
  # Registrations live in memory, so two pods would each see part of a trace.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "smokegate.selector" $this | nindent 6 }}
  template:
    metadata:
      {{- include "smokegate.podMetadata" $this | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- include "smokegate.podSettings" $this | nindent 6 }}
      containers:
        - name: relay
          args:
            - relay
            - --listen=0.0.0.0:4318
            - --listen-grpc=0.0.0.0:4317
            {{- if .Values.host }}
            - --webhook-url=http://{{ .Release.Name }}-webhook.{namespace}.svc:8080
            {{- else }}
            - --controller-url=http://{{ .Release.Name }}-controller:8080
            {{- end }}
          {{- with .Values.relay.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 4318}
            - {name: grpc, containerPort: 4317}
          {{- include "smokegate.containerSettings" $this | nindent 10 }}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  {{- include "smokegate.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "smokegate.selector" $this | nindent 4 }}
  ports:
    - {name: http-otlp, port: 4318, targetPort: http}
    - {name: grpc-otlp, port: 4317, targetPort: grpc}
{{- end }}
