"""Debian's build of the C client, through its shell."""

import re

from conftest import Lab
from console import Console

SHELL = "/usr/lib/zookeeper/bin/cli_mt"
CONNECTED = "SESSION_EVENT state = CONNECTED_STATE"


def test_a_session_with_its_ephemeral_and_watch_outlives_the_leader(lab: Lab) -> None:
    ensemble = lab.start(3, {"extendedTypesEnabled": "true"})
    # The shell tries the addresses in order, so it starts on the leader.
    with Console(["stdbuf", "-oL", SHELL, "-h", ensemble.addresses()]) as shell:
        [session] = re.findall(
            "new session id: 0x([0-9a-f]+)", shell.expect(CONNECTED, "new session id: .*\n")
        )
        shell.ask("create /c", "name = /c$")
        shell.ask("create +es /c/owned-", "name = /c/owned-0000000000$")
        shell.ask("create2 +c /c/container", "name = /c/container$", "version=0")
        shell.ask("create2 +t=60000 /c/ttl", "name = /c/ttl$", "ephemeralOwner = 0$")
        shell.ask("set /c before", "version=1")
        shell.ask("get /c", "^before$")  # It also sets a watch.

        ensemble.kill_leader()
        shell.expect(CONNECTED)
        shell.ask("myid", f"session Id = {session}$")
        shell.ask("get /c/owned-0000000000", f"ephemeralOwner = {session}$")
        other = lab.kazoo(ensemble.addresses())
        other.set("/c", b"after")
        shell.expect("CHANGED_EVENT state = CONNECTED_STATE for path /c$")
        shell.ask("get /c", "^after$", "version=2")
        shell.ask("adelete /c/ttl", "/c/ttl: rc = 0")
        shell.ask("sync /c", "name = /c$")
        assert "ttl" not in shell.ask("ls2 /c", "\towned-0000000000$", "\tcontainer$", "ephemeralOwner")
        shell.ask("get /missing", "rc = -101")
        shell.ask("config", re.escape(ensemble.members[0].line))
        shell.ask("quit", "Quitting")
        assert shell.process.wait() == 0
    other.sync("/c")
    assert other.get_children("/c") == ["container"]
