"""The three members of the compose file, as processes."""

import json
import os
import shutil
import subprocess
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pytest

from support import COMPOSE, await_that, run

Members = dict[str, subprocess.Popen[bytes]]


def answers(url: str) -> bool:
    try:
        urllib.request.urlopen(url, timeout=5).close()
    except OSError:
        return False
    return True


@pytest.fixture(scope="module")
def members(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Members]:
    services = json.loads(run("docker-compose", "config", "--format=json", cwd=COMPOSE))["services"]
    members: Members = {}
    try:
        for host, service in services.items():
            members[host] = start(host, service["command"], service["volumes"], tmp_path_factory.mktemp(host))
        for host in members:
            await_that(f"{host} is ready", lambda: answers(f"http://{host}:7000/readyz"))
        yield members
    finally:
        for member in members.values():
            member.kill()
            member.wait()


def start(host: str, command: list[str], mounts: list[dict[str, str]], root: Path) -> subprocess.Popen[bytes]:
    """`root` stands in for the container's file system, and an address of its own for its network."""
    for mount in sorted(mounts, key=lambda mount: mount["target"]):
        target = root / mount["target"].lstrip("/")
        if mount["type"] == "volume":
            target.mkdir()
        else:
            shutil.copy(mount["source"], target)
    verb, path = command
    config = root / path.lstrip("/")
    settings = config.read_text().replace("Dir=/", f"Dir={root}/")
    config.write_text(f"{settings}clientPortAddress={host}\nmetricsProvider.httpHost={host}\n")
    return subprocess.Popen([os.environ["ZABRA"], verb, config])
