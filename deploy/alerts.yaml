# Prometheus alert rules, for any job name. docs/operations.md says what to do about each.
groups:
  - name: logweir
    rules:
      # `up`, for the targets that are workers: by their labels, or because they once answered as one.
      # The rule reads its own past, so a worker is remembered for however long it is down.
      - record: logweir:up
        expr: |
          up{job="logweir"}
            or up{app_kubernetes_io_name="logweir"}
            or (up and (logweir_ready or last_over_time(logweir:up[1d])))

      # A pod that has gone has no `up`, and its replacement has other labels, so workers are counted.
      - record: logweir:workers
        expr: count by (job, namespace, kubernetes_namespace, app_kubernetes_io_instance) (logweir:up)

      - alert: LogweirDown
        expr: logweir:up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: LogweirDown
        expr: last_over_time(logweir:workers[1d]) unless logweir:workers
        for: 5m
        labels: {severity: critical, gone: all}
        annotations:
          summary: "Every worker of the job {{ $labels.job }} has gone"

      # The median ignores a rolling update's extra pods, and new workers show that one is under way.
      # Only a warning, since scaling down looks the same.
      - alert: LogweirDown
        expr: |
          floor(quantile_over_time(0.5, logweir:workers[1h])) - logweir:workers > 0
            unless on (job, namespace, kubernetes_namespace, app_kubernetes_io_instance)
              (logweir:up unless logweir:up offset 5m)
        for: 5m
        labels: {severity: warning, gone: some}
        annotations:
          summary: "The job {{ $labels.job }} has lost {{ $value }} of its workers"

      - alert: LogweirNotReady
        expr: logweir_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot take logs; /readyz says why"

      - alert: LogweirSinkDown
        expr: logweir_sink_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver to the sink {{ $labels.sink }}"

      - alert: LogweirUndelivered
        expr: increase(logweir_events_total{outcome="undelivered"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} could not deliver events that it had admitted"

      - alert: LogweirRefusingLines
        expr: increase(logweir_refused_lines_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused lines that were too long, malformed or cut off"

      - alert: LogweirFlood
        expr: rate(logweir_group_excess_events_total[5m]) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value | humanize }} events a second over {{ $labels.processor }}"

      - alert: LogweirQuotaNearlyUsed
        expr: logweir_quota_used / (logweir_quota_limit > 0) >= 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} has used {{ $value | humanizePercentage }} of today's {{ $labels.name }}"

      - alert: LogweirRunsQueued
        expr: logweir_runs{state="queued"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} senders are waiting for {{ $labels.instance }}"

      - alert: LogweirRejectingRuns
        expr: increase(logweir_rejected_runs_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} turned senders away; /v1/runs says why"

      - alert: LogweirStoreDown
        expr: logweir_store_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost the fleet's store, and runs on its own share"

      - alert: LogweirStoreLostState
        expr: increase(logweir_store_lost_state_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found that the fleet's store had lost keys, so a limit may be exceeded"

      - alert: LogweirReloadRefused
        expr: logweir_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its pipeline file, and would not start on it"
