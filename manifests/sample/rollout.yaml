apiVersion: smokegate.dev/v1alpha1
kind: SmokeRollout
metadata:
  name: support-agent
spec:
  replicas: 2
  service: { port: 80, targetPort: 8080 }
  traffic:
    # The controller makes this HTTPRoute, so no tool that applies your manifests fights it over the weights.
    route:
      parentRefs:
        - { name: gateway, namespace: default } # your Gateway
      rules:
        - matches:
            - path: { type: PathPrefix, value: /chat }
  steps:
    - { weight: 5 }
    - { weight: 25 }
    - { weight: 100 }
  # Customers' conversations are judged too. With nobody calling, each step pauses for `smoke rollout promote`.
  watch: { minConversations: 10, maxWait: 2m }
  # Going back to the last stable revision takes no steps, and works while the payments sandbox is down.
  rollbackWindow: 1
  smoke:
    suite: { configMap: support-agent-cases }
    # Catches an expired key or a changed model between releases.
    every: 30m
    env:
      - { name: PAYMENTS_URL, value: "http://payments" }
    envFrom:
      - secretRef: { name: sample-credentials }
  template:
    metadata:
      labels: { app.kubernetes.io/name: support-agent }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: agent
          image: smokegate:0.1.0
          args: [demo, agent]
          env:
            - { name: HOST, value: 0.0.0.0 }
            - { name: PROMPT_FILE, value: /etc/support-agent/prompt.txt }
            - { name: PAYMENTS_URL, value: "http://payments" }
            - { name: TOOL_TIMEOUT, value: 3s }
            # The turns of one conversation reach different pods, and during a rollout different revisions.
            - { name: CONVERSATIONS_URL, value: "http://payments/conversations" }
            # The relay of a release called smokegate, in this namespace.
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://smokegate-relay:4318" }
            - { name: OTEL_BSP_SCHEDULE_DELAY, value: "200" }
          envFrom:
            - secretRef: { name: sample-credentials }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 10
          lifecycle:
            preStop:
              sleep: { seconds: 3 } # keeps serving until the gateway has heard that this pod is going
          resources:
            requests: { cpu: 20m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: prompt, mountPath: /etc/support-agent, readOnly: true }
      volumes:
        - name: prompt
          configMap: { name: support-agent-prompt }
