# What a service logs past 3 lines an hour goes to excess.log, and a summary says how much it was.
#   logweir --config pipelines/overflow.yaml fixtures/sample.ndjson
processors:
  - type: throttle
    threshold: 3
    window: 1h
    group_by: [service]
    overflow_action: overflow_routing
    summary: 1m
overflow:
  - type: file
    path: excess.log
