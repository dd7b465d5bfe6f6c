# Three voters. Clients connect to zk:2181.
apiVersion: zabra.dev/v1
kind: ZookeeperEnsemble
metadata:
  name: zk
spec:
  voters:
    replicas: 3
