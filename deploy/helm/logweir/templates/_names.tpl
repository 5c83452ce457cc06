{{/* With "-redis" it fits the 52 characters that a StatefulSet's name may have. */}}
{{- define "logweir.name" -}}
{{- $name := contains "logweir" .Release.Name | ternary .Release.Name (print .Release.Name "-logweir") -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,45}$" $name) -}}
  {{- fail (printf "%s cannot name the objects; begin the release's name with a letter, use no dots, and keep it to 38 characters" $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* Only workers have the name `logweir`, since monitoring selects by it. */}}
{{- define "logweir.selector" -}}
app.kubernetes.io/name: logweir
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "logweir.redisSelector" -}}
app.kubernetes.io/name: logweir-redis
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{/* Takes the root, and what follows the name. */}}
{{- define "logweir.metadata" -}}
{{- $root := first . -}}
name: {{ include "logweir.name" $root }}{{ last . }}
namespace: {{ quote $root.Release.Namespace }}
labels:
  app.kubernetes.io/name: logweir{{ last . }}
  app.kubernetes.io/instance: {{ quote $root.Release.Name }}
  app.kubernetes.io/version: {{ quote $root.Chart.AppVersion }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end -}}
