# Runs the suite against stable between deploys, to catch an expired key or a changed API. Alert on its failed Jobs.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: support-agent-smoke
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  failedJobsHistoryLimit: 5
  jobTemplate:
    spec:
      # A second pod would send every turn again.
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          terminationGracePeriodSeconds: 60
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: smoke
              image: smokegate:0.1.0
              args: [run, /suite/smoke.yaml]
              env:
                - { name: SMOKE_TARGET, value: "http://support-agent-stable" }
                - { name: SMOKE_RELAY_URL, value: "http://smokegate-relay:4318" }
              envFrom:
                - secretRef: { name: smoke-env, optional: true }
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
