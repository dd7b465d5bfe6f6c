# Prometheus rules for targets with the labels job="zabra", `ensemble` and, on Kubernetes, `namespace`.
groups:
  - name: zabra
    rules:
      # The `or` keeps this firing when no member answers at all.
      - alert: ZabraNoLeader
        expr: max by (namespace, ensemble) (zabra_leading{job="zabra"} or 0 * up{job="zabra"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.ensemble }} has no leader that answers"
          description: A leader needs a majority of the voters. Check that they run and reach each other's peer ports.

      - alert: ZabraMemberDown
        expr: (zabra_serving{job="zabra"} or 0 * up{job="zabra"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.ensemble }} does not serve"
          description: It is down, cut off or still copying data. Its log says which.

      - alert: ZabraElectionChurn
        expr: max by (namespace, ensemble) (increase(looking_count{job="zabra"}[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Members of {{ $labels.ensemble }} keep losing their leader"
          description: Look for packet loss, throttled CPUs and stalling disks, or raise electionTimeout.

      - alert: ZabraMemberLagging
        expr: max by (namespace, ensemble, key) (zabra_learner_lag{job="zabra"}) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "myid {{ $labels.key }} of {{ $labels.ensemble }} is {{ $value | humanize }} writes behind"
          description: Its clients read old data. Check its disk and its link to the leader.

      # A member that has just started may need one snapshot, as in a growing pool of Observers.
      - alert: ZabraRepeatedSnapSyncs
        expr: >-
          sum by (namespace, ensemble) (increase(snap_count{job="zabra"}[1h]))
          - sum by (namespace, ensemble) (min_over_time(uptime{job="zabra"}[1h]) < bool 300000)
          > 3
        labels: {severity: warning}
        annotations:
          summary: "Members of {{ $labels.ensemble }} keep copying the whole tree"
          description: A member falls behind the leader's log or loses its data again and again. The members' logs say which.

      - alert: ZabraDigestMismatch
        expr: increase(digest_mismatches_count{job="zabra"}[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The tree on {{ $labels.instance }} of {{ $labels.ensemble }} differed from a peer's"
          description: This is faulty hardware or a bug. Keep the members' logs, and take a backup.

      # Every member counts each expiry, and one that starts counts those in its log again.
      - alert: ZabraSessionsExpiring
        expr: >-
          max by (namespace, ensemble) (
            increase(stale_sessions_expired{job="zabra"}[10m]) and uptime{job="zabra"} > 900000
          ) > 10
        labels: {severity: warning}
        annotations:
          summary: "Clients of {{ $labels.ensemble }} are losing their sessions"
          description: Their locks and registrations go with them. Look for clients that crash, pause or have too short a timeout.

      - alert: ZabraHighLatency
        expr: >-
          (rate(readlatency_sum{job="zabra"}[2m]) + rate(updatelatency_sum{job="zabra"}[2m]))
          / (rate(readlatency_count{job="zabra"}[2m]) + rate(updatelatency_count{job="zabra"}[2m]))
          > 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.instance }} of {{ $labels.ensemble }} average {{ $value | humanize }} ms"
          description: Check the voters' fsynctime and the round trip between them.

      - alert: ZabraRequestsQueueing
        expr: outstanding_requests{job="zabra"} > 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.ensemble }} has {{ $value }} unanswered requests"
          description: The disks are slow, or a client sends without waiting. `cons` shows each connection's queue.

      # The floors of these three keep a new or small ensemble quiet.
      - alert: ZabraWatchesGrowing
        expr: >-
          sum by (namespace, ensemble) (watch_count{job="zabra"})
          > 1.5 * sum by (namespace, ensemble) (watch_count{job="zabra"} offset 1h)
          and sum by (namespace, ensemble) (watch_count{job="zabra"}) > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The watches of {{ $labels.ensemble }} grew by over half in an hour"
          description: A client may set watches that never fire. `wchc` lists them by session.

      - alert: ZabraZnodesGrowing
        expr: >-
          max by (namespace, ensemble) (znode_count{job="zabra"})
          > 1.5 * max by (namespace, ensemble) (znode_count{job="zabra"} offset 1h)
          and max by (namespace, ensemble) (znode_count{job="zabra"}) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The znodes of {{ $labels.ensemble }} grew by over half in an hour"
          description: Every member holds them all in memory. write_per_namespace shows where the writes go.

      - alert: ZabraEphemeralsGrowing
        expr: >-
          max by (namespace, ensemble) (ephemerals_count{job="zabra"})
          > 1.5 * max by (namespace, ensemble) (ephemerals_count{job="zabra"} offset 1h)
          and max by (namespace, ensemble) (ephemerals_count{job="zabra"}) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ephemerals of {{ $labels.ensemble }} grew by over half in an hour"
          description: A client may leak locks or sessions. `dump` lists ephemerals by session.

      - alert: ZabraDiskFilling
        expr: zabra_disk_free_bytes{job="zabra"} / zabra_disk_size_bytes{job="zabra"} < 0.15
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.key }} disk of {{ $labels.instance }} of {{ $labels.ensemble }} is over 85% full"
          description: A member exits when its disk is full, and the others fill at the same pace. Grow the disks, and check that purging is on.

  - name: zabra-operator
    rules:
      # This also covers members that have no pod or address, and so are no targets.
      - alert: ZabraEnsembleNotReady
        expr: >-
          max by (namespace, ensemble) (
            label_replace(zabra_operator_ensemble_ready, "namespace", "$1", "ensemble_namespace", "(.*)")
          ) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.ensemble }} has not been Ready for half an hour"
          description: "`kubectl get zke --namespace {{ $labels.namespace }}` says what it waits for."
