# Judges old logs by their own timestamps: one line every 5 seconds for each service, as it happened.
#   grep timestamp fixtures/sample.ndjson | logweir --config pipelines/backlog.yaml
clock: event
processors:
  - type: throttle
    threshold: 1
    window: 5s
    group_by: [service]
