{{- /* Workers refuse a bad file and go on, so without this the upgrade would succeed, and every later start fail. */ -}}
{{- if .Values.checkOnUpgrade -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "logweir.metadata" (list . "-check") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  pipeline.yaml: |
    {{- include "logweir.pipeline" . | nindent 4 }}
---
apiVersion: v1
kind: Pod
metadata: {{- include "logweir.metadata" (list . "-check") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  {{- include "logweir.podSettings" . | nindent 2 }}
  tolerations: {{ toJson .Values.tolerations }}
  affinity: {{ pick .Values.affinity "nodeAffinity" | toJson }}
  restartPolicy: Never
  containers:
    - name: check
      args: [check, --config, /etc/logweir/pipeline.yaml]
      {{- include "logweir.container" . | nindent 6 }}
  volumes:
    - name: pipeline
      configMap: {name: {{ include "logweir.name" . }}-check}
    - name: data
      emptyDir: {}
    {{- range .Values.extraVolumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
