"""SASL with the Java client and kazoo. The Kerberos realm is the one that `run` starts."""

import os
import subprocess
from pathlib import Path

import pytest
from kazoo.exceptions import NoAuthError

from conftest import Lab
from console import Console, zk_cli
from ensemble import HOST, Ensemble

DIGEST = "org.apache.zookeeper.server.auth.DigestLoginModule"
KERBEROS = "com.sun.security.auth.module.Krb5LoginModule"
SERVICE = f"zookeeper/{HOST}@ZABRA.TEST"
KAZOO_DIGEST = {"mechanism": "DIGEST-MD5", "username": "ann", "password": "secret"}


def login(lab: Lab, section: str, module: str, **options: object) -> list[str]:
    """The JVM flags that name a JAAS file with this one section."""
    jaas = lab.directory / f"{section}.conf"
    pairs = " ".join(f'{key}="{value}"' for key, value in options.items())
    jaas.write_text(f"{section} {{\n  {module} required {pairs};\n}};\n")
    return [
        f"-Djava.security.auth.login.config={jaas}",
        f"-Djava.security.krb5.conf={os.environ['KRB5_CONFIG']}",
        "-Dzookeeper.fips-mode=false",
    ]


def start(lab: Lab, size: int, flags: list[str], settings: dict[str, str] = {}) -> Ensemble:
    provider = {"authProvider.1": "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"}
    return lab.start(size, {**provider, **settings}, flags)


def check_ownership(
    lab: Lab, ensemble: Ensemble, shell: Console, name: str, kazoo_login: dict[str, str]
) -> None:
    """What the Java client protects, kazoo reads under the same name and not without it."""
    shell.expect("state:SaslAuthenticated")
    shell.ask("whoami", f"^sasl: {name}$")
    shell.ask("create /anns secret auth::cdrwa", "^Created /anns$")

    ensemble.kill_leader()
    assert lab.kazoo(ensemble.addresses(), sasl_options=kazoo_login).get("/anns")[0] == b"secret"
    with pytest.raises(NoAuthError):
        lab.kazoo(ensemble.addresses()).get("/anns")


def test_digest_md5(lab: Lab) -> None:
    ensemble = start(lab, 3, login(lab, "Server", DIGEST, user_ann="secret"))
    with zk_cli(
        ensemble.addresses(), *login(lab, "Client", DIGEST, username="ann", password="secret")
    ) as shell:
        check_ownership(lab, ensemble, shell, "ann", KAZOO_DIGEST)


def test_a_wrong_password_is_refused(lab: Lab) -> None:
    ensemble = start(lab, 1, login(lab, "Server", DIGEST, user_ann="secret"))
    with zk_cli(
        ensemble.addresses(), *login(lab, "Client", DIGEST, username="ann", password="wrong")
    ) as shell:
        assert "SaslAuthenticated" not in shell.expect("state:AuthFailed")


def test_sasl_can_be_required(lab: Lab) -> None:
    flags = login(lab, "Server", DIGEST, user_ann="secret")
    ensemble = start(lab, 1, flags, {"sessionRequireClientSASLAuth": "true"})
    with zk_cli(ensemble.addresses()) as shell:
        shell.ask("create /anonymous", "Session closed because client failed to authenticate")
    assert lab.kazoo(ensemble.addresses(), sasl_options=KAZOO_DIGEST).get_children("/") == ["zookeeper"]


@pytest.fixture(scope="module")
def service_keytab(tmp_path_factory: pytest.TempPathFactory) -> Path:
    keytab = tmp_path_factory.mktemp("kerberos") / "zookeeper.keytab"
    subprocess.run(["kadmin.local", "addprinc", "-randkey", SERVICE], check=True)
    subprocess.run(["kadmin.local", "ktadd", "-k", keytab, SERVICE], check=True)
    return keytab


@pytest.mark.parametrize(("remove_realm", "name"), [("false", "ann@ZABRA.TEST"), ("true", "ann")])
def test_kerberos(lab: Lab, service_keytab: Path, remove_realm: str, name: str) -> None:
    keytab = {"useKeyTab": "true", "storeKey": "true"}
    server = login(lab, "Server", KERBEROS, keyTab=service_keytab, principal=SERVICE, **keytab)
    client = login(
        lab, "Client", KERBEROS, keyTab=f"{os.environ['KDC_DIR']}/client.keytab", principal="ann", **keytab
    )
    ensemble = start(lab, 3, server, {"kerberos.removeRealmFromPrincipal": remove_realm})
    with zk_cli(ensemble.addresses(), *client, f"-Dzookeeper.server.principal={SERVICE}") as shell:
        check_ownership(lab, ensemble, shell, name, {"mechanism": "GSSAPI", "service": "zookeeper"})
