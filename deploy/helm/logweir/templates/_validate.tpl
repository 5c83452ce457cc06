{{/* What the schema cannot refuse, or not with the cure. */}}
{{- define "logweir.validate" -}}
{{- $pipeline := .Values.pipeline -}}
{{- if not .Values.image.repository -}}
  {{- fail "image.repository is not set; build logweir's Dockerfile, push it to your registry, and name it here" -}}
{{- end -}}
{{- if not .Values.secretName -}}
  {{- fail (printf "secretName is not set; make the Secret, then add --set secretName=logweir:\n  kubectl -n %s create secret generic logweir --from-literal=api-token=$(openssl rand -hex 16) --from-literal=redis-password=$(openssl rand -hex 16)" .Release.Namespace) -}}
{{- end -}}
{{- if not $pipeline.sinks -}}
  {{- fail "pipeline.sinks is not set; say where the logs go, as in [{type: forward, address: 'collector:24224'}]" -}}
{{- end -}}

{{- $cures := dict "data_dir" "use gateway.volume or node.stateDirectory" "shutdown_timeout" "use shutdownTimeoutSeconds" -}}
{{- if eq .Values.mode "node" }}{{ $_ := set $cures "sources" "use node.source, or mode: gateway" }}{{ end -}}
{{- range $key, $cure := $cures -}}
  {{- if hasKey $pipeline $key }}{{ fail (printf "pipeline.%s is set by the chart; %s" $key $cure) }}{{ end -}}
{{- end -}}
{{- if hasKey ($pipeline.api | default dict) "token" -}}
  {{- fail "pipeline.api.token is set by the chart; put it in the key api-token of the Secret in secretName" -}}
{{- end -}}

{{- $taken := list (print "TCP" (include "logweir.apiPort" .)) -}}
{{- range include "logweir.sourcePorts" . | fromYamlArray -}}
  {{- if has (print .protocol .containerPort) $taken -}}
    {{- fail (printf "pipeline.sources: port %v is taken by the API or another source; choose another" .containerPort) -}}
  {{- end -}}
  {{- $taken = append $taken (print .protocol .containerPort) -}}
{{- end -}}
{{- range $pipeline.sources -}}
  {{- if not .address }}{{ fail (printf "pipeline.sources: a gateway listens, so it takes no %s source; for the pods' logs, use mode: node" .type) }}{{ end -}}
{{- end -}}

{{- range $list := list "sources" "sinks" "overflow" -}}
  {{- range $index, $part := get $pipeline $list | default list -}}
    {{- $place := printf "pipeline.%s[%d]" $list $index -}}
    {{- range $key, $value := pick $part "token" "api_key" "api_keys" -}}
      {{- range kindIs "slice" $value | ternary $value (list $value) -}}
        {{- include "logweir.requireVariable" (list (print $place "." $key) .) -}}
      {{- end -}}
    {{- end -}}
    {{- range $header, $value := $part.headers -}}
      {{- if regexMatch "(?i)auth|token|key|secret|password|cookie" $header -}}
        {{- include "logweir.requireVariable" (list (print $place ".headers." $header) $value) -}}
      {{- end -}}
    {{- end -}}
    {{- range $key, $url := pick $part "url" "proxy" -}}
      {{- include "logweir.refusePasswords" (list (print $place "." $key) $url) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- include "logweir.refusePasswords" (list "pipeline.store" $pipeline.store) -}}
{{- end -}}

{{/* Takes a place, and a value that holds URLs. */}}
{{- define "logweir.refusePasswords" -}}
{{- $place := first . -}}
{{- range regexFindAll `://[^"/@]*:[^"/]+@|password=[^"&]+` (toRawJson (last .)) -1 -}}
  {{- include "logweir.requireVariable" (list (print "the password in " $place) (splitList ":" . | last)) -}}
{{- end -}}
{{- end -}}

{{/* Takes a place, and a secret value, which the error must not quote. */}}
{{- define "logweir.requireVariable" -}}
{{- if not (regexMatch `\$\{\w+\}` (toString (last .))) -}}
  {{- fail (printf "%s would be readable in a ConfigMap; write ${NAME} there, and name its Secret under secretEnv" (first .)) -}}
{{- end -}}
{{- end -}}
