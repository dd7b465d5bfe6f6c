{{- define "zabra.name" -}}
{{ printf "%s-operator" (trimSuffix "-operator" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* For what has no namespace, or lies in another. */}}
{{- define "zabra.globalName" -}}
{{ include "zabra.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "zabra.selector" -}}
app.kubernetes.io/name: zabra-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A role and its binding to the operator. Takes root, name, rules and, unless it is cluster-wide, namespace. */}}
{{- define "zabra.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "zabra.name" .root }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
