# Between Fluent Bit and Vector. A chunk is acknowledged once the collector has what passed.
#   COLLECTOR=127.0.0.1:24225 logweir --config pipelines/forward-relay.yaml
sources:
  - type: forward
    address: ${LISTEN:-127.0.0.1:24224}
processors:
  - id: chatter-per-tag
    type: throttle
    exclude: "status:(error OR fatal)"
    threshold: 100
    window: 1h
    burst: 1
    group_by: [tag]
sinks:
  - type: forward
    address: ${COLLECTOR}
