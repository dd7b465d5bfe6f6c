apiVersion: v2
name: zabra-operator
description: The operator that runs Zabra, a ZooKeeper-compatible server, on Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
