# With spec.traffic.route, Git holds nothing that the controller edits, so there is no difference to ignore.
# Leave `replicas` out of a SmokeRollout that an autoscaler sizes.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: support-agent
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/agents.git
    path: support-agent
  destination:
    server: https://kubernetes.default.svc
    namespace: agents
  syncPolicy:
    automated: { prune: true, selfHeal: true }
