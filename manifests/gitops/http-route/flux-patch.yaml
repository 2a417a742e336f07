# For spec.traffic.httpRoute: add this to the Kustomization. No later edit to the route in Git is applied.
spec:
  patches:
    # A route's rules are one atomic list, so any apply would reset the weights. Flux only creates this route.
    - target: { kind: HTTPRoute, name: support-agent }
      patch: |
        apiVersion: gateway.networking.k8s.io/v1
        kind: HTTPRoute
        metadata:
          name: support-agent
          annotations:
            kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
