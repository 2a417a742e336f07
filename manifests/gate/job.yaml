# The gate as an Indexed Job: each pod replays one shard against its own copy of the candidate.
# It needs Kubernetes 1.29 or later, and two ConfigMaps:
#   smoke pack manifests/gate --name gate-suite | kubectl apply -f -
#   kubectl create configmap gate-cassettes --from-file=cassettes
# Each pod's log is its shard's report, and `smoke gate --merge` gives the verdict. See docs/gate.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: gate
spec:
  completionMode: Indexed
  completions: &shards 2
  parallelism: *shards
  backoffLimitPerIndex: 0 # a shard gets no second try, and one that fails does not stop the others
  activeDeadlineSeconds: 3600
  template:
    metadata:
      labels: { app.kubernetes.io/name: gate }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # The candidate, as a sidecar: put your own image here. It calls the proxy and sends its spans within the pod.
        - name: agent
          restartPolicy: Always
          image: smokegate:0.1.0
          args: [demo, agent]
          env:
            - { name: AGENT_RELEASE, value: keeps-key }
            - { name: HOST, value: 0.0.0.0 }
            - { name: PAYMENTS_URL, value: "http://127.0.0.1:9100" }
            - { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://127.0.0.1:4318" }
            - { name: OTEL_BSP_SCHEDULE_DELAY, value: "200" }
          startupProbe:
            httpGet: { path: /healthz, port: 8080 }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      containers:
        - name: smoke
          image: smokegate:0.1.0
          command: [sh, -c]
          # Kubernetes counts from 0, and --shard from 1.
          # Progress and errors go to the termination message, so that the log is nothing but the report.
          args:
            - >-
              exec smoke gate /suite/smoke.yaml --replay /cassettes --format json
              --shard "`expr $JOB_COMPLETION_INDEX + 1`/$SHARDS" 2>/dev/termination-log
          env:
            - { name: SHARDS, value: "2" } # the same as completions
            - { name: SMOKE_TARGET, value: "http://127.0.0.1:8080" }
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext: *restricted
          volumeMounts:
            - { name: suite, mountPath: /suite, readOnly: true }
            - { name: cassettes, mountPath: /cassettes, readOnly: true }
      volumes:
        - name: suite
          configMap: { name: gate-suite }
        - name: cassettes
          configMap: { name: gate-cassettes }
