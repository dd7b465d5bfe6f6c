# Clients connect to zk:2281 over TLS and log in with SASL. Create the three Secrets first:
#
#   kubectl create secret tls zk-client-tls --cert tls.crt --key tls.key    # or let cert-manager write it
#   kubectl create secret generic zk-users --from-file app=app-password.txt
#   kubectl create secret generic zk-super --from-literal username=admin --from-file password=admin-password.txt
apiVersion: zabra.dev/v1
kind: ZookeeperEnsemble
metadata:
  name: zk
spec:
  security:
    clientTls:
      secretName: zk-client-tls
    usersSecretName: zk-users
    superUserSecretName: zk-super
    networkPolicy:
      clients:
        - podSelector:
            matchLabels: {zookeeper-client: "true"}
