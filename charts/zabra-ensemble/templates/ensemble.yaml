apiVersion: zabra.dev/v1
kind: ZookeeperEnsemble
metadata:
  name: {{ quote .Release.Name }}
  namespace: {{ quote .Release.Namespace }}
  annotations: {{ toJson .Values.annotations }}
spec: {{ toJson .Values.spec }}
