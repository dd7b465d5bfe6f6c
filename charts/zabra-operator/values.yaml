# The one image, with both binaries. New ensembles use it too, unless their spec names another.
image:
  repository: zabra
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# As in a pod: [{name: registry}]. Members look for Secrets of these names in their own namespace.
imagePullSecrets: []

# One works and the others stand by.
replicas: 2

# Empty: the whole cluster. Otherwise the operator has rights in these namespaces only.
watchNamespaces: []

# Set it to false for every release but one if the cluster has several.
installCrd: true

# error, warn, info or debug.
logLevel: info

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 256Mi}

podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# These two need the Prometheus operator, and the labels by which your Prometheus selects them,
# such as {release: kube-prometheus-stack}.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # Alerts to leave out, such as [ZabraRequestsQueueing].
  without: []
