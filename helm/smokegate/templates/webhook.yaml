{{- if .Values.host }}
{{- if or .Values.clusterWide (not .Values.relay.enabled) }}
{{- fail "host needs the relay, and namespaces in place of clusterWide" }}
{{- end }}
{{- $this := dict "root" . "component" "webhook" }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- range $namespace := include "smokegate.namespaces" . | splitList " " }}
{{- $metadata := set (include "smokegate.metadata" $this | fromYaml) "namespace" $namespace | toYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  # Its watches live in memory, and its runs take turns.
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
      serviceAccountName: {{ $name }}
      # Time to tear a run's fixtures down.
      terminationGracePeriodSeconds: 60
      {{- include "smokegate.podSettings" $this | nindent 6 }}
      containers:
        - name: webhook
          args:
            - webhook
            - --namespace={{ $namespace }}
          env:
            - name: SMOKE_RELAY_URL
              value: http://{{ $.Release.Name }}-relay.{{ $.Release.Namespace }}.svc:4318
            {{- with $.Values.webhook.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          envFrom:
            - secretRef: {name: smoke-env, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          {{- include "smokegate.containerSettings" $this | nindent 10 }}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  selector:
    {{- include "smokegate.selector" $this | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Neither host sends credentials, so only the network can say who may start a run. The relay asks about each watch.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "smokegate.selector" $this | nindent 6 }}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ $.Values.webhook.hostNamespace | default (eq $.Values.host "argo" | ternary "argo-rollouts" "flagger-system") | quote }}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}
          podSelector:
            matchLabels:
              {{- include "smokegate.selector" (dict "root" $ "component" "relay") | nindent 14 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $metadata | nindent 2 }}
rules:
  # To read the suite that a release names.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $namespace | quote }}}
{{- end }}
{{- end }}
