# Lets kustomize follow generated and prefixed names into a SmokeRollout. Copy it beside your kustomization.yaml, and add:
#   configurations: [name-reference.yaml]
nameReference:
  - kind: ConfigMap
    fieldSpecs:
      - { kind: SmokeRollout, path: spec/smoke/suite/configMap }
      - { kind: SmokeRollout, path: spec/liveConfigMaps }
      - { kind: SmokeRollout, path: spec/smoke/env/valueFrom/configMapKeyRef/name }
      - { kind: SmokeRollout, path: spec/smoke/envFrom/configMapRef/name }
      - { kind: SmokeRollout, path: spec/smoke/volumes/configMap/name }
      - { kind: SmokeRollout, path: spec/template/spec/volumes/configMap/name }
      - { kind: SmokeRollout, path: spec/template/spec/volumes/projected/sources/configMap/name }
      - { kind: SmokeRollout, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name }
      - { kind: SmokeRollout, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name }
      - { kind: SmokeRollout, path: spec/template/spec/containers/envFrom/configMapRef/name }
      - { kind: SmokeRollout, path: spec/template/spec/initContainers/envFrom/configMapRef/name }
  - kind: Secret
    fieldSpecs:
      - { kind: SmokeRollout, path: spec/smoke/env/valueFrom/secretKeyRef/name }
      - { kind: SmokeRollout, path: spec/smoke/envFrom/secretRef/name }
      - { kind: SmokeRollout, path: spec/smoke/volumes/secret/secretName }
      - { kind: SmokeRollout, path: spec/template/spec/imagePullSecrets/name }
      - { kind: SmokeRollout, path: spec/template/spec/volumes/secret/secretName }
      - { kind: SmokeRollout, path: spec/template/spec/volumes/projected/sources/secret/name }
      - { kind: SmokeRollout, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name }
      - { kind: SmokeRollout, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name }
      - { kind: SmokeRollout, path: spec/template/spec/containers/envFrom/secretRef/name }
      - { kind: SmokeRollout, path: spec/template/spec/initContainers/envFrom/secretRef/name }
  - kind: ServiceAccount
    fieldSpecs:
      - { kind: SmokeRollout, path: spec/smoke/serviceAccountName }
      - { kind: SmokeRollout, path: spec/template/spec/serviceAccountName }
  - kind: PersistentVolumeClaim
    fieldSpecs:
      - { kind: SmokeRollout, path: spec/template/spec/volumes/persistentVolumeClaim/claimName }
      - { kind: SmokeRollout, path: spec/smoke/volumes/persistentVolumeClaim/claimName }
  - kind: HTTPRoute
    fieldSpecs:
      - { kind: SmokeRollout, path: spec/traffic/httpRoute }
  - kind: SmokeRollout
    fieldSpecs:
      - { kind: HorizontalPodAutoscaler, path: spec/scaleTargetRef/name }
