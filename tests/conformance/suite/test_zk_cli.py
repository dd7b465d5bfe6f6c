"""Every command of Apache's shell."""

import re

from conftest import Lab
from console import Console, zk_cli
from ensemble import SUPER_CREDENTIAL, Ensemble, eventually

CONNECTED = "state:SyncConnected type:None"
SETTINGS = {"extendedTypesEnabled": "true", "enforceQuota": "true", "reconfigEnabled": "true"}


def event(kind: str, path: str) -> str:
    return f"type:Node{kind} path:{path} "


def kill_leader(ensemble: Ensemble, shell: Console) -> None:
    """Returns once the shell is served again, whichever member it was on."""
    ensemble.kill_leader()
    eventually(
        "the shell",
        lambda: "Sync is OK" in shell.ask("sync /", "Sync is OK|Sync has failed.*|ConnectionLoss"),
    )


def test_the_commands_for_znodes(lab: Lab) -> None:
    ensemble = lab.start(3, SETTINGS)
    with zk_cli(ensemble.addresses()) as shell:
        shell.expect(CONNECTED)
        shell.ask("create /a one", "^Created /a$")
        shell.ask("create -e /a/owned", "^Created /a/owned$")
        shell.ask("create -s /a/n-", "^Created /a/n-0000000001$")
        shell.ask("create -e -s /a/n-", "^Created /a/n-0000000002$")
        shell.ask("create -c /a/container", "^Created /a/container$")
        shell.ask("create -t 600000 /a/ttl", "^Created /a/ttl$")
        shell.ask("set -s -v 0 /a two", "^dataVersion = 1$", "^numChildren = 5$")

        kill_leader(ensemble, shell)
        shell.ask("get -s /a", "^two$", "^cversion = 5$", "^numChildren = 5$")
        shell.ask("stat /a/owned", "^ephemeralOwner = 0x[1-9a-f]", "^numChildren = 0$")
        shell.ask("ls /a", re.escape("[container, n-0000000001, n-0000000002, owned, ttl]"))
        shell.ask("ls -R /a", "^/a/container$", "^/a/ttl$")
        shell.ask("getEphemerals /a/o", re.escape("[/a/owned]"))
        shell.ask("getAllChildrenNumber /a", "^5$")
        shell.ask("create /a", "Node already exists: /a")
        shell.ask("create /a/owned/child", "Ephemerals cannot have children")
        shell.ask("set -v 0 /a three", "version No is not valid")
        shell.ask("delete /a", "Node not empty: /a")
        shell.send("delete -v 0 /a/ttl")
        shell.ask("get /a/ttl", "Node does not exist: /a/ttl")
        shell.ask("close", "state:Closed")
        shell.ask(f"connect {ensemble.addresses()}", CONNECTED)
        shell.ask("ls /a", re.escape("[container, n-0000000001]"))
        shell.send("deleteall /a")
        shell.ask("ls /", re.escape("[zookeeper]"))


def test_the_commands_for_watches(lab: Lab) -> None:
    ensemble = lab.start(3)
    with zk_cli(ensemble.addresses()) as shell:
        shell.expect(CONNECTED)
        for path in ["/data", "/children", "/persistent", "/recursive"]:
            shell.ask(f"create {path} x", f"^Created {path}$")
        shell.send("addWatch -m PERSISTENT /persistent")
        shell.send("addWatch -m PERSISTENT_RECURSIVE /recursive")
        shell.ask("get -w /data", "^x$")
        shell.ask("ls -w /children", re.escape("[]"))
        shell.ask("stat -w /absent", "Node does not exist: /absent")

        kill_leader(ensemble, shell)
        shell.ask("set /data y", event("DataChanged", "/data"))
        shell.ask("create /children/a", event("ChildrenChanged", "/children"))
        shell.ask("create /absent", event("Created", "/absent"))
        shell.ask("create /persistent/a", event("ChildrenChanged", "/persistent"))
        shell.ask("create /recursive/a", event("Created", "/recursive/a"))
        shell.ask("removewatches /recursive -a", "type:PersistentWatchRemoved")
        shell.send("set /data z")
        shell.send("delete /recursive/a")
        heard = shell.ask("set /persistent y", event("DataChanged", "/persistent"))
        assert heard.count("type:Node") == 1


def test_the_commands_for_acls_and_quotas(lab: Lab) -> None:
    ensemble = lab.start(3, SETTINGS)
    with zk_cli(ensemble.addresses()) as shell:
        shell.expect(CONNECTED)
        shell.send("addauth digest ann:secret")
        shell.ask("create /mine x auth::cdrwa", "^Created /mine$")
        shell.ask("create /limited", "^Created /limited$")
        shell.send("setquota -N 2 /limited")
        shell.ask("create /limited/a 123", "^Created /limited/a$")

        kill_leader(ensemble, shell)
        shell.ask("whoami", "^digest: ann$", "^ip: 127.0.0.1$")
        shell.ask("getAcl /mine", "^'digest,'ann:.{28}$", "^: cdrwa$")
        shell.send("setAcl /mine ip:10.0.0.0/8:r")
        shell.ask("get /mine", "Insufficient permission : /mine")
        shell.ask("listquota /limited", "countHardLimit=2", "count=2,bytes=3")
        shell.ask("create /limited/b", "Quota has exceeded")
        shell.send("delquota /limited")
        shell.ask("create /limited/b", "^Created /limited/b$")


def test_reconfig_removes_a_dead_leader(lab: Lab) -> None:
    ensemble = lab.start(3, SETTINGS)
    leader, *others = ensemble.leader_first()
    with zk_cli(ensemble.addresses()) as shell:
        shell.expect(CONNECTED)
        shell.ask("config", *(re.escape(member.line) for member in ensemble.members), "^version=")

        kill_leader(ensemble, shell)
        shell.ask(f"reconfig -remove {leader.myid}", "Insufficient permission")
        shell.send(f"addauth digest {SUPER_CREDENTIAL}")
        shell.ask(f"reconfig -v 5 -remove {leader.myid}", "version No is not valid")
        shell.ask(f"reconfig -remove {leader.myid},{others[0].myid}", "Arguments are not valid")
        config = shell.ask(
            f"reconfig -remove {leader.myid}", "Committed new configuration", "^version=[1-9a-f]"
        )
        assert re.findall("^server.*", config, re.MULTILINE) == sorted(member.line for member in others)
        shell.ask("create /after", "^Created /after$")
