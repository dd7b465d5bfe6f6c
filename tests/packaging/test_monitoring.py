import json
import math
import re
import subprocess
import urllib.parse
import urllib.request
from collections.abc import Iterator
from typing import Any

import pytest
import yaml
from kazoo.client import KazooClient  # type: ignore[import-untyped]

from conftest import Members, answers
from support import MONITORING, OPERATOR_CHART, ROOT, alerts, await_that, load, objects, render, run

PROMETHEUS = "127.0.0.1:9090"
RULE_TESTS = ROOT / "tests/packaging/alerts.test.yaml"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())

# The namespace and ensemble under which Prometheus sees the members: by the example, and by the PodMonitor.
VIEWS = [("", "zk"), ("apps", "managed")]


def test_every_alert_fires_and_clears() -> None:
    run("promtool", "check", "config", MONITORING / "prometheus.yaml")
    run("promtool", "test", "rules", RULE_TESTS)
    cases = {case["name"]: case["promql_expr_test"] for case in load(RULE_TESTS)["tests"]}
    for name in (rule["alert"] for rules in alerts().values() for rule in rules):
        firing = [f'"{name}"' in str(check.get("exp_samples")) for check in cases[name]]
        assert any(firing) and not firing[0] and not firing[-1], name


def test_the_manual_lists_every_alert() -> None:
    listed = re.findall(r"^\| `(Zabra\w+)`", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE)
    assert listed == [rule["alert"] for rules in alerts().values() for rule in rules]


def pod_monitor_job(members: Members) -> Any:
    """The PodMonitor's relabelings, on targets with the labels that Kubernetes discovery gives a pod."""
    monitor = objects(render(OPERATOR_CHART, "podMonitor.enabled=true"), "PodMonitor")[0]
    renamed = {"sourceLabels": "source_labels", "targetLabel": "target_label"}
    relabelings = monitor["spec"]["podMetricsEndpoints"][0]["relabelings"]
    namespace, ensemble = VIEWS[1]
    shared = {"__meta_kubernetes_namespace": namespace, "__meta_kubernetes_pod_label_zabra_dev_ensemble": ensemble}
    return {
        "job_name": "podMonitor",
        "static_configs": [
            {"targets": [f"{host}:7000"], "labels": {**shared, "__meta_kubernetes_pod_name": host}} for host in members
        ],
        "relabel_configs": [{renamed.get(key, key): value for key, value in each.items()} for each in relabelings],
    }


def query(expression: str) -> list[dict[str, str]]:
    """The labels of each result that is a number."""
    form = urllib.parse.urlencode({"query": expression}).encode()
    with urllib.request.urlopen(f"http://{PROMETHEUS}/api/v1/query", form, timeout=30) as response:
        results = json.load(response)["data"]["result"]
    return [result["metric"] for result in results if math.isfinite(float(result["value"][1]))]


@pytest.fixture(scope="module")
def prometheus(members: Members, tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """It has scraped the members several times under load."""
    config, home = load(MONITORING / "prometheus.yaml"), tmp_path_factory.mktemp("prometheus")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(MONITORING / name) for name in config["rule_files"]]
    config["scrape_configs"].append(pod_monitor_job(members))
    (home / "prometheus.yaml").write_text(yaml.safe_dump(config))
    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data", f"--web.listen-address={PROMETHEUS}"]
    client = KazooClient("zk1:2181")

    def load_is_seen() -> bool:
        client.get(client.create("/app/item-", b"x", sequence=True, makepath=True))
        seen = 'changes(updatelatency_count[1m]) > 3 and on () count(count_over_time(uptime[1m]) > 3) == 6'
        return len(query(seen)) == len(VIEWS)

    with subprocess.Popen(["prometheus", "--log.level=warn", *flags], cwd=home) as server:
        try:
            client.start()
            await_that("Prometheus is ready", lambda: answers(f"http://{PROMETHEUS}/-/ready"))
            await_that("Prometheus has seen the load", load_is_seen)
            client.stop()
            yield
        finally:
            server.kill()


@pytest.mark.usefixtures("prometheus")
@pytest.mark.parametrize(("namespace", "ensemble"), VIEWS)
def test_every_query_of_the_dashboard_finds_data(namespace: str, ensemble: str) -> None:
    def filled(expression: str) -> str:
        variables = {"namespace": namespace or ".*", "ensemble": ensemble, "__rate_interval": "1m"}
        return re.sub(r"\$(\w+)", lambda name: variables[name[1]], expression)

    for target in (target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])):
        results, legend = query(filled(target["expr"])), re.findall(r"{{(\w+)}}", target["legendFormat"])
        assert results and all(labels.keys() >= set(legend) for labels in results), target["expr"]
    for variable in DASHBOARD["templating"]["list"][1:]:
        [(selector, label)] = re.findall(r"^label_values\((.*), (\w+)\)$", variable["query"])
        offered = {labels.get(label, "") for labels in query(filled(selector))}
        assert {"namespace": namespace, "ensemble": ensemble}[variable["name"]] in offered


@pytest.mark.usefixtures("prometheus")
@pytest.mark.parametrize("rule", alerts()["zabra"], ids=lambda rule: rule["alert"])
def test_an_alert_finds_data_and_its_labels(rule: Any) -> None:
    # `bool` turns each threshold into a result, and there is no hour of history.
    relaxed = re.sub(r"(>|<|==)(?! bool)", r"\1 bool", rule["expr"]).replace("offset 1h", "offset 1s")
    results, named = query(relaxed), set(re.findall(r"\$labels\.(\w+)", str(rule["annotations"])))
    assert all(labels.keys() >= named for labels in results)
    for found in [results, *map(query, re.findall(r"\w+{[^}]*}", rule["expr"]))]:
        assert {(labels.get("namespace", ""), labels["ensemble"]) for labels in found} == set(VIEWS)


@pytest.mark.usefixtures("prometheus")
def test_losing_the_quorum_raises_an_alert(members: Members) -> None:
    """It comes last, as it ends the ensemble."""
    raised = 'ALERTS{alertname="ZabraNoLeader"}'
    await_that("the alert is quiet", lambda: not query(raised))
    members["zk2"].kill()
    members["zk3"].kill()
    await_that("the alert is raised", lambda: len(query(raised)) == len(VIEWS))
