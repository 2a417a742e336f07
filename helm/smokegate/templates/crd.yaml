{{- /* A template, because Helm never upgrades what is in crds/. Deleting the CRD would delete every agent's pods. */}}
{{- if and .Values.crd.install (not .Values.host) }}
{{- if not (include "smokegate.foreignCrd" .) }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata.annotations "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- toYaml $crd }}
{{- end }}
{{- end }}
