# A relay in front of a collector. All clients share the buckets.
#   COLLECTOR=127.0.0.1:5170 logweir --config pipelines/tcp-relay.yaml
sources:
  - type: tcp
    address: ${LISTEN:-127.0.0.1:9000}
processors:
  - id: debug-per-service
    type: throttle
    include: "status:debug"
    threshold: 100
    window: 1h
    burst: 10
    group_by: [service]
sinks:
  - type: tcp
    address: ${COLLECTOR}
shutdown_timeout: 10s
