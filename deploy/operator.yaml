# The operator without Helm. Set the image, in both places, to one that your cluster can pull. Then:
#
#   kubectl apply -f crds -f deploy/operator.yaml
#
# Made from charts/zabra-operator by `tests/packaging/run --update`.
apiVersion: v1
kind: Namespace
metadata:
  name: zabra-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: zabra-operator
  namespace: "zabra-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zabra-operator.zabra-system
rules:
  # `patch` removes the annotation zabra.dev/recover-from once it has been used.
  - {apiGroups: [zabra.dev], resources: [zookeeperensembles], verbs: [get, list, watch, patch]}
  - {apiGroups: [zabra.dev], resources: [zookeeperensembles/status], verbs: [update]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [get]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # Only ENSEMBLE-peer-tls is ever read. The Secrets that a spec names go to the pods by name.
  - {apiGroups: [""], resources: [secrets], verbs: [get, create, update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: zabra-operator.zabra-system.zones
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zabra-operator.zabra-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zabra-operator.zabra-system}
subjects:
  - {kind: ServiceAccount, name: zabra-operator, namespace: "zabra-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: zabra-operator.zabra-system.zones
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: zabra-operator.zabra-system.zones}
subjects:
  - {kind: ServiceAccount, name: zabra-operator, namespace: "zabra-system"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: zabra-operator.zabra-system.lease
  namespace: "zabra-system"
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [zabra-operator], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: zabra-operator.zabra-system.lease
  namespace: "zabra-system"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: zabra-operator.zabra-system.lease}
subjects:
  - {kind: ServiceAccount, name: zabra-operator, namespace: "zabra-system"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: zabra-operator
  namespace: "zabra-system"
  labels:
    app.kubernetes.io/name: zabra-operator
    app.kubernetes.io/instance: "zabra"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: zabra-operator
      app.kubernetes.io/instance: "zabra"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: zabra-operator
        app.kubernetes.io/instance: "zabra"
      annotations: {}
    spec:
      serviceAccountName: zabra-operator
      imagePullSecrets: []
      nodeSelector: {}
      tolerations: []
      priorityClassName: ""
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: zabra-operator
                    app.kubernetes.io/instance: "zabra"
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: "zabra:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [zabra-operator, run]
          args:
            - --image=zabra:0.1.0
            - --lease=zabra-operator
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: RUST_LOG, value: "warn,zabra_operator=info"}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {"limits":{"memory":"256Mi"},"requests":{"cpu":"50m","memory":"64Mi"}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
