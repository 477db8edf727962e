# `max by (job, stream, partition)` counts a partition once while two workers report it.
groups:
  - name: meterwatch
    rules:
      - record: job_stream:meterwatch_lag_messages:sum
        expr: sum by (job, stream) (max by (job, stream, partition) (meterwatch_lag_messages))

      - record: job:meterwatch_meters:sum
        expr: sum by (job) (max by (job, partition) (meterwatch_meters{stream="interval"}))

      - alert: MeterwatchDown
        expr: absent(meterwatch_assigned_partitions)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker is running.
          runbook: docs/monitoring.md#meterwatchdown

      - alert: MeterwatchStalled
        # The last value is kept, so that a partition that has lost its worker counts too.
        expr: >-
          count by (job, stream) (
            time() - max by (job, stream, partition) (
              last_over_time(meterwatch_progress_timestamp_seconds[1d])
            ) > 300
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Partitions of the {{ $labels.stream }} topic with no progress: {{ $value }}."
          runbook: docs/monitoring.md#meterwatchstalled

      - alert: MeterwatchLagging
        expr: >-
          job_stream:meterwatch_lag_messages:sum > 10000
          and deriv(job_stream:meterwatch_lag_messages:sum[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The backlog on the {{ $labels.stream }} topic is not draining."
          runbook: docs/monitoring.md#meterwatchlagging

      - alert: MeterwatchReadingsLost
        expr: sum by (job, stream) (increase(meterwatch_lost_offsets_total[1h])) > 0
          or sum by (job, stream) (
            meterwatch_lost_offsets_total unless meterwatch_lost_offsets_total offset 1h
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted {{ $labels.stream }} messages before a worker read them."
          runbook: docs/monitoring.md#meterwatchreadingslost

      - alert: MeterwatchRejecting
        expr: >-
          sum by (job, stream) (rate(meterwatch_readings_total{outcome=~"late|rejected"}[30m]))
          / sum by (job, stream) (rate(meterwatch_readings_total[30m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of {{ $labels.stream }} readings are late or rejected.
          runbook: docs/monitoring.md#meterwatchrejecting

      - alert: MeterwatchSilentMeters
        expr: >-
          sum by (job) (max by (job, partition) (meterwatch_silent_meters{stream="interval"}))
          / job:meterwatch_meters:sum > 0.05
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of meters are two days behind the rest."
          runbook: docs/monitoring.md#meterwatchsilentmeters

      - alert: MeterwatchNoReadings
        # Silent meters are found by comparing meters, which cannot show that all have stopped.
        expr: >-
          sum by (job) (increase(meterwatch_readings_total{stream="interval"}[26h])) == 0
          and job:meterwatch_meters:sum offset 26h > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No interval reading has come for 26 hours.
          runbook: docs/monitoring.md#meterwatchnoreadings

      - alert: MeterwatchAlertStorm
        expr: >-
          sum by (job) (increase(meterwatch_episodes_opened_total[6h]))
          > clamp_min(0.03 * job:meterwatch_meters:sum, 20)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Episodes opened on more than 3% of meters within six hours.
          runbook: docs/monitoring.md#meterwatchalertstorm
