import json
from pathlib import Path
from typing import Any

import pytest

from generated import FILES, UPDATE
from support import ENSEMBLE_CHART, OPERATOR_CHART, ROOT, Failed, alerts, load, objects, render, run

CHARTS = [OPERATOR_CHART, ENSEMBLE_CHART]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_generated_file_is_current(path: Path) -> None:
    assert path.read_text() == FILES[path](), f"{path.relative_to(ROOT)} is stale; run: {UPDATE}"


def undescribed(values: dict[str, Any], schema: Any) -> list[str]:
    missing = []
    for key, value in values.items():
        field = schema["properties"].get(key)
        if field is None:
            missing.append(key)
        elif isinstance(value, dict) and "properties" in field:
            missing += [f"{key}.{inner}" for inner in undescribed(value, field)]
    return missing


@pytest.mark.parametrize("chart", CHARTS, ids=lambda chart: chart.name)
def test_the_schema_describes_every_value(chart: Path) -> None:
    schema = json.loads((chart / "values.schema.json").read_text())
    assert undescribed(load(chart / "values.yaml"), schema) == [], "add these to values.schema.json"
    run("helm", "lint", "--strict", chart)


@pytest.mark.parametrize(
    ("chart", "setting", "named"),
    [
        (OPERATOR_CHART, "replica=2", "'replica' not allowed"),
        (OPERATOR_CHART, "replicas=-1", "/replicas"),
        (OPERATOR_CHART, "logLevel=loud", "/logLevel.*'debug'"),
        (OPERATOR_CHART, "image.repository=zabra:1", "/image/repository"),
        (OPERATOR_CHART, "image.pullPolicy=always", "/image/pullPolicy.*'Always'"),
        (OPERATOR_CHART, "imagePullSecrets={registry}", "/imagePullSecrets/0.*want object"),
        (OPERATOR_CHART, "watchNamespaces=a", "/watchNamespaces.*want array"),
        (OPERATOR_CHART, "watchNamespaces={a b}", "/watchNamespaces/0"),
        (OPERATOR_CHART, "podMonitor.interval=30", "/podMonitor/interval"),
        (OPERATOR_CHART, "prometheusRule.enabled=true,prometheusRule.without={Typo}", "no alert Typo"),
        (ENSEMBLE_CHART, "voters.replicas=3", "'voters' not allowed"),
        (ENSEMBLE_CHART, "spec.voters.replica=3", "'replica' not allowed"),
        (ENSEMBLE_CHART, "spec.voters.storage.log.size=big", "/spec/voters/storage/log/size"),
        (ENSEMBLE_CHART, "spec.config.tickTime=2000", "/spec/config/tickTime.*want string"),
        (ENSEMBLE_CHART, "spec.observers[0].replicas=1", "missing property 'name'"),
    ],
)
def test_a_bad_value_is_named(chart: Path, setting: str, named: str) -> None:
    with pytest.raises(Failed, match=named):
        render(chart, setting)


def test_the_ensemble_chart_passes_on_the_spec_of_every_example() -> None:
    examples = "\n---\n".join(path.read_text() for path in (ROOT / "deploy/examples").iterdir())
    specs = [ensemble["spec"] for ensemble in objects(examples, "ZookeeperEnsemble")]
    assert specs
    for spec in specs:
        manifests = run("helm", "template", "zk", ENSEMBLE_CHART, f"--set-json=spec={json.dumps(spec)}")
        assert [each["spec"] for each in objects(manifests, "ZookeeperEnsemble")] == [spec]


def test_monitoring_is_off_unless_asked_for() -> None:
    assert "monitoring.coreos.com" not in render(OPERATOR_CHART)


def test_the_prometheus_rule_has_the_alerts_that_are_not_left_out() -> None:
    manifests = render(OPERATOR_CHART, "prometheusRule.enabled=true", "prometheusRule.without={ZabraMemberDown}")
    [rule] = objects(manifests, "PrometheusRule")
    wanted = {name: [it for it in rules if it["alert"] != "ZabraMemberDown"] for name, rules in alerts().items()}
    assert {group["name"]: group["rules"] for group in rule["spec"]["groups"]} == wanted != alerts()


def test_the_pod_monitors_find_the_operator_and_the_watched_namespaces() -> None:
    manifests = render(OPERATOR_CHART, "podMonitor.enabled=true", "watchNamespaces={a,b}")
    members, operator = (each["spec"] for each in objects(manifests, "PodMonitor"))
    assert members["namespaceSelector"] == {"matchNames": ["a", "b"]}
    [deployment] = objects(manifests, "Deployment")
    pod = deployment["spec"]["template"]
    assert operator["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert operator["podMetricsEndpoints"][0]["port"] in [it["name"] for it in pod["spec"]["containers"][0]["ports"]]


def test_a_release_works_outside_the_checkout(tmp_path: Path) -> None:
    run(ROOT / "deploy/build-release", "localhost:5000/team/zabra", "dist", cwd=tmp_path)
    ensemble, operator = sorted(tmp_path.glob("dist/*.tgz"))
    assert render(ensemble) == render(ENSEMBLE_CHART)
    options = ["podMonitor.enabled=true", "prometheusRule.enabled=true"]
    assert render(operator, *options) == render(OPERATOR_CHART, *options, "image.repository=localhost:5000/team/zabra")
    plain = (tmp_path / "dist/zabra-operator.yaml").read_text()
    assert objects(plain, "Namespace") and objects(plain, "CustomResourceDefinition")
    assert "--image=localhost:5000/team/zabra:" in plain
