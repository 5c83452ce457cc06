# One rate and one daily budget for every worker that runs this file.
store: ${REDIS_URL:-redis://127.0.0.1:6379}
processors:
  - id: debug-per-service
    type: throttle
    scope: fleet
    include: "status:debug"
    threshold: 3
    window: 1h
    group_by: [service]
  # With a store, a quota is the fleet's unless it says `scope: worker`.
  - id: daily
    type: quota
    limit: {enforce: bytes, limit: 50GB}
