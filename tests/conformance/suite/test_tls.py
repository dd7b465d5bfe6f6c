"""The TLS client port, with the Java client and kazoo."""

import shutil
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from kazoo.client import KazooClient
from kazoo.exceptions import NoAuthError

from conftest import Lab
from console import zk_cli
from ensemble import HOST, Ensemble, eventually, free_port

PASSWORD = "changeit"


class Authority:
    """A CA with its files in one directory: `NAME.pem` holds a key and its certificate."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._request("ca", "/CN=ca")
        for name in ["server", "renewed", "ann", "bob"]:
            signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
            self._request(
                name, f"/O=Example/CN={name}", *signed, "-addext", f"subjectAltName=IP:{HOST},DNS:localhost"
            )
        self._request("stranger", "/O=Example/CN=ann")

    def _run(self, *command: str) -> None:
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True)

    def _request(self, name: str, subject: str, *options: str) -> None:
        key = ["-newkey", "rsa:2048", "-noenc", "-keyout", f"{name}.key"]
        self._run("openssl", "req", "-x509", *key, "-subj", subject, "-out", f"{name}.crt", *options)
        parts = [(self.directory / f"{name}.{part}").read_text() for part in ["key", "crt"]]
        (self.directory / f"{name}.pem").write_text("".join(parts))

    def file(self, name: str) -> str:
        return str(self.directory / name)

    def stores(self, kind: str) -> dict[str, object]:
        """The server's settings, with stores made as people make them."""
        if kind == "PEM":
            return {
                "ssl.keyStore.location": self.file("server.pem"),
                "ssl.trustStore.location": self.file("ca.crt"),
                "ssl.trustStore.type": "PEM",
            }
        keys, trusted = (f"{name}.{'jks' if kind == 'JKS' else 'p12'}" for name in ["keys", "trusted"])
        self._run(
            "openssl",
            "pkcs12",
            "-export",
            "-in",
            "server.pem",
            "-out",
            "export",
            "-passout",
            f"pass:{PASSWORD}",
        )
        store = ["-noprompt", "-storetype", kind, "-storepass", PASSWORD, "-keystore"]
        self._run(
            "keytool", "-importkeystore", "-srckeystore", "export", "-srcstorepass", PASSWORD, *store, keys
        )
        self._run("keytool", "-importcert", "-file", "ca.crt", *store, trusted)
        return {
            "ssl.keyStore.location": self.file(keys),
            "ssl.keyStore.password": PASSWORD,
            "ssl.trustStore.location": self.file(trusted),
            "ssl.trustStore.password": PASSWORD,
        }

    def kazoo(self, lab: Lab, port: int, user: str) -> KazooClient:
        files = {
            "ca": self.file("ca.crt"),
            "certfile": self.file(f"{user}.crt"),
            "keyfile": self.file(f"{user}.key"),
        }
        return lab.kazoo(f"{HOST}:{port}", use_ssl=True, **files)

    def srvr(self, port: int, user: str | None) -> tuple[str, str]:
        """The server's subject and its answer, which is empty if it refuses."""
        context = ssl.create_default_context(cafile=self.file("ca.crt"))
        if user:
            context.load_cert_chain(self.file(f"{user}.pem"))
        with context.wrap_socket(
            socket.create_connection((HOST, port), timeout=10), server_hostname=HOST
        ) as tls:
            subject = str((tls.getpeercert() or {})["subject"])
            try:
                tls.sendall(b"srvr")
                return subject, tls.makefile().read()
            except (ssl.SSLError, ConnectionError):
                return subject, ""


@pytest.fixture(scope="module")
def authority(tmp_path_factory: pytest.TempPathFactory) -> Authority:
    return Authority(tmp_path_factory.mktemp("authority"))


def start(lab: Lab, settings: dict[str, object]) -> tuple[Ensemble, int]:
    port = free_port()
    secure = {
        "secureClientPort": port,
        "secureClientPortAddress": HOST,
        "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
    }
    return lab.start(1, {**secure, **settings}), port


@pytest.mark.parametrize("kind", ["PEM", "PKCS12", "JKS"])
def test_a_certificate_is_an_identity(lab: Lab, authority: Authority, kind: str) -> None:
    _, port = start(lab, authority.stores(kind))
    flags = [
        "-Dzookeeper.client.secure=true",
        "-Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty",
        f"-Dzookeeper.ssl.keyStore.location={authority.file('ann.pem')}",
        f"-Dzookeeper.ssl.trustStore.location={authority.file('ca.crt')}",
        "-Dzookeeper.ssl.trustStore.type=PEM",
    ]
    with zk_cli(f"{HOST}:{port}", *flags) as shell:
        shell.expect("state:SyncConnected")
        shell.ask("whoami", "^x509: CN=ann,O=Example$")
        shell.ask("create /anns secret auth::cdrwa", "^Created /anns$")
    assert authority.kazoo(lab, port, "ann").get("/anns")[0] == b"secret"
    with pytest.raises(NoAuthError):
        authority.kazoo(lab, port, "bob").get("/anns")


@pytest.mark.parametrize(("client_auth", "admitted"), [("need", ["ann"]), ("want", ["ann", None])])
def test_client_auth_decides_who_connects(
    lab: Lab, authority: Authority, client_auth: str, admitted: list[str | None]
) -> None:
    _, port = start(lab, {**authority.stores("PEM"), "ssl.clientAuth": client_auth})
    assert [
        user for user in ["ann", None, "stranger"] if "Mode: " in authority.srvr(port, user)[1]
    ] == admitted


def test_a_unified_port_takes_both(lab: Lab, authority: Authority) -> None:
    ensemble, _ = start(lab, {**authority.stores("PEM"), "client.portUnification": "true"})
    authority.kazoo(lab, ensemble.members[0].port, "ann").create("/both", b"x")
    assert lab.kazoo(ensemble.addresses()).get("/both")[0] == b"x"


def test_a_renewed_certificate_is_used_without_a_restart(
    lab: Lab, authority: Authority, tmp_path: Path
) -> None:
    store = shutil.copy(authority.file("server.pem"), tmp_path / "store.pem")
    _, port = start(
        lab, {**authority.stores("PEM"), "ssl.keyStore.location": store, "client.certReload": "true"}
    )
    client = authority.kazoo(lab, port, "ann")
    states: list[str] = []
    client.add_listener(states.append)
    assert "server" in authority.srvr(port, "ann")[0]

    Path(shutil.copy(authority.file("renewed.pem"), tmp_path / "next")).replace(store)
    eventually("the renewed certificate", lambda: "renewed" in authority.srvr(port, "ann")[0])
    assert client.exists("/") and not states
