{{/* Helm reads a tag of digits in a values file as a float, which would print with an exponent. */}}
{{- define "smokegate.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{ .Values.image.repository }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- end }}

{{- define "smokegate.selector" -}}
app.kubernetes.io/name: smokegate
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "smokegate.labels" -}}
{{ include "smokegate.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* The metadata of a component's objects in the release's namespace. */}}
{{- define "smokegate.metadata" -}}
name: {{ .root.Release.Name }}-{{ .component }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "smokegate.labels" . | nindent 2 }}
{{- end }}

{{- define "smokegate.podMetadata" -}}
{{- $values := index .root.Values .component -}}
labels:
  {{- merge (include "smokegate.labels" . | fromYaml) $values.podLabels | toYaml | nindent 2 }}
{{- with $values.podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "smokegate.podSettings" -}}
{{- $values := index .root.Values .component -}}
enableServiceLinks: false
securityContext:
  {{- toYaml .root.Values.podSecurityContext | nindent 2 }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with index $values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* A quantity as a plain number. */}}
{{- define "smokegate.amount" -}}
{{- $units := dict "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- mulf (trimSuffix $unit (toString .)) (get $units $unit | default 1) }}
{{- end }}

{{/* Helm merges a user's requests with our limits, and Kubernetes refuses a limit below its request. */}}
{{- define "smokegate.resources" -}}
{{- $resources := deepCopy (. | default dict) }}
{{- range $name, $limit := $resources.limits }}
{{- $request := get ($resources.requests | default dict) $name }}
{{- if and $limit (gt (include "smokegate.amount" $request | float64) (include "smokegate.amount" $limit | float64)) }}
{{- $_ := set $resources.limits $name $request }}
{{- end }}
{{- end }}
{{- toYaml $resources }}
{{- end }}

{{- define "smokegate.containerSettings" -}}
image: {{ include "smokegate.image" .root | quote }}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
securityContext:
  {{- toYaml .root.Values.securityContext | nindent 2 }}
resources:
  {{- include "smokegate.resources" (index .root.Values .component).resources | nindent 2 }}
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 120
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{- define "smokegate.namespaces" -}}
{{- if and .Values.clusterWide .Values.namespaces }}
{{- fail "set namespaces or clusterWide, not both" }}
{{- end }}
{{- if not .Values.clusterWide }}
{{- .Values.namespaces | default (list .Release.Namespace) | join " " }}
{{- end }}
{{- end }}

{{/* The cluster's CRD, if it has one that this release does not own. */}}
{{- define "smokegate.foreignCrd" -}}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "smokerollouts.smokegate.dev" }}
{{- $annotations := .metadata.annotations | default dict }}
{{- $owner := list (get $annotations "meta.helm.sh/release-namespace") (get $annotations "meta.helm.sh/release-name") }}
{{- if not (deepEqual $owner (list $.Release.Namespace $.Release.Name)) }}
{{- toYaml . }}
{{- end }}
{{- end }}
{{- end }}
