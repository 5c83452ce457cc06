# `gateway` takes logs from shippers over the network. `node` follows the pods' logs on every node.
mode: gateway

image:
  # Required: where you pushed the image.
  repository: ""
  # Empty is the chart's appVersion. A digest may follow, as in 0.1.0@sha256:….
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Required: a Secret of yours with the key `api-token`, and `redis-password` for the bundled Redis.
secretName: ""

# The pipeline file. The chart sets `data_dir`, `shutdown_timeout` and `api.token`.
pipeline: {}
  # sinks:       Required.
  # sources:     For a gateway, and Forward on 0.0.0.0:24224 by default. The Service has each one's port.
  # processors:  By default, 6,000 events a minute for each namespace and container name, with summaries.
  # store:       Your own Redis, in place of the bundled one.

# Variables for the pipeline, as NAME: value.
env: {}
# Variables from Secrets, as NAME: {name: SECRET, key: KEY}.
secretEnv: {}

# Runs `logweir check` in a pod before an upgrade changes anything.
checkOnUpgrade: true
# The pipeline's `shutdown_timeout`. The pods' termination grace follows it.
shutdownTimeoutSeconds: 20

gateway:
  replicas: 2
  # The disruption budget, as a number or a percentage.
  maxUnavailable: 1
  # Each replica's `data_dir`, which holds its sinks' buffers. An empty class is the cluster's default.
  volume:
    size: 10Gi
    storageClassName: ""
  service:
    type: ClusterIP
    annotations: {}

# The bundled Redis of a gateway that has no `pipeline.store`.
redis:
  enabled: true
  # Any image with `redis-server` on its PATH.
  image: redis:7.2-alpine
  # At this size it refuses writes, and evicts nothing. Its memory limit follows.
  maxMemoryMiB: 192
  volume:
    size: 1Gi
    storageClassName: ""

node:
  # Keys of the `file` source. It also takes `multiline_start` and `multiline_message`.
  source:
    # Such as /var/log/pods/kube-system_*/*/*. The workers' own logs are always left out.
    exclude: []
    start_at: beginning
    envelope: true
  # On each node, every release keeps its checkpoints and buffers in a folder under this one.
  stateDirectory: /var/lib/logweir
  tolerateAllTaints: true

# The rest is for the workers' pods. Redis shares `nodeSelector`, `tolerations` and `priorityClassName`.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  # Room for 256 MiB of input and a million groups.
  limits: {memory: 768Mi}
podLabels: {}
podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
# For certificates and the like.
extraVolumes: []
extraVolumeMounts: []
