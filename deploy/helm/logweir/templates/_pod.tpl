{{/* The part of a pod's spec that workers, Redis and the check share. */}}
{{- define "logweir.podSettings" -}}
automountServiceAccountToken: false
# Or a Service named like a pipeline's variable would set it.
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
securityContext:
  seccompProfile: {type: RuntimeDefault}
  {{- if eq .Values.mode "node" }}
  # The pods' logs belong to root.
  runAsUser: 0
  runAsGroup: 0
  {{- else }}
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
{{- end -}}

{{- define "logweir.containerSecurity" -}}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "logweir.redisPassword" -}}
- name: REDIS_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.secretName }}, key: redis-password}
{{- end -}}

{{/* The part of a container that a worker and the check share. */}}
{{- define "logweir.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
# So that a relative path, such as a dead-letter file's, is on the volume.
workingDir: /var/lib/logweir
resources: {{ toJson .Values.resources }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "logweir.containerSecurity" . }}
env:
  # Under this name, `logweir ctl` finds it too.
  - name: LOGWEIR_API_TOKEN
    valueFrom:
      secretKeyRef: {name: {{ quote .Values.secretName }}, key: api-token}
  {{- if include "logweir.hasRedis" . }}
  {{- include "logweir.redisPassword" . | nindent 2 }}
  {{- end }}
  {{- range $name, $value := .Values.env }}
  - name: {{ quote $name }}
    value: {{ toJson $value }}
  {{- end }}
  {{- range $name, $reference := .Values.secretEnv }}
  - name: {{ quote $name }}
    valueFrom:
      secretKeyRef: {{ toJson $reference }}
  {{- end }}
volumeMounts:
  # The whole folder, since a subPath is never updated.
  - {name: pipeline, mountPath: /etc/logweir, readOnly: true}
  - {name: data, mountPath: /var/lib/logweir}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end -}}

{{/* A worker's pod template, in either mode. */}}
{{- define "logweir.worker" -}}
{{- $isGateway := eq .Values.mode "gateway" -}}
{{- $preStopSeconds := $isGateway | ternary 5 0 -}}
{{- $apiPort := include "logweir.apiPort" . -}}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" $apiPort "prometheus.io/path" "/metrics" -}}
metadata:
  labels:
    {{- merge (include "logweir.selector" . | fromYaml) (dict "app.kubernetes.io/component" .Values.mode) .Values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- merge (dict "checksum/restart" (include "logweir.restartChecksum" .)) .Values.podAnnotations $scrape | toYaml | nindent 4 }}
spec:
  {{- include "logweir.podSettings" . | nindent 2 }}
  {{- if and (not $isGateway) .Values.node.tolerateAllTaints }}
  tolerations: [{operator: Exists}]
  {{- else }}
  tolerations: {{ toJson .Values.tolerations }}
  {{- end }}
  affinity: {{ toJson .Values.affinity }}
  {{- if $isGateway }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "logweir.selector" . | nindent 10 }}
  {{- end }}
  # After shutdown_timeout, the buffers and the store take a few seconds more.
  terminationGracePeriodSeconds: {{ add $preStopSeconds .Values.shutdownTimeoutSeconds 10 }}
  containers:
    - name: logweir
      args: [--config, /etc/logweir/pipeline.yaml, --watch-config]
      {{- include "logweir.container" . | nindent 6 }}
        {{- if not $isGateway }}
        - {name: logs, mountPath: /var/log/pods, readOnly: true}
        {{- end }}
      ports:
        - {name: api, containerPort: {{ $apiPort }}, protocol: TCP}
        {{- include "logweir.sourcePorts" . | trim | nindent 8 }}
      # Five minutes, for a start with large buffers on a slow disk.
      startupProbe:
        httpGet: {path: /healthz, port: api}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 150
      livenessProbe:
        httpGet: {path: /healthz, port: api}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: api}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- if $isGateway }}
      lifecycle:
        # Keeps listening until the Service has stopped sending clients here.
        preStop:
          sleep: {seconds: {{ $preStopSeconds }}}
      {{- end }}
  volumes:
    - name: pipeline
      configMap: {name: {{ include "logweir.name" . }}}
    {{- if not $isGateway }}
    - name: logs
      hostPath: {path: /var/log/pods}
    # On the node, so that the checkpoints outlast the pod.
    - name: data
      hostPath:
        path: {{ printf "%s/%s_%s" .Values.node.stateDirectory .Release.Namespace (include "logweir.name" .) | clean | quote }}
        type: DirectoryOrCreate
    {{- end }}
    {{- range .Values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end -}}

{{/* Takes a `volume` of the values. It has no labels, since a StatefulSet's claims cannot change. */}}
{{- define "logweir.claim" -}}
- metadata: {name: data}
  spec:
    accessModes: [ReadWriteOnce]
    {{- with .storageClassName }}
    storageClassName: {{ quote . }}
    {{- end }}
    resources:
      requests: {storage: {{ .size }}}
{{- end -}}
