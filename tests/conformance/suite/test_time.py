"""What the server does by itself as time passes, which the differential test has to leave out."""

from conftest import Lab
from console import zk_cli
from ensemble import eventually


def test_a_new_leader_reaps_containers_and_ttl_znodes_and_expires_sessions(lab: Lab) -> None:
    settings = {"extendedTypesEnabled": "true", "maxSessionTimeout": 6000}
    ensemble = lab.start(3, settings, ["-Dznode.container.checkIntervalMs=100"])
    with zk_cli(ensemble.addresses()) as shell:
        for options, path in [
            ("-c", "/container"),
            ("-e", "/container/owned"),
            ("-c", "/unused-container"),
            ("-t 3000", "/ttl"),
            ("-e", "/ttl/owned"),
            ("-t 600000", "/long-ttl"),
        ]:
            shell.ask(f"create {options} {path}", f"^Created {path}$")
        ensemble.kill_leader()
        client = lab.kazoo(ensemble.addresses())
        assert client.exists("/container/owned") and client.exists("/ttl/owned")

    # The shell was killed, so its session has to expire.
    eventually("the reaping", lambda: not {"container", "ttl"} & set(client.get_children("/")))
    assert sorted(client.get_children("/")) == ["long-ttl", "unused-container", "zookeeper"]
