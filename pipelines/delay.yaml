# Loses nothing: each service's lines leave one by one, 20 a second.
#   logweir --config pipelines/delay.yaml fixtures/sample.ndjson
processors:
  - type: throttle
    threshold: 20
    window: 1s
    burst: 1
    group_by: [service]
    overflow_action: delay
    max_delay_bytes: 16MiB
