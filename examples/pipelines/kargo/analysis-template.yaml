# Runs a suite once, in a Job, for Kargo or any other user of AnalysisTemplates. The Job's exit code is the verdict.
# Kargo runs the Job in the Stage's namespace: put the suite and the Secret there, and give `target` and `relay` with theirs.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: smokegate
spec:
  args:
    # The URL of the new version alone. Give its Service `sessionAffinity: ClientIP`, so that a case's turns reach one pod.
    - name: target
    # A ConfigMap made by `smoke pack`.
    - name: suite
    # What the suite's `agent.revision` must equal, if it has one.
    - { name: revision, value: "" }
    - { name: image, value: "smokegate:0.1.0" }
    - { name: relay, value: "http://smokegate-relay:4318" }
    # A Secret with the variables that the suite reads.
    - { name: env, value: smoke-env }
  metrics:
    - name: smoke
      count: 1
      failureLimit: 0
      # Argo takes a Job that was deleted for an error, and would make it anew up to four times.
      consecutiveErrorLimit: 0
      provider:
        job:
          spec:
            # A second pod would send every turn again.
            backoffLimit: 0
            activeDeadlineSeconds: 600
            template:
              spec:
                restartPolicy: Never
                automountServiceAccountToken: false
                # Time to tear the fixtures down when the analysis is ended early.
                terminationGracePeriodSeconds: 60
                securityContext:
                  runAsNonRoot: true
                  seccompProfile: { type: RuntimeDefault }
                containers:
                  - name: smoke
                    image: "{{args.image}}"
                    args: [run, /suite/smoke.yaml, --fail-fast]
                    env:
                      - { name: SMOKE_TARGET, value: "{{args.target}}" }
                      - { name: SMOKE_REVISION, value: "{{args.revision}}" }
                      - { name: SMOKE_RELAY_URL, value: "{{args.relay}}" }
                    envFrom:
                      - secretRef: { name: "{{args.env}}", optional: true }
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
                    configMap: { name: "{{args.suite}}" }
