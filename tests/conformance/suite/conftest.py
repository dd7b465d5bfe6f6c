from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest
from kazoo.client import KazooClient

from ensemble import PATIENCE, Ensemble


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--server", type=Path, help="the program that is run as `SERVER serve ZOO_CFG`")
    parser.addoption("--differential", type=Path, help="the zabra-differential binary")
    parser.addoption("--operations", default="50000", help="the length of the differential test")
    parser.addoption("--seed", default="1", help="the seed of the differential test")


class Lab:
    """Starts a test's ensembles and kazoo clients, and ends them after it."""

    def __init__(self, server: Path, directory: Path) -> None:
        self.server = server
        self.directory = directory
        self.ensembles: list[Ensemble] = []
        self.clients: list[KazooClient] = []

    def start(
        self,
        size: int,
        settings: Mapping[str, object] = {},
        flags: Sequence[str] = (),
        server: Path | None = None,
    ) -> Ensemble:
        ensemble = Ensemble(self.directory / f"ensemble-{len(self.ensembles)}", size)
        self.ensembles.append(ensemble)
        ensemble.start(server or self.server, settings, flags)
        return ensemble

    def kazoo(self, addresses: str, **options: Any) -> KazooClient:
        client = KazooClient(addresses, **options)
        self.clients.append(client)
        client.start(PATIENCE)
        return client

    def close(self) -> None:
        for client in self.clients:
            client.stop()
            client.close()
        for ensemble in self.ensembles:
            for member in ensemble.living():
                # pytest shows this only if the test has failed.
                print(f"--- member {member.myid}\n{member.log()[-4000:]}")
            ensemble.stop()


@pytest.fixture
def lab(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Lab]:
    lab = Lab(request.config.getoption("--server"), tmp_path)
    yield lab
    lab.close()
