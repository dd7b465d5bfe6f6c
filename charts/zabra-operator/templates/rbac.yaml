{{- define "zabra.ensembleRules" -}}
# `patch` removes the annotation zabra.dev/recover-from once it has been used.
- {apiGroups: [zabra.dev], resources: [zookeeperensembles], verbs: [get, list, watch, patch]}
- {apiGroups: [zabra.dev], resources: [zookeeperensembles/status], verbs: [update]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get]}
- {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
# Only ENSEMBLE-peer-tls is ever read. The Secrets that a spec names go to the pods by name.
- {apiGroups: [""], resources: [secrets], verbs: [get, create, update]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
{{- end }}

{{- define "zabra.leaseRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "zabra.name" . }}], verbs: [get, patch]}
{{- end }}

{{- define "zabra.zoneRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [get]}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "zabra.name" . }}
  namespace: {{ quote .Release.Namespace }}
{{- $name := include "zabra.globalName" . }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- include "zabra.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "zabra.ensembleRules" $)) }}
{{- end }}
{{- include "zabra.grant" (dict "root" . "name" (print $name ".zones") "rules" (include "zabra.zoneRules" .)) }}
{{- include "zabra.grant" (dict "root" . "name" (print $name ".lease") "namespace" .Release.Namespace "rules" (include "zabra.leaseRules" .)) }}
