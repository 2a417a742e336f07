# A Kustomization that is ready once the revision is promoted.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: support-agent
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: { kind: GitRepository, name: agents }
  path: ./support-agent
  targetNamespace: agents
  prune: true
  wait: true
  # Longer than a whole rollout, with its holds.
  timeout: 30m
  healthCheckExprs:
    - apiVersion: smokegate.dev/v1alpha1
      kind: SmokeRollout
      inProgress: status.observedGeneration != metadata.generation
      failed: has(status.conditions) && status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
      current: has(status.conditions) && status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
