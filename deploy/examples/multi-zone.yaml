# Voters close together for fast writes, and Observers in a remote zone for local reads.
# Clients in zone-a connect to zk:2181, and those in zone-c to zk-east:2181.
apiVersion: zabra.dev/v1
kind: ZookeeperEnsemble
metadata:
  name: zk
spec:
  voters:
    replicas: 3
    zones: [zone-a]
  observers:
    - name: east
      zone: zone-c
      autoscaling:
        minReplicas: 1
        maxReplicas: 6
        connectionsPerObserver: 200
