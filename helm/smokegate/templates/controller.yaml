{{- if not .Values.host }}
{{- $this := dict "root" . "component" "controller" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "smokegate.metadata" $this | nindent 2 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "smokegate.selector" $this | nindent 6 }}
  template:
    metadata:
      {{- include "smokegate.podMetadata" $this | nindent 6 }}
    spec:
      serviceAccountName: {{ .Release.Name }}-controller
      {{- include "smokegate.podSettings" $this | nindent 6 }}
      {{- if not .Values.controller.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "smokegate.selector" $this | nindent 20 }}
      {{- end }}
      containers:
        - name: controller
          args:
            - controller
            {{- if .Values.clusterWide }}
            - --all-namespaces
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            - --job-image={{ include "smokegate.image" . }}
            - --job-image-pull-policy={{ .Values.image.pullPolicy }}
            {{- range .Values.imagePullSecrets }}
            - --job-image-pull-secret={{ .name }}
            {{- end }}
            {{- if .Values.relay.enabled }}
            - --relay-url=http://{{ .Release.Name }}-relay.$(POD_NAMESPACE).svc:4318
            {{- end }}
            {{- range .Values.notifications }}
            - --notify=/etc/smokegate/notifications/{{ .name }}/url{{ with .events }}={{ join "," . }}{{ end }}
            {{- end }}
            - --lease={{ .Release.Name }}
            - --lease-duration={{ .Values.controller.leaseDuration }}
            - --log-level={{ .Values.controller.logLevel }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- with .Values.controller.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          {{- include "smokegate.containerSettings" $this | nindent 10 }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
      {{- with .Values.notifications }}
          volumeMounts:
            {{- range . }}
            - {name: notify-{{ .name }}, mountPath: /etc/smokegate/notifications/{{ .name }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range . }}
        - name: notify-{{ .name }}
          secret:
            secretName: {{ .urlSecret.name | quote }}
            items: [{key: {{ .urlSecret.key | default "url" | quote }}, path: url}]
            # A missing Secret must not keep the controller from starting.
            optional: true
        {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "smokegate.metadata" $this | nindent 2 }}
spec:
  selector:
    {{- include "smokegate.selector" $this | nindent 4 }}
  ports:
    - {name: http-metrics, port: 8080, targetPort: http}
{{- if gt (int .Values.controller.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "smokegate.metadata" $this | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "smokegate.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
