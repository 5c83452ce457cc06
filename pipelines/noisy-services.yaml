# Each service may log 5 info or debug lines an hour. Warnings and errors always pass.
#   logweir --config pipelines/noisy-services.yaml fixtures/sample.ndjson
processors:
  - id: noisy-services
    type: throttle
    include: "status:(info OR debug)"
    threshold: 5
    window: 1h
    group_by: [service]
