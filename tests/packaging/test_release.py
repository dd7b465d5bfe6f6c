import json
import re
import tarfile
import tomllib
from pathlib import Path, PurePosixPath

from support import COMPOSE, ENSEMBLE_CHART, OPERATOR_CHART, ROOT, load, run

VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
WORKFLOWS = ROOT / ".github/workflows"


def test_everything_has_the_version_of_the_crates() -> None:
    operator, ensemble = (load(chart / "Chart.yaml") for chart in (OPERATOR_CHART, ENSEMBLE_CHART))
    assert {operator["version"], operator["appVersion"], ensemble["version"]} == {VERSION}
    assert run("docker-compose", "config", "--images", cwd=COMPOSE).split() == [f"zabra:{VERSION}"] * 3


def test_the_workflows_pass_actionlint() -> None:
    run("actionlint", *WORKFLOWS.iterdir())


def test_the_workflow_runs_every_stage_that_a_hosted_runner_can() -> None:
    [stages] = re.findall(r"\|\| set -- (.*)", (ROOT / ".ci/run").read_text())
    command = load(WORKFLOWS / "ci.yaml")["jobs"]["hosted"]["steps"][-1]["run"]
    assert set(command.split()) == {".ci/run", *stages.split()} - {"e2e"}, "name the same stages in ci.yaml"


def published() -> set[str]:
    packages = json.loads(run("cargo", "metadata", "--offline", "--no-deps", "--format-version=1"))["packages"]
    return {package["name"] for package in packages if package["publish"] is None}


def test_no_test_crate_is_published() -> None:
    manifests = [*ROOT.glob("tests/*/Cargo.toml"), ROOT / "server/sim/Cargo.toml"]
    assert published() & {tomllib.loads(path.read_text())["package"]["name"] for path in manifests} == set()


def outside_paths(file: PurePosixPath, source: str) -> list[str]:
    """Paths that climb out of the crate, from an included file's place or from the crate's root."""
    included = re.findall(r'(?:include(?:_str|_bytes)?!\(|#\[path =)\s*"([^"]*)"', source)
    from_root = re.findall(r'CARGO_MANIFEST_DIR"\)[^;"]*"/?(\.\.[^"]*)"', source)
    if file.name == "build.rs":
        from_root += re.findall(r'"(\.\./[^"]*)"', source)
    return [path for path in included if path.count("../") >= len(file.parts)] + from_root


def test_the_packaged_crates_read_only_their_own_files(tmp_path: Path) -> None:
    crates = [f"--package={name}" for name in published()]
    run("cargo", "package", *crates, "--no-verify", "--offline", "--allow-dirty", "--target-dir", tmp_path)
    escapes = {}
    for name in published():
        with tarfile.open(tmp_path / f"package/{name}-{VERSION}.crate") as crate:
            crate.extractall(tmp_path, filter="data")
        top = tmp_path / f"{name}-{VERSION}"
        for file in top.rglob("*.rs"):
            if paths := outside_paths(PurePosixPath(file.relative_to(top)), file.read_text()):
                escapes[str(file.relative_to(tmp_path))] = paths
    assert escapes == {}, "move these files into their crate, or `exclude` their readers in Cargo.toml"
