"""Real server processes on loopback, started from ordinary zoo.cfg files."""

import itertools
import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

HOST = "127.0.0.1"
APACHE = Path(__file__).resolve().parents[2] / "tools" / "apache-zookeeper"
PATIENCE = 30
SUPER_CREDENTIAL = "super:test"
SUPER_DIGEST = "super:D/InIHSb7yEEbrWz8b9l71RjZJU="
QUICK_JVM = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]

# Above the ports of kazoo's suite, and below those that the kernel gives to outgoing connections.
_ports = itertools.count(24000)


def free_port() -> int:
    while True:
        port = next(_ports)
        with suppress(OSError), socket.create_server((HOST, port)):
            return port


def eventually(what: str, probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class Member:
    def __init__(self, directory: Path, myid: int) -> None:
        self.directory = directory
        self.myid = myid
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"
        self.line = f"server.{myid}={HOST}:{free_port()}:{free_port()}:participant;{self.address}"
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, server: Path, config: Sequence[str], flags: Sequence[str]) -> None:
        self.directory.mkdir(parents=True)
        (self.directory / "myid").write_text(f"{self.myid}\n")
        zoo_cfg = self.directory / "zoo.cfg"
        zoo_cfg.write_text("\n".join([f"dataDir={self.directory}", *config]))
        environment = {**os.environ, "JVMFLAGS": " ".join([*QUICK_JVM, *flags])}
        with (self.directory / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [server, "serve", zoo_cfg], env=environment, stdout=log, stderr=log
            )

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def mode(self) -> str | None:
        """What `srvr` calls the member, if it serves."""
        assert self.process and self.process.poll() is None, f"member {self.myid} has ended:\n{self.log()}"
        with suppress(OSError), socket.create_connection((HOST, self.port), timeout=2) as connection:
            connection.sendall(b"srvr")
            lines = connection.makefile().read().splitlines()
            return next((line.removeprefix("Mode: ") for line in lines if line.startswith("Mode: ")), None)
        return None


class Ensemble:
    """One member stands alone."""

    def __init__(self, directory: Path, size: int) -> None:
        self.members = [Member(directory / str(myid), myid) for myid in range(1, size + 1)]

    def start(self, server: Path, settings: Mapping[str, object], flags: Sequence[str]) -> None:
        defaults = {
            "tickTime": 2000,
            "initLimit": 10,
            "syncLimit": 5,
            "admin.enableServer": "false",
            "DigestAuthenticationProvider.superDigest": SUPER_DIGEST,
        }
        config = [f"{key}={value}" for key, value in {**defaults, **settings}.items()]
        if len(self.members) == 1:
            config += [f"clientPort={self.members[0].port}", f"clientPortAddress={HOST}"]
        else:
            config += [member.line for member in self.members]
        for member in self.members:
            member.start(server, config, flags)
        self.await_service()

    def living(self) -> list[Member]:
        return [member for member in self.members if member.process]

    def await_service(self) -> None:
        def serves() -> bool:
            modes = [member.mode() for member in self.living()]
            return None not in modes and ("leader" in modes or modes == ["standalone"])

        eventually("the ensemble to serve", serves)

    def leader_first(self) -> list[Member]:
        return sorted(self.living(), key=lambda member: member.mode() != "leader")

    def addresses(self) -> str:
        """A connect string that starts with the leader."""
        return ",".join(member.address for member in self.leader_first())

    def kill_leader(self) -> None:
        """Returns once the others serve under a new leader."""
        eventually("a leader", lambda: next((m for m in self.living() if m.mode() == "leader"), None)).kill()
        self.await_service()

    def stop(self) -> None:
        for member in self.living():
            member.kill()
