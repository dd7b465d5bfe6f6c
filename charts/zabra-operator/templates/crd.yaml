{{- /* A template, because Helm never upgrades what lies in crds/. */ -}}
{{- if .Values.installCrd }}
{{ .Files.Get "files/zookeeperensembles.yaml" }}
{{- end }}
