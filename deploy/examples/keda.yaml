# Scales the pool of hpa.yaml by its connections, in place of that file's autoscaler.
# This needs KEDA, and a Prometheus that scrapes port 7000 of the members. The tests do not run it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: zk-east
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: zk-east}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: sum(num_alive_connections{pod=~"zk-east-[0-9]+"})
        threshold: "2000"
