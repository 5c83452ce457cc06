{{- if include "logweir.hasRedis" . -}}
{{- $maxMemory := int .Values.redis.maxMemoryMiB -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "logweir.metadata" (list . "-redis") | nindent 2 }}
spec:
  serviceName: {{ include "logweir.name" . }}-redis
  replicas: 1
  # Otherwise a pod that never became ready is not replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "logweir.redisSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "logweir.redisSelector" . | nindent 8 }}
    spec:
      {{- include "logweir.podSettings" . | nindent 6 }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command: [redis-server]
          args: [
            --requirepass, $(REDIS_PASSWORD),
            # An evicted key would be a limit that starts afresh.
            --maxmemory, {{ $maxMemory }}mb, --maxmemory-policy, noeviction,
            --dir, /data, --appendonly, "yes", --save, ""
          ]
          env: {{- include "logweir.redisPassword" . | nindent 12 }}
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          resources:
            requests: {cpu: 50m, memory: {{ $maxMemory }}Mi}
            # Rewriting its file can double its memory.
            limits: {memory: {{ mul $maxMemory 2 | add 64 }}Mi}
          {{- include "logweir.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates: {{- include "logweir.claim" .Values.redis.volume | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "logweir.metadata" (list . "-redis") | nindent 2 }}
spec:
  selector: {{- include "logweir.redisSelector" . | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- end }}
