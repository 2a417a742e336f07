# A Canary that runs the suite before any traffic and at each step, through the server in webhook.yaml.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: support-agent
spec:
  provider: gatewayapi:v1
  targetRef: { apiVersion: apps/v1, kind: Deployment, name: support-agent }
  service:
    port: 80
    targetPort: 8080
    gatewayRefs:
      - { name: gateway, namespace: default }
  analysis:
    interval: 1m
    # Flagger calls a failed hook again until it has failed this often. One failure is the verdict.
    threshold: 1
    stepWeights: [5, 25]
    # Never use it as a `rollback` hook: there Flagger takes a pass for the order to roll back.
    webhooks:
      - name: smoke-before-traffic
        type: pre-rollout
        url: http://smoke-webhook.agents:8080/
        # Longer than the suite's budget. Flagger's default is 10s.
        timeout: 5m
        retries: 0
        metadata: { target: "http://support-agent-canary.agents" }
      - name: smoke-each-step
        type: rollout
        url: http://smoke-webhook.agents:8080/
        timeout: 5m
        retries: 0
        metadata: { target: "http://support-agent-canary.agents" }
