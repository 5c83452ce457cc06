{{- include "logweir.validate" . -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "logweir.metadata" (list . "") | nindent 2 }}
data:
  pipeline.yaml: |
    {{- include "logweir.pipeline" . | nindent 4 }}
