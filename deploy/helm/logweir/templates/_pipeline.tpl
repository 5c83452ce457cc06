{{/* Not empty if the release has a Redis of its own. */}}
{{- define "logweir.hasRedis" -}}
{{- if and (eq .Values.mode "gateway") .Values.redis.enabled (not .Values.pipeline.store) }}true{{ end -}}
{{- end -}}

{{/* The pipeline file. Numbers stay whole through toYaml, whereas printing one gives 1e+06. */}}
{{- define "logweir.pipeline" -}}
{{- $pipeline := deepCopy .Values.pipeline -}}
{{- $name := include "logweir.name" . -}}
{{- $_ := set $pipeline "data_dir" "/var/lib/logweir" -}}
{{- $_ = set $pipeline "shutdown_timeout" (printf "%ds" (int .Values.shutdownTimeoutSeconds)) -}}
{{- $_ = merge $pipeline (dict "api" (dict "address" "0.0.0.0:9686" "token" "${LOGWEIR_API_TOKEN}")) -}}

{{- if include "logweir.hasRedis" . -}}
  {{- $_ = set $pipeline "store" (printf "redis://:${REDIS_PASSWORD}@%s-redis:6379" $name) -}}
{{- end -}}

{{- if eq .Values.mode "node" -}}
  {{- $source := merge (dict "type" "file" "path" "/var/log/pods/*/*/*.log" "follow" true "format" "cri") .Values.node.source -}}
  {{- /* A worker's warnings about a sink must not queue up for that sink. */ -}}
  {{- $own := printf "/var/log/pods/%s_%s-?????_*/logweir/*" .Release.Namespace $name -}}
  {{- $_ = set $source "exclude" (prepend ($source.exclude | default list) $own) -}}
  {{- $_ = set $pipeline "sources" (list $source) -}}
{{- else if not $pipeline.sources -}}
  {{- $_ = set $pipeline "sources" (list (dict "type" "forward" "address" "0.0.0.0:24224")) -}}
{{- end -}}

{{- if not (or (hasKey $pipeline "processors") (hasKey $pipeline "processor_groups")) -}}
  {{- $_ = set $pipeline "processors" (include "logweir.defaultProcessors" $pipeline | fromYamlArray) -}}
{{- end -}}
{{- toYaml $pipeline -}}
{{- end -}}

{{- define "logweir.defaultProcessors" -}}
- id: per-container
  type: throttle
  scope: {{ empty .store | ternary "worker" "fleet" }}
  threshold: 6000
  window: 1m
  group_by: [kubernetes.namespace_name, kubernetes.container_name]
  # Or all the events of a sender that names no pod would share one limit.
  ignore_when_missing: true
  summary: 1m
{{- end -}}

{{/* A hash of what a reload does not apply, so that only a change to that replaces the pods. */}}
{{- define "logweir.restartChecksum" -}}
{{- $fixed := omit (include "logweir.pipeline" . | fromYaml) "processors" "processor_groups" "use_legacy_search_syntax" "flow_control" "tests" -}}
{{- $_ := set $fixed "api" $fixed.api.address -}}
{{- range $sink := concat ($fixed.sinks | default list) ($fixed.overflow | default list) -}}
  {{- if has $sink.type (list "http" "datadog_logs" "otlp") -}}
    {{- range list "url" "headers" "proxy" "tls" }}{{ $_ = unset $sink . }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- toJson $fixed | sha256sum -}}
{{- end -}}

{{/* The port of a listener's address. */}}
{{- define "logweir.port" -}}
{{- if not (regexMatch `^(0\.0\.0\.0|\[::\]):[1-9][0-9]*$` .) -}}
  {{- fail (printf "pipeline: nothing outside the pod could reach %q; write 0.0.0.0:PORT or [::]:PORT" .) -}}
{{- end -}}
{{- splitList ":" . | last -}}
{{- end -}}

{{- define "logweir.apiPort" -}}
{{- include "logweir.port" (include "logweir.pipeline" . | fromYaml).api.address -}}
{{- end -}}

{{/* The sources' ports, as a container lists them. */}}
{{- define "logweir.sourcePorts" -}}
{{- range (include "logweir.pipeline" . | fromYaml).sources -}}
{{- if .address }}
{{- $port := include "logweir.port" .address }}
- name: {{ trimSuffix "_agent" .type }}-{{ $port }}
  containerPort: {{ $port }}
  protocol: {{ eq .type "udp" | ternary "UDP" "TCP" }}
{{- end -}}
{{- end -}}
{{- end -}}
