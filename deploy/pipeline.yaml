# yaml-language-server: $schema=/usr/share/logweir/pipeline.schema.json
#
# A pipeline to start from. `logweir check --config FILE` says what it means.
sources:
  - type: tcp
    address: 127.0.0.1:9000
processors:
  - id: per-service
    type: throttle
    threshold: 6000
    window: 1m
    group_by: [service]
    summary: 1m
sinks:
  - type: file
    path: /var/log/logweir/kept.log
api:
  address: 127.0.0.1:9686
