# For spec.traffic.httpRoute: a route that you own.
# The controller makes both Services, and changes nothing here but the weights.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: support-agent
spec:
  parentRefs:
    - { name: gateway, namespace: default } # your Gateway
  rules:
    - matches:
        - path: { type: PathPrefix, value: /chat }
      backendRefs:
        - { name: support-agent-stable, port: 80, weight: 100 }
        - { name: support-agent-canary, port: 80, weight: 0 }
