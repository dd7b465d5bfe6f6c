# For `promtool test rules`. Series have a sample a minute, and each check lists all alerts that fire.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  # An election of one scrape, then no leader, then no member at all. The other ensemble is well.
  - name: ZabraNoLeader
    interval: 1m
    input_series:
      - {series: 'up{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 1x9 0x4 1x5}
      - {series: 'zabra_serving{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 1x9 stale _x4 1x5}
      - {series: 'zabra_leading{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 1 1 0 1 1 0x4 stale _x4 1x5}
      - {series: 'zabra_leading{job="zabra",namespace="other",ensemble="zk",instance="a"}', values: 1x20}
    promql_expr_test:
      - expr: &firing sum without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="ZabraNoLeader",namespace="n",ensemble="zk"}', value: 1}]
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="ZabraNoLeader",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 17m}

  # It runs without serving, and then does not answer.
  - name: ZabraMemberDown
    interval: 1m
    input_series:
      - {series: 'up{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 1x9 0x4 1x5}
      - {series: 'zabra_serving{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 1 0x8 stale _x4 1x5}
      - {series: 'zabra_leading{job="zabra",namespace="n",ensemble="zk",instance="b"}', values: 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 7m
        exp_samples: [{labels: '{alertname="ZabraMemberDown",namespace="n",ensemble="zk",job="zabra",instance="a"}', value: 1}]
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="ZabraMemberDown",namespace="n",ensemble="zk",job="zabra",instance="a"}', value: 1}]
      - {expr: *firing, eval_time: 17m}

  # Two elections, as in a rolling restart, and then one a minute.
  - name: ZabraElectionChurn
    interval: 1m
    input_series:
      - {series: 'looking_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 1x19 2 3x19 4+1x8 12x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - expr: *firing
        eval_time: 49m
        exp_samples: [{labels: '{alertname="ZabraElectionChurn",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 70m}

  # A burst, and then a lasting lag that outlives a change of leader.
  - name: ZabraMemberLagging
    interval: 1m
    input_series:
      - {series: 'zabra_learner_lag{job="zabra",namespace="n",ensemble="zk",instance="a",key="3"}', values: 0 50000 0 0 20000x2 stale}
      - {series: 'zabra_learner_lag{job="zabra",namespace="n",ensemble="zk",instance="b",key="3"}', values: _x7 20000x4 5x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m}
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ZabraMemberLagging",namespace="n",ensemble="zk",key="3"}', value: 1}]
      - {expr: *firing, eval_time: 13m}

  # Five new members take one each. Later the syncs have no such cause.
  - name: ZabraRepeatedSnapSyncs
    interval: 1m
    input_series:
      - {series: 'snap_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0x9 5x79 6+1x5 11x80}
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 9000000+60000x180}
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="b"}', values: _x10 0+60000x170}
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="c"}', values: _x10 0+60000x170}
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="d"}', values: _x10 0+60000x170}
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="e"}', values: _x10 0+60000x170}
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="f"}', values: _x10 0+60000x170}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m}
      - expr: *firing
        eval_time: 97m
        exp_samples: [{labels: '{alertname="ZabraRepeatedSnapSyncs",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 165m}

  - name: ZabraDigestMismatch
    interval: 1m
    input_series:
      - {series: 'digest_mismatches_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0x4 1x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m}
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="ZabraDigestMismatch",namespace="n",ensemble="zk",job="zabra",instance="a"}', value: 1}]
      - {expr: *firing, eval_time: 70m}

  # A member replays old expiries as it starts. Later clients lose their sessions.
  - name: ZabraSessionsExpiring
    interval: 1m
    input_series:
      - {series: 'uptime{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0+60000x60}
      - {series: 'stale_sessions_expired{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0 500x28 505+5x5 530x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 34m
        exp_samples: [{labels: '{alertname="ZabraSessionsExpiring",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 50m}

  # Of 100 requests a minute, the 50 writes take 30 ms, then 50, then 2. The reads take 1.
  - name: ZabraHighLatency
    interval: 1m
    input_series:
      - {series: 'readlatency_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0+50x35}
      - {series: 'readlatency_sum{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0+50x35}
      - {series: 'updatelatency_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0+50x35}
      - {series: 'updatelatency_sum{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 0+1500x10 17500+2500x9 40100+100x14}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - {expr: *firing, eval_time: 14m}
      - expr: *firing
        eval_time: 19m
        exp_samples: [{labels: '{alertname="ZabraHighLatency",namespace="n",ensemble="zk",job="zabra",instance="a"}', value: 1}]
      - {expr: *firing, eval_time: 25m}

  - name: ZabraRequestsQueueing
    interval: 1m
    input_series:
      - {series: 'outstanding_requests{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 20x9 21x9 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - {expr: *firing, eval_time: 13m}
      - expr: *firing
        eval_time: 17m
        exp_samples: [{labels: '{alertname="ZabraRequestsQueueing",namespace="n",ensemble="zk",job="zabra",instance="a"}', value: 1}]
      - {expr: *firing, eval_time: 21m}

  # Growth below the floor, then watches that move to another member, then growth.
  - name: ZabraWatchesGrowing
    interval: 1m
    input_series:
      - {series: 'watch_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 10x59 4000x99 0x79 8000x90}
      - {series: 'watch_count{job="zabra",namespace="n",ensemble="zk",instance="b"}', values: 10x59 4000x99 8000x170}
    promql_expr_test:
      - {expr: *firing, eval_time: 90m}
      - {expr: *firing, eval_time: 190m}
      - expr: *firing
        eval_time: 260m
        exp_samples: [{labels: '{alertname="ZabraWatchesGrowing",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 305m}

  # Growth below the floor, then by 40%, then by 60%.
  - name: ZabraZnodesGrowing
    interval: 1m
    input_series:
      - {series: 'znode_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 10x59 1000x69 1400x69 2240x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 70m}
      - {expr: *firing, eval_time: 140m}
      - expr: *firing
        eval_time: 210m
        exp_samples: [{labels: '{alertname="ZabraZnodesGrowing",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 265m}

  # Growth below the floor, then by 40%, then by 60%.
  - name: ZabraEphemeralsGrowing
    interval: 1m
    input_series:
      - {series: 'ephemerals_count{job="zabra",namespace="n",ensemble="zk",instance="a"}', values: 10x59 1000x69 1400x69 2240x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 80m}
      - {expr: *firing, eval_time: 150m}
      - expr: *firing
        eval_time: 220m
        exp_samples: [{labels: '{alertname="ZabraEphemeralsGrowing",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 265m}

  # Only the log's disk fills, and then it is grown.
  - name: ZabraDiskFilling
    interval: 1m
    input_series:
      - {series: 'zabra_disk_free_bytes{job="zabra",namespace="n",ensemble="zk",instance="a",key="log"}', values: 16x9 14x9 114x5}
      - {series: 'zabra_disk_size_bytes{job="zabra",namespace="n",ensemble="zk",instance="a",key="log"}', values: 100x19 200x5}
      - {series: 'zabra_disk_free_bytes{job="zabra",namespace="n",ensemble="zk",instance="a",key="snapshots"}', values: 90x25}
      - {series: 'zabra_disk_size_bytes{job="zabra",namespace="n",ensemble="zk",instance="a",key="snapshots"}', values: 100x25}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 17m
        exp_samples: [{labels: '{alertname="ZabraDiskFilling",namespace="n",ensemble="zk",job="zabra",instance="a",key="log"}', value: 1}]
      - {expr: *firing, eval_time: 21m}

  # The alert is in the ensemble's namespace, not the operator's.
  - name: ZabraEnsembleNotReady
    interval: 1m
    input_series:
      - {series: 'zabra_operator_ensemble_ready{namespace="zabra-system",ensemble_namespace="n",ensemble="zk"}', values: 1 0x39 1x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="ZabraEnsembleNotReady",namespace="n",ensemble="zk"}', value: 1}]
      - {expr: *firing, eval_time: 42m}
