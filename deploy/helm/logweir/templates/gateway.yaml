{{- if eq .Values.mode "gateway" -}}
# A StatefulSet, so that a replaced pod finds the events in its predecessor's buffers.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "logweir.metadata" (list . "") | nindent 2 }}
spec:
  serviceName: {{ include "logweir.name" . }}
  replicas: {{ int .Values.gateway.replicas }}
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {{- include "logweir.selector" . | nindent 6 }}
  template: {{- include "logweir.worker" . | nindent 4 }}
  volumeClaimTemplates: {{- include "logweir.claim" .Values.gateway.volume | nindent 4 }}
---
# Without the API, which has no TLS and must not be on a load balancer.
apiVersion: v1
kind: Service
metadata: {{- include "logweir.metadata" (list . "") | nindent 2 }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector: {{- include "logweir.selector" . | nindent 4 }}
  ports:
    {{- range include "logweir.sourcePorts" . | fromYamlArray }}
    - {name: {{ .name }}, port: {{ .containerPort }}, targetPort: {{ .name }}, protocol: {{ .protocol }}}
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "logweir.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: {{ toJson .Values.gateway.maxUnavailable }}
  # A pod that takes no logs must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "logweir.selector" . | nindent 6 }}
{{- end }}
