# Written by `zabra-operator crd`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: zookeeperensembles.zabra.dev
spec:
  group: zabra.dev
  names:
    kind: ZookeeperEnsemble
    plural: zookeeperensembles
    shortNames:
    - zke
    singular: zookeeperensemble
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyVoters
      name: Voters
      type: string
    - jsonPath: .status.readyObservers
      name: Observers
      type: string
    - jsonPath: .status.leader
      name: Leader
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Detail
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: An ensemble of Zabra servers, which ZooKeeper clients use as they use Apache ZooKeeper.
        properties:
          spec:
            description: What the ensemble is meant to be. An empty spec gives three voters.
            properties:
              claimsWhenDeleted:
                default: Retain
                description: 'What becomes of the voters'' claims when the ensemble is deleted: Retain or Delete.'
                enum:
                - Retain
                - Delete
                type: string
              config:
                additionalProperties:
                  type: string
                description: Keys of zoo.cfg, except those that the operator sets and those that hold a secret.
                maxProperties: 100
                type: object
                x-kubernetes-validations:
                - message: a key has only letters, digits, dots, dashes and underscores
                  rule: self.all(key, key.matches('^[A-Za-z0-9._-]+$'))
                - message: the operator sets directories, ports, membership, TLS stores and metrics; they cannot be set here
                  rule: self.all(key, !key.matches('^(zookeeper[.])?(data(Log)?Dir|(c|secureC)lientPort(Address)?|dynamicConfigFile|peerType|reconfigEnabled|sslQuorum|server[.].*|ssl[.](clientAuth|(quorum|keyStore|trustStore)[.].*)|metricsProvider[.].*|zabra[.](managed|peerDomain|firstMyid|zone|usersDir|superUserDir))$'))
                - message: these keys go into a ConfigMap; give credentials through spec.security
                  rule: self.all(key, !key.matches('(?i)(password|superDigest)$'))
              image:
                description: The members' image. Without it the ensemble keeps the image that it runs, at first the operator's.
                minLength: 1
                nullable: true
                type: string
              observers:
                description: Pools of members that serve clients without a vote.
                items:
                  properties:
                    autoscaling:
                      description: Lets the operator size the pool from its load.
                      nullable: true
                      properties:
                        connectionsPerObserver:
                          default: 2000
                          description: The client connections that one Observer should carry.
                          format: uint32
                          maximum: 2147483647.0
                          minimum: 1.0
                          type: integer
                        maxReplicas:
                          default: 10
                          description: The largest size.
                          format: uint32
                          maximum: 100.0
                          minimum: 1.0
                          type: integer
                        minReplicas:
                          default: 1
                          description: The smallest size.
                          format: uint32
                          maximum: 100.0
                          minimum: 1.0
                          type: integer
                        readsPerSecondPerObserver:
                          default: 50000
                          description: The reads that one Observer should answer each second.
                          format: uint32
                          maximum: 2147483647.0
                          minimum: 1.0
                          type: integer
                        scaleDownDelaySeconds:
                          default: 300
                          description: The pool shrinks once fewer Observers would have been enough for this long.
                          format: uint32
                          maximum: 86400.0
                          minimum: 0.0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: minReplicas is above maxReplicas
                        rule: self.minReplicas <= self.maxReplicas
                    name:
                      description: The pool's StatefulSet and Service are named ENSEMBLE-NAME.
                      maxLength: 50
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    podTemplate:
                      description: A pod template that is merged over the operator's, as for voters.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    rebalance:
                      default: SessionsWithoutEphemerals
                      description: 'Whose connections a crowded Observer closes until the pool is even: SessionsWithoutEphemerals, AllSessions or Never.'
                      enum:
                      - SessionsWithoutEphemerals
                      - AllSessions
                      - Never
                      type: string
                    replicas:
                      description: A fixed size. With neither this nor autoscaling, the pool starts at 1 and follows whoever scales its StatefulSet.
                      format: uint32
                      maximum: 100.0
                      minimum: 0.0
                      nullable: true
                      type: integer
                    resources:
                      description: Requests and limits of the server's container, as for voters.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    storage:
                      description: Claims that last as long as their Observer is in the pool. Without them, a new pod copies the data from the ensemble.
                      nullable: true
                      properties:
                        log:
                          default:
                            size: 10Gi
                          description: Holds the transaction log. Every write waits for this volume.
                          properties:
                            size:
                              default: 10Gi
                              description: Such as 512Mi or 10Gi. It can grow in place if the class allows that, and cannot shrink.
                              maxLength: 8
                              pattern: ^[1-9][0-9]{0,5}[MGT]i?$
                              type: string
                              x-kubernetes-validations:
                              - message: a volume cannot shrink
                                rule: '!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0'
                            storageClassName:
                              description: By default, the cluster's default class. Naming another replaces the members' claims, one member at a time.
                              nullable: true
                              type: string
                          type: object
                        snapshots:
                          default:
                            size: 10Gi
                          description: Holds the snapshots.
                          properties:
                            size:
                              default: 10Gi
                              description: Such as 512Mi or 10Gi. It can grow in place if the class allows that, and cannot shrink.
                              maxLength: 8
                              pattern: ^[1-9][0-9]{0,5}[MGT]i?$
                              type: string
                              x-kubernetes-validations:
                              - message: a volume cannot shrink
                                rule: '!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0'
                            storageClassName:
                              description: By default, the cluster's default class. Naming another replaces the members' claims, one member at a time.
                              nullable: true
                              type: string
                          type: object
                      type: object
                    zone:
                      description: The pool runs only in this zone (topology.kubernetes.io/zone).
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: give replicas or autoscaling, not both
                    rule: '!(has(self.replicas) && has(self.autoscaling))'
                  - message: ENSEMBLE-peers is the name of the members' own Service
                    rule: self.name != 'peers'
                  - message: a pool cannot switch between claims and ephemeral storage; add a pool of another name
                    rule: has(self.storage) == has(oldSelf.storage)
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              security:
                default: {}
                description: How clients are admitted. Traffic between members always uses mutual TLS.
                properties:
                  clientTls:
                    description: Serves clients over TLS on port 2281.
                    nullable: true
                    properties:
                      mode:
                        default: Required
                        description: Required closes the plain port 2181; Optional keeps it open.
                        enum:
                        - Required
                        - Optional
                        type: string
                      requireClientCertificate:
                        default: false
                        description: Admits to port 2281 only clients with a certificate from a CA in the Secret's `ca.crt`.
                        type: boolean
                      secretName:
                        description: A Secret with `tls.crt` and `tls.key`, as cert-manager writes it.
                        type: string
                    required:
                    - secretName
                    type: object
                  networkPolicy:
                    description: Creates a NetworkPolicy that leaves the peer ports to the members and the operator.
                    nullable: true
                    properties:
                      clients:
                        description: Who may reach the client ports, written as a NetworkPolicy's `from`. By default, the pods of this namespace.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      metrics:
                        description: Who may reach the metrics port, in the same form and with the same default.
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  superUserSecretName:
                    description: A Secret with the keys `username` and `password`. That user passes every ACL.
                    nullable: true
                    type: string
                  usersSecretName:
                    description: A Secret with one key for each SASL user, whose value is the password.
                    nullable: true
                    type: string
                type: object
              voters:
                default:
                  replicas: 3
                  storage:
                    log:
                      size: 10Gi
                    snapshots:
                      size: 10Gi
                description: The members that elect the leader and commit writes.
                properties:
                  podTemplate:
                    description: A pod template that is merged over the operator's. The server's container is named `zabra`.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  replicas:
                    default: 3
                    description: 1, 3, 5 or 7. This is what `kubectl scale` sets.
                    format: uint32
                    minimum: 0.0
                    type: integer
                    x-kubernetes-validations:
                    - message: 'must be 1, 3, 5 or 7: an even count survives no more failures than the odd count below it, and more voters only slow writes'
                      rule: self in [1, 3, 5, 7]
                  resources:
                    description: Requests and limits of the server's container. By default it requests 100m of CPU and 128Mi of memory.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  storage:
                    default:
                      log:
                        size: 10Gi
                      snapshots:
                        size: 10Gi
                    description: Each voter's two claims.
                    properties:
                      log:
                        default:
                          size: 10Gi
                        description: Holds the transaction log. Every write waits for this volume.
                        properties:
                          size:
                            default: 10Gi
                            description: Such as 512Mi or 10Gi. It can grow in place if the class allows that, and cannot shrink.
                            maxLength: 8
                            pattern: ^[1-9][0-9]{0,5}[MGT]i?$
                            type: string
                            x-kubernetes-validations:
                            - message: a volume cannot shrink
                              rule: '!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0'
                          storageClassName:
                            description: By default, the cluster's default class. Naming another replaces the members' claims, one member at a time.
                            nullable: true
                            type: string
                        type: object
                      snapshots:
                        default:
                          size: 10Gi
                        description: Holds the snapshots.
                        properties:
                          size:
                            default: 10Gi
                            description: Such as 512Mi or 10Gi. It can grow in place if the class allows that, and cannot shrink.
                            maxLength: 8
                            pattern: ^[1-9][0-9]{0,5}[MGT]i?$
                            type: string
                            x-kubernetes-validations:
                            - message: a volume cannot shrink
                              rule: '!isQuantity(self) || quantity(self).compareTo(quantity(oldSelf)) >= 0'
                          storageClassName:
                            description: By default, the cluster's default class. Naming another replaces the members' claims, one member at a time.
                            nullable: true
                            type: string
                        type: object
                    type: object
                  zones:
                    description: Voters run only in these zones (topology.kubernetes.io/zone). They spread over zones and nodes where they can.
                    items:
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                type: object
            type: object
          status:
            description: What the operator last saw.
            nullable: true
            properties:
              conditions:
                description: Ready, Available, Progressing, Degraded and Spread.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, in a sentence.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this refers to.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - observedGeneration
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              leader:
                description: The pod that leads.
                nullable: true
                type: string
              members:
                description: Each member that has a pod.
                items:
                  properties:
                    connections:
                      description: Its client connections.
                      format: uint64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    digest:
                      description: A checksum of its data, equal on all members at equal zxid.
                      nullable: true
                      type: string
                    lag:
                      description: Committed writes that it has not acknowledged.
                      format: uint64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    myid:
                      description: Its number in the ensemble.
                      format: uint64
                      minimum: 0.0
                      type: integer
                    name:
                      description: The pod.
                      type: string
                    node:
                      description: The node that it runs on.
                      nullable: true
                      type: string
                    problem:
                      description: Why it cannot take part.
                      nullable: true
                      type: string
                    reads:
                      description: The reads that it has answered since it started.
                      format: uint64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    readsPerSecond:
                      description: Its recent rate of reads.
                      format: uint64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    relay:
                      description: The Observer that passes the writes on to it, if it does not get them from the leader.
                      nullable: true
                      type: string
                    role:
                      description: Leader, Follower, Observer, Syncing, Looking, Blank, or Unknown if it does not answer.
                      type: string
                    version:
                      description: The server's version.
                      nullable: true
                      type: string
                    zone:
                      description: That node's zone.
                      nullable: true
                      type: string
                    zxid:
                      description: The last write that it applied.
                      nullable: true
                      type: string
                  required:
                  - myid
                  - name
                  - role
                  type: object
                type: array
              observedAt:
                description: When this was written. While only the members' figures change, that is every 30 seconds.
                nullable: true
                type: string
              readyObservers:
                description: Serving Observers out of those wanted.
                nullable: true
                type: string
              readyVoters:
                description: Caught-up voters out of those wanted, such as 2/3.
                nullable: true
                type: string
              record:
                default:
                  voterPods: 0
                description: What the operator has decided and must remember. It is written before the operator acts on it.
                properties:
                  ensembleId:
                    description: The identity of the ensemble's data. Once it is set, no ensemble is founded here again.
                    nullable: true
                    type: string
                  goodRevisions:
                    additionalProperties:
                      type: string
                    description: By StatefulSet, the last revision that all its serving pods ran.
                    type: object
                  image:
                    description: The image that is used while the spec names none.
                    nullable: true
                    type: string
                  imagePullSecrets:
                    description: The operator's pull secrets at the time of founding.
                    items:
                      type: string
                    type: array
                  permit:
                    additionalProperties:
                      type: string
                    description: The disks, by pod, that may found the ensemble. Withdrawn once it has a leader.
                    type: object
                  pools:
                    additionalProperties:
                      properties:
                        firstMyid:
                          description: The start of the pool's block of myids.
                          format: uint64
                          minimum: 0.0
                          type: integer
                        lull:
                          description: Present while an autoscaled pool is larger than its load needs.
                          nullable: true
                          properties:
                            peak:
                              description: The most Observers that were needed since.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            since:
                              description: When it began.
                              type: string
                          required:
                          - peak
                          - since
                          type: object
                      required:
                      - firstMyid
                      type: object
                    description: The pools, by StatefulSet.
                    type: object
                  recovery:
                    description: A recovery from one survivor that is under way.
                    nullable: true
                    properties:
                      discard:
                        description: The UIDs of the claims that hold other copies of its data, which are deleted once the survivor leads.
                        items:
                          type: string
                        type: array
                      formerEnsembleId:
                        description: The ensemble that lost its majority.
                        type: string
                      survivor:
                        description: The pod whose data is kept.
                        type: string
                    required:
                    - discard
                    - formerEnsembleId
                    - survivor
                    type: object
                  trial:
                    description: The member that a rolling restart is waiting for, or that stopped it.
                    nullable: true
                    properties:
                      failure:
                        description: Why it failed. The good revisions stay in force until the templates change.
                        nullable: true
                        type: string
                      member:
                        description: The pod that has yet to serve with them.
                        type: string
                      since:
                        description: When the wait began.
                        type: string
                      templates:
                        description: A hash of the pod templates on trial.
                        type: string
                    required:
                    - member
                    - since
                    - templates
                    type: object
                  voterPods:
                    default: 0
                    description: The size of the voters' StatefulSet, in case that has to be made again while there is no leader to ask.
                    format: uint32
                    minimum: 0.0
                    type: integer
                type: object
              voters:
                default: 0
                description: The members that hold a vote.
                format: uint32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: ZookeeperEnsemble
        type: object
        x-kubernetes-validations:
        - message: the name also names Services and a StatefulSet, so it starts with a letter, has no dot, and has at most 52 characters
          rule: size(self.metadata.name) <= 52 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
        - message: ENSEMBLE-POOL names a StatefulSet, so it has at most 52 characters
          rule: '!has(self.spec.observers) || self.spec.observers.all(pool, size(self.metadata.name) + size(pool.name) < 52)'
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.voters.replicas
        statusReplicasPath: .status.voters
      status: {}
