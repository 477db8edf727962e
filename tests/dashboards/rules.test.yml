rule_files: [../../dashboards/prometheus/rules.yml]
evaluation_interval: 1m

tests:
  - name: the last worker stops
    interval: 1m
    input_series:
      - {series: 'meterwatch_assigned_partitions{job="m",instance="a"}', values: 2x10 stale}
    alert_rule_test:
      - {alertname: MeterwatchDown, eval_time: 12m}
      - alertname: MeterwatchDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is running.
              runbook: docs/monitoring.md#meterwatchdown

  - name: one partition moves, one hangs and one loses its worker
    interval: 1m
    input_series:
      - series: meterwatch_progress_timestamp_seconds{job="m",instance="a",stream="interval",partition="0"}
        values: 0+60x5 stale
      - series: meterwatch_progress_timestamp_seconds{job="m",instance="b",stream="interval",partition="0"}
        values: _x5 300+60x30
      - series: meterwatch_progress_timestamp_seconds{job="m",instance="b",stream="interval",partition="1"}
        values: 0+60x10 600x25
      - series: meterwatch_progress_timestamp_seconds{job="m",instance="c",stream="interval",partition="2"}
        values: 0+60x10 stale
    alert_rule_test:
      - {alertname: MeterwatchStalled, eval_time: 15m}
      - alertname: MeterwatchStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: m, stream: interval, severity: critical}
            exp_annotations:
              summary: "Partitions of the interval topic with no progress: 2."
              runbook: docs/monitoring.md#meterwatchstalled

  - name: a growing backlog fires and a draining one does not
    interval: 1m
    input_series:
      - series: meterwatch_lag_messages{job="m",instance="a",stream="interval",partition="0"}
        values: 20000+1000x40
      - series: meterwatch_lag_messages{job="m",instance="b",stream="interval",partition="0"}
        values: 20000+1000x40
      - series: meterwatch_lag_messages{job="m",instance="a",stream="power",partition="0"}
        values: 900000-1000x40
    promql_expr_test:
      - expr: job_stream:meterwatch_lag_messages:sum{stream="interval"}
        eval_time: 1m
        exp_samples:
          - {labels: 'job_stream:meterwatch_lag_messages:sum{job="m",stream="interval"}', value: 21000}
    alert_rule_test:
      - {alertname: MeterwatchLagging, eval_time: 10m}
      - alertname: MeterwatchLagging
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: m, stream: interval, severity: warning}
            exp_annotations:
              summary: The backlog on the interval topic is not draining.
              runbook: docs/monitoring.md#meterwatchlagging

  - name: a loss before the first scrape of a worker fires too
    interval: 1m
    input_series:
      - {series: 'meterwatch_lost_offsets_total{job="m",stream="interval"}', values: _x70 500x100}
      - {series: 'meterwatch_lost_offsets_total{job="m",stream="power"}', values: 0x74 9x96}
    alert_rule_test:
      - {alertname: MeterwatchReadingsLost, eval_time: 65m}
      - alertname: MeterwatchReadingsLost
        eval_time: 80m
        exp_alerts:
          - exp_labels: {job: m, stream: interval, severity: critical}
            exp_annotations:
              summary: Kafka deleted interval messages before a worker read them.
              runbook: docs/monitoring.md#meterwatchreadingslost
          - exp_labels: {job: m, stream: power, severity: critical}
            exp_annotations:
              summary: Kafka deleted power messages before a worker read them.
              runbook: docs/monitoring.md#meterwatchreadingslost
      - {alertname: MeterwatchReadingsLost, eval_time: 150m}

  - name: one reading in twenty is refused, against one in a thousand
    interval: 1m
    input_series:
      - {series: 'meterwatch_readings_total{job="m",stream="interval",outcome="accepted"}', values: 0+950x40}
      - {series: 'meterwatch_readings_total{job="m",stream="interval",outcome="late"}', values: 0+20x40}
      - {series: 'meterwatch_readings_total{job="m",stream="interval",outcome="rejected"}', values: 0+30x40}
      - {series: 'meterwatch_readings_total{job="m",stream="power",outcome="accepted"}', values: 0+999x40}
      - {series: 'meterwatch_readings_total{job="m",stream="power",outcome="rejected"}', values: 0+1x40}
    alert_rule_test:
      - alertname: MeterwatchRejecting
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: m, stream: interval, severity: warning}
            exp_annotations:
              summary: 5% of interval readings are late or rejected.
              runbook: docs/monitoring.md#meterwatchrejecting

  - name: a tenth of the meters fall silent
    interval: 1m
    input_series:
      - {series: 'meterwatch_meters{job="m",stream="interval",partition="0"}', values: 1000x200}
      - {series: 'meterwatch_silent_meters{job="m",stream="interval",partition="0"}', values: 20x90 100x110}
    alert_rule_test:
      - {alertname: MeterwatchSilentMeters, eval_time: 120m}
      - alertname: MeterwatchSilentMeters
        eval_time: 160m
        exp_alerts:
          - exp_labels: {job: m, severity: warning}
            exp_annotations:
              summary: 10% of meters are two days behind the rest.
              runbook: docs/monitoring.md#meterwatchsilentmeters

  - name: a daily delivery is enough, until one is missed
    interval: 4m
    input_series:
      - {series: 'meterwatch_meters{job="m",stream="interval",partition="0"}', values: 1000x800}
      - series: meterwatch_readings_total{job="m",stream="interval",outcome="accepted"}
        values: 0x359 48000x440
    alert_rule_test:
      - {alertname: MeterwatchNoReadings, eval_time: 49h}
      - alertname: MeterwatchNoReadings
        eval_time: 51h
        exp_alerts:
          - exp_labels: {job: m, severity: critical}
            exp_annotations:
              summary: No interval reading has come for 26 hours.
              runbook: docs/monitoring.md#meterwatchnoreadings

  - name: episodes open on one meter in twenty, after a normal trickle
    interval: 1m
    input_series:
      - {series: 'meterwatch_meters{job="m",stream="interval",partition="0"}', values: 100000x500}
      - {series: 'meterwatch_episodes_opened_total{job="m",kind="usage_drop"}', values: 0+1x400 5400x99}
    alert_rule_test:
      - {alertname: MeterwatchAlertStorm, eval_time: 400m}
      - alertname: MeterwatchAlertStorm
        eval_time: 410m
        exp_alerts:
          - exp_labels: {job: m, severity: warning}
            exp_annotations:
              summary: Episodes opened on more than 3% of meters within six hours.
              runbook: docs/monitoring.md#meterwatchalertstorm
