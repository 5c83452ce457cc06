{{- if eq .Values.mode "node" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "logweir.metadata" (list . "") | nindent 2 }}
spec:
  minReadySeconds: 5
  updateStrategy:
    # No surge, since two workers cannot share a node's checkpoints.
    rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}
  selector:
    matchLabels: {{- include "logweir.selector" . | nindent 6 }}
  template: {{- include "logweir.worker" . | nindent 4 }}
{{- end }}
