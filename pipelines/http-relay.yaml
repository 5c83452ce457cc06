# Takes POSTs that bear a token, and posts what passes on. The local copy never holds up the collector.
#   TOKEN=sesame COLLECTOR=127.0.0.1:8081 logweir --config pipelines/http-relay.yaml
#   curl --oauth2-bearer sesame --data-binary @fixtures/sample.ndjson http://127.0.0.1:8080/
sources:
  - type: http
    address: ${LISTEN:-127.0.0.1:8080}
    token: ${TOKEN}
processors:
  - id: debug-per-service
    type: throttle
    include: "status:debug"
    threshold: 100
    window: 1h
    burst: 10
    group_by: [service]
sinks:
  - type: http
    url: http://${COLLECTOR}/
    encoding: json_array
    compression: gzip
  - id: copy
    type: file
    path: copy.ndjson
    when_down: drop
