# For members outside Kubernetes, here those of ../compose. The alerts and the dashboard need this
# job's name and the label `ensemble`.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: zabra
    static_configs:
      - targets: ["zk1:7000", "zk2:7000", "zk3:7000"]
        labels: {ensemble: zk}
