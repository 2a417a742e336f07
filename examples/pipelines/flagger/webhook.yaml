# `smoke webhook`, serving the suite in the ConfigMap support-agent-cases. Restart it after the suite changes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: smoke-webhook
spec:
  # Runs take turns within one process, so there is never a second.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: smoke-webhook }
  template:
    metadata:
      labels: { app: smoke-webhook }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: webhook
          image: smokegate:0.1.0
          args:
            - webhook
            - /suite/smoke.yaml
            - --listen=0.0.0.0:8080
            - --allow-target=http://support-agent-canary.agents
          env:
            - { name: SMOKE_RELAY_URL, value: "http://smokegate-relay:4318" }
          envFrom:
            - secretRef: { name: smoke-env, optional: true }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: suite, mountPath: /suite, readOnly: true }
      volumes:
        - name: suite
          configMap: { name: support-agent-cases }
---
apiVersion: v1
kind: Service
metadata:
  name: smoke-webhook
spec:
  selector: { app: smoke-webhook }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
# Flagger sends no credentials, so only the network can say who may start a run.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: smoke-webhook
spec:
  podSelector:
    matchLabels: { app: smoke-webhook }
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: flagger-system }
