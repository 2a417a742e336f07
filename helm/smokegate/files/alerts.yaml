# Prometheus rules. They expect the controller's own `namespace` label to be kept: scrape it with honor_labels.
groups:
  - name: smokegate
    rules:
      - alert: SmokegateHasNoLeader
        expr: absent(smokegate_leader == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No Smokegate controller is leading, so nothing is tested or rolled back.
      - alert: SmokeRolloutDegraded
        expr: smokegate_rollout_phase{phase="Degraded"} == 1 unless on (namespace, name) smokegate_stable_failing == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has an invalid spec, no ready pod, or a watch that stays down."
      - alert: SmokeRolloutStableFailing
        expr: smokegate_stable_failing == 1
        labels: { severity: critical }
        annotations:
          summary: "The revision that {{ $labels.namespace }}/{{ $labels.name }} serves is failing. `smoke rollout status` says how."
      - alert: SmokeRolloutStuckRollingBack
        expr: smokegate_rollout_phase{phase="RollingBack"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The rollback of {{ $labels.namespace }}/{{ $labels.name }} has not ended; the candidate may still have traffic."
      - alert: SmokeRolloutRolledBack
        expr: smokegate_rollout_phase{phase="RolledBack"} == 1
        labels: { severity: warning }
        annotations:
          summary: "The latest release of {{ $labels.namespace }}/{{ $labels.name }} was rolled back."
      - alert: SmokeRolloutForced
        expr: smokegate_rollout_forced == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} serves a revision that was promoted by force."
      - alert: SmokeRolloutSlow
        expr: smokegate_rollout_phase{phase="Progressing"} == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.name }} has been progressing for an hour."
      - alert: SmokegateErrors
        expr: rate(smokegate_errors_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The Smokegate controller's requests to the API server keep failing. Its log says which.
      - alert: SmokegateNotificationsLost
        expr: increase(smokegate_notification_failures_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: A webhook did not get a notification. The Smokegate controller's log says which.
