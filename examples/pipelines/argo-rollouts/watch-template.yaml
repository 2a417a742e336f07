# Judges customers' conversations while a canary has traffic, as a background analysis. It sends nothing to the agent.
# The Job fails, and Argo aborts the rollout, at the canary's first duplicate or broken rule, when the canary does worse
# than stable, or when `duration` has passed and none of the canary's conversations could be judged.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: smokegate-watch
spec:
  args:
    # A ConfigMap made by `smoke pack`. Only its tools are read.
    - name: suite
    # The two values of the resource attribute `by`.
    - name: stable
    - name: candidate
    - { name: by, value: rollouts.revision }
    # Argo promotes without waiting for a background analysis, so make the rollout's pauses longer than this.
    - { name: duration, value: 15m }
    - { name: image, value: "smokegate:0.1.0" }
  metrics:
    - name: watch
      count: 1
      failureLimit: 0
      provider:
        job:
          spec:
            # A second pod would have forgotten the finding that ended the first.
            backoffLimit: 0
            template:
              metadata:
                labels: { app: smokegate-watch }
              spec:
                restartPolicy: Never
                automountServiceAccountToken: false
                securityContext:
                  runAsNonRoot: true
                  seccompProfile: { type: RuntimeDefault }
                containers:
                  - name: smoke
                    image: "{{args.image}}"
                    args:
                      - watch
                      - /suite/smoke.yaml
                      - --listen=0.0.0.0:4318
                      - "--by={{args.by}}"
                      - "--stable={{args.stable}}"
                      - "--candidate={{args.candidate}}"
                      - "--for={{args.duration}}"
                      # Some conversations will have begun before the watch.
                      - --warm-up=2m
                      # The only format that keeps customers' ids and arguments out of the log.
                      - --format=ndjson
                    readinessProbe:
                      tcpSocket: { port: 4318 }
                      periodSeconds: 2
                    resources:
                      requests: { cpu: 100m, memory: 256Mi }
                      limits: { memory: 512Mi }
                    securityContext:
                      allowPrivilegeEscalation: false
                      readOnlyRootFilesystem: true
                      capabilities: { drop: [ALL] }
                    volumeMounts:
                      - { name: suite, mountPath: /suite, readOnly: true }
                volumes:
                  - name: suite
                    configMap: { name: "{{args.suite}}" }
---
# Where a collector sends a copy of the agent's spans. Each agent needs a Service and a label of its own.
# Between rollouts nothing listens here, so turn `retry_on_failure` off for that exporter.
apiVersion: v1
kind: Service
metadata:
  name: smokegate-watch
spec:
  selector: { app: smokegate-watch }
  ports:
    - { name: otlp-http, port: 4318 }
