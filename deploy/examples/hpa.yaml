# A pool with neither `replicas` nor `autoscaling` follows whoever scales its StatefulSet.
# This needs metrics-server. The tests show that the API server accepts it, but run no autoscaler.
apiVersion: zabra.dev/v1
kind: ZookeeperEnsemble
metadata:
  name: zk
spec:
  observers:
    - name: east
      resources:
        requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: zk-east
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: zk-east}
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
