# Each service may log 3 lines and 1 kB an hour. Errors have a larger allowance of their own, and
# debug lines have none.
#   logweir --config pipelines/overrides.yaml fixtures/sample.ndjson
processors:
  - type: throttle
    threshold: 3
    threshold_bytes: 1kB
    window: 1h
    group_by: [service]
    overrides:
      - {id: errors, include: "status:error", threshold: 1000, threshold_bytes: 1MB}
      - {id: debug, include: "status:debug", threshold: 0}
