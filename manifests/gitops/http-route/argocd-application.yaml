# For spec.traffic.httpRoute: an Application that leaves the route's weights to Smokegate.
# Argo CD then keeps the whole live list of rules, so no other edit to them in Git is synced. spec.traffic.route avoids that.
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
  ignoreDifferences:
    - group: gateway.networking.k8s.io
      kind: HTTPRoute
      name: support-agent
      jqPathExpressions:
        - .spec.rules[].backendRefs[]? | select(.name == "support-agent-stable" or .name == "support-agent-canary") | .weight
        - .metadata.annotations["failed.smokegate.dev/support-agent"]
  syncPolicy:
    automated: { prune: true, selfHeal: true }
    syncOptions:
      # Without this, the weights are left out of the diff but still reset by each sync.
      - RespectIgnoreDifferences=true
