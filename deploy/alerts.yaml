# Prometheus alert rules, for a job named logweir. docs/operations.md says what to do about each.
groups:
  - name: logweir
    rules:
      - alert: LogweirDown
        expr: up{job="logweir"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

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

      - alert: LogweirReloadRefused
        expr: logweir_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its pipeline file, and would not start on it"
