# Each service may log 3 lines and 1 kB an hour. Errors have a larger allowance of their own, and
# debug lines have none.
#   logweir --config pipelines/overrides.yaml fixtures/sample.ndjson
#   logweir test --config pipelines/overrides.yaml
processors:
  - type: throttle
    threshold: 3
    threshold_bytes: 1kB
    window: 1h
    group_by: [service]
    overrides:
      - {id: errors, include: "status:error", threshold: 1000, threshold_bytes: 1MB}
      - {id: debug, include: "status:debug", threshold: 0}
tests:
  - name: a flood is cut, and the bucket refills
    input:
      - {event: {service: cart, status: info}, times: 100}
      - {event: {service: cart, status: info}, times: 100, at: 1h}
    passes: 6
  - name: errors pass during a flood, and debug lines never do
    input:
      - {event: {service: cart, status: info}, times: 100}
      - {event: {service: cart, status: error}, times: 50}
      - {event: {service: api, status: debug}}
    passes: 53
