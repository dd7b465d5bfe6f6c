apiVersion: v2
name: zabra-ensemble
description: One ZookeeperEnsemble, named after the release. It needs the chart zabra-operator.
type: application
version: 0.1.0
