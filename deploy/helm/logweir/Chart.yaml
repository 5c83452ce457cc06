apiVersion: v2
name: logweir
description: A log throttle, as a gateway or on every node
version: 0.1.0
appVersion: 0.1.0
# For the `sleep` action of the gateway's preStop hook.
kubeVersion: ">=1.30.0-0"
