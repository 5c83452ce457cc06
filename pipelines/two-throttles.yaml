# Throttles apply in order, so what the first drops uses none of the second's capacity.
#   logweir --config pipelines/two-throttles.yaml fixtures/sample.ndjson
processors:
  - id: no-debug
    type: throttle
    include: "status:debug"
    threshold: 0
    window: 1h
  - id: per-service
    type: throttle
    exclude: "status:error"
    threshold: 2
    window: 1h
    group_by: [service]
    ignore_when_missing: true
