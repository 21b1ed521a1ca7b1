# Each runbook is a section of docs/operations.md.
groups:
  - name: tenon
    rules:
      - alert: TenonNoLeader
        expr: sum by (job) (tenon_raft_leader) == 0 or max by (job) (up{job=~"tenon.*"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no leader, so global transactions fail."
          runbook: docs/operations.md#no-leader
      - alert: TenonMemberDown
        expr: up{job=~"tenon.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/operations.md#a-member-is-down-or-behind
      - alert: TenonMemberBehind
        expr: tenon_raft_lag_entries > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.member }} is {{ $value }} log entries behind."
          runbook: docs/operations.md#a-member-is-down-or-behind
      - alert: TenonBranchParked
        expr: max by (job, resource) (tenon_parked_branches) > 0
        labels: {severity: critical}
        annotations:
          summary: "Branches on {{ $labels.resource }} wait for an operator: {{ $value }}."
          runbook: docs/operations.md#a-transaction-is-parked
      - alert: TenonPhaseTwoStalled
        expr: max by (job, resource) (tenon_oldest_pending_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Phase two on {{ $labels.resource }} is {{ $value | humanizeDuration }} behind."
          runbook: docs/operations.md#phase-two-does-not-finish
      - alert: TenonDecisionStalled
        expr: max by (job, resource) (tenon_oldest_delegated_seconds) > 30
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "A decision has waited for {{ $labels.resource }} for {{ $value | humanizeDuration }}."
          runbook: docs/operations.md#a-decision-waits-for-a-database
      - alert: TenonTimeouts
        expr: |
          sum by (job) (rate(tenon_transactions_total{cause=~"timed-out|join-left-open"}[5m]))
            / sum by (job) (rate(tenon_transactions_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of transactions time out."
          runbook: docs/operations.md#a-transaction-rolled-back-unexpectedly
      - alert: TenonLongLockWaits
        expr: histogram_quantile(0.9, sum by (job, le) (rate(tenon_lock_wait_seconds_bucket[5m]))) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A tenth of lock waits take more than a second.
          runbook: docs/operations.md#writes-wait-for-a-lock
      - alert: TenonRefusingWork
        expr: sum by (job) (rate(tenon_refusals_total{reason="limit"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} refuses work at a limit."
          runbook: docs/operations.md#work-is-refused-at-a-limit
      - alert: TenonMemoryLow
        expr: max by (job) (tenon_state_bytes / tenon_state_limit_bytes) > 0.6
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Unfinished work takes {{ $value | humanizePercentage }} of the memory that {{ $labels.job }} has for it."
          runbook: docs/operations.md#work-is-refused-at-a-limit
      - alert: TenonDiskLow
        expr: tenon_disk_free_bytes < 2 * 1024 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left."
          runbook: docs/operations.md#work-is-refused-at-a-limit
      - alert: TenonSlowLog
        expr: histogram_quantile(0.99, sum by (job, le) (rate(tenon_raft_entry_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Log entries take more than 100 ms to become durable.
          runbook: docs/operations.md#everything-is-slow
