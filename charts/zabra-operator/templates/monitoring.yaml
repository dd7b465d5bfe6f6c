{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "zabra.name" . }}-members
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson .Values.podMonitor.labels }}
spec:
  {{- with .Values.watchNamespaces }}
  namespaceSelector: {matchNames: {{ toJson . }}}
  {{- else }}
  namespaceSelector: {any: true}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: zabra
      app.kubernetes.io/managed-by: zabra-operator
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      # What the alerts and the dashboard select and group by. A pod keeps its name, unlike its address.
      relabelings:
        - {action: replace, targetLabel: job, replacement: zabra}
        - {action: replace, targetLabel: namespace, sourceLabels: [__meta_kubernetes_namespace]}
        - {action: replace, targetLabel: ensemble, sourceLabels: [__meta_kubernetes_pod_label_zabra_dev_ensemble]}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "zabra.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson .Values.podMonitor.labels }}
spec:
  selector:
    matchLabels: {{- include "zabra.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "zabra.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson .Values.prometheusRule.labels }}
spec:
  groups:
    {{- $unknown := .Values.prometheusRule.without }}
    {{- range (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
    {{- $rules := list }}
    {{- range .rules }}
    {{- $unknown = without $unknown .alert }}
    {{- if not (has .alert $.Values.prometheusRule.without) }}{{ $rules = append $rules . }}{{ end }}
    {{- end }}
    - {{- dict "name" .name "rules" $rules | toYaml | nindent 6 }}
    {{- end }}
    {{- with $unknown }}
    {{- fail (printf "prometheusRule.without: there is no alert %s" (join ", " .)) }}
    {{- end }}
{{- end }}
