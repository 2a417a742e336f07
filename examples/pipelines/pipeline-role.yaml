# What the `smoke rollout` commands need. Bind it to your pipeline's account, beside its rights to deploy.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: smoke-rollout
rules:
  # `patch` is for orders. Without it, an account can still use status, list, history, diff and report.
  - apiGroups: [smokegate.dev]
    resources: [smokerollouts]
    verbs: [get, list, patch]
  # To work out the revision.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
  # For `diff`.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get]
  # To tell whether a controller is alive.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [smokegate-heartbeat]
    verbs: [get]
  # To show the cases as they run. The verdict does not depend on these.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
