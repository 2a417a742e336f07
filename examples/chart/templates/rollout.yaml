{{- $prompt := .Values.prompt | default (.Files.Get "prompt.txt") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-prompt
data:
  prompt.txt: {{ $prompt | toJson }}
---
apiVersion: smokegate.dev/v1alpha1
kind: SmokeRollout
metadata:
  name: {{ .Release.Name }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  service: {port: 80, targetPort: http}
  {{- $suite := dict "smoke" (dict "suite" (dict "configMap" (printf "%s-cases" .Release.Name))) }}
  {{- merge (deepCopy .Values.rollout) $suite | toYaml | nindent 2 }}
  template:
    metadata:
      # Nothing that changes with the chart's version or the release's number: each change here is a rollout.
      labels:
        app.kubernetes.io/name: {{ .Release.Name | quote }}
      annotations:
        # Without this, an edit to the prompt alone leaves this resource as it was, and `helm --wait` returns at once.
        checksum/prompt: {{ sha256sum $prompt | quote }}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{ .Values.image | quote }}
          command: {{ .Values.command | toJson }}
          args: {{ .Values.args | toJson }}
          {{- with .Values.env }}
          env:
            {{- range $name, $value := . }}
            - {name: {{ $name | quote }}, value: {{ $value | quote }}}
            {{- end }}
          {{- end }}
          envFrom: {{ .Values.envFrom | toJson }}
          ports:
            - {name: http, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 10
          lifecycle:
            # Keeps serving until the gateway has heard that this pod is going.
            preStop: {sleep: {seconds: 5}}
          resources: {{ .Values.resources | toJson }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: prompt, mountPath: /prompt, readOnly: true}
      volumes:
        - name: prompt
          configMap: {name: {{ .Release.Name }}-prompt}
