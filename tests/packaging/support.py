import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
OPERATOR_CHART = ROOT / "charts/zabra-operator"
ENSEMBLE_CHART = ROOT / "charts/zabra-ensemble"
MONITORING = ROOT / "deploy/monitoring"
COMPOSE = ROOT / "deploy/compose"


class Failed(Exception):
    """A command failed, and this is what it printed."""


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise Failed(done.stdout + done.stderr)
    return done.stdout


def load(path: Path) -> Any:
    return yaml.safe_load(path.read_text())


def objects(manifests: str, kind: str) -> list[Any]:
    return [each for each in yaml.safe_load_all(manifests) if each and each["kind"] == kind]


def render(chart: Path, *settings: str) -> str:
    return run("helm", "template", "zabra", chart, *(f"--set={each}" for each in settings), cwd=chart.parent)


def alerts() -> dict[str, list[Any]]:
    """The rules of each group."""
    return {group["name"]: group["rules"] for group in load(MONITORING / "alerts.yaml")["groups"]}


def await_that(what: str, holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.2)
