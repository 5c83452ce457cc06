# Each service may log 4 lines a day, and errors 1 MB on top. A second run finds the usage of the
# first, in your state directory.
#   logweir --config pipelines/daily-quota.yaml fixtures/sample.ndjson
processors:
  - type: quota
    name: example-budget
    limit: {enforce: events, limit: 4}
    partition_fields: [service]
    overrides:
      - fields: [{name: status, value: error}]
        limit: {enforce: bytes, limit: 1MB}
