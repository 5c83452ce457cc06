# A worker between Fluent Bit and a collector. Set the image and COLLECTOR below, then:
#   kubectl create secret generic logweir --from-literal=api-token="$(openssl rand -hex 16)"
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: logweir
data:
  pipeline.yaml: |
    sources:
      - type: forward
        address: 0.0.0.0:24224
    processors:
      - id: per-container
        type: throttle
        threshold: 6000
        window: 1m
        group_by: [kubernetes.namespace_name, kubernetes.container_name]
        summary: 1m
    sinks:
      - type: forward
        address: ${COLLECTOR}
    api:
      address: 0.0.0.0:9686
      token: ${API_TOKEN}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: logweir
spec:
  # Each replica has its own buckets, unless the pipeline has a store and `scope: fleet`.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: logweir
  template:
    metadata:
      labels:
        app.kubernetes.io/name: logweir
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9686"
    spec:
      # Longer than the preStop sleep plus shutdown_timeout.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      containers:
        - name: logweir
          image: logweir:0.1.0
          args: [--config, /etc/logweir/pipeline.yaml, --watch-config]
          env:
            - name: COLLECTOR
              value: collector:24224
            - name: API_TOKEN
              valueFrom:
                secretKeyRef: {name: logweir, key: api-token}
          ports:
            - {name: forward, containerPort: 24224}
            - {name: api, containerPort: 9686}
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 2
          lifecycle:
            # Keeps listening until the Service has stopped sending clients here. Needs Kubernetes 1.30.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            # Room for 256 MiB of input and a million groups.
            limits: {memory: 768Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            # The whole directory, since a subPath is never updated.
            - {name: pipeline, mountPath: /etc/logweir, readOnly: true}
      volumes:
        - name: pipeline
          configMap: {name: logweir}
---
apiVersion: v1
kind: Service
metadata:
  name: logweir
spec:
  selector:
    app.kubernetes.io/name: logweir
  ports:
    - {name: forward, port: 24224, targetPort: forward}
