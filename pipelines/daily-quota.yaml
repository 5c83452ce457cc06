# Each service may log 4 lines a day, and errors 1 MB on top. A second run finds the usage of the
# first, in your state directory.
#   logweir --config pipelines/daily-quota.yaml fixtures/sample.ndjson
#   logweir test --config pipelines/daily-quota.yaml
processors:
  - type: quota
    name: example-budget
    limit: {enforce: events, limit: 4}
    partition_fields: [service]
    overrides:
      - fields: [{name: status, value: error}]
        limit: {enforce: bytes, limit: 1MB}
tests:
  - name: the budget comes back at midnight, and not before
    input:
      - {event: {service: cart}, times: 10}
      - {event: {service: cart}, times: 10, at: 23h59m}
      - {event: {service: cart}, times: 10, at: 1d}
    passes: 8
