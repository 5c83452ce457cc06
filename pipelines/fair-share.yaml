# One budget for everything, shared between the kinds of message that each service logs.
# A retry loop gives way, and the error that explains it gets through.
processors:
  - id: budget
    type: throttle
    group_by: [service]
    group_by_pattern: true
    total:
      threshold: 20
      window: 1h
