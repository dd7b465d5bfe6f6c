"""Runs the examples of docs/clients.md."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from kazoo.client import KazooClient  # type: ignore[import-untyped]

from conftest import Members
from support import ROOT, await_that

Page = dict[str, Any]


@pytest.fixture(scope="module")
def page(members: Members) -> Iterator[Page]:
    """What the examples define."""
    names: Page = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL):
        exec(example, names)
    yield names
    names["zk"].stop()


@pytest.fixture
def other() -> Iterator[Any]:
    client = KazooClient("zk2:2181")
    client.start()
    yield client
    client.stop()


def lose_session(client: Any) -> None:
    """Takes the session over and closes it, which its client sees as an expiry."""
    session = client.client_id

    def is_lost() -> bool:
        if client.client_id == session:
            thief = KazooClient("zk1:2181", client_id=session)
            thief.start()
            thief.stop()
        return client.client_id not in (None, session)

    await_that("the client has a new session", is_lost)


def await_owner(client: Any, path: str) -> None:
    def owns() -> bool:
        stat = client.exists(path)
        return stat is not None and stat.ephemeralOwner == client.client_id[0]

    await_that(f"the client's session owns {path}", owns)


def test_a_registration_returns_after_expiry(page: Page) -> None:
    await_owner(page["zk"], "/services/api/host-1")
    lose_session(page["zk"])
    await_owner(page["zk"], "/services/api/host-1")


def test_a_registration_waits_for_that_of_an_earlier_process(page: Page, other: Any) -> None:
    other.create("/earlier", b"old", ephemeral=True)
    page["register"]("/earlier", b"new")
    assert other.get("/earlier")[0] == b"old"
    other.stop()
    await_owner(page["zk"], "/earlier")


def test_a_read_after_sync_sees_the_write_of_another(page: Page, other: Any) -> None:
    other.create("/fresh", b"1")
    assert page["read_latest"]("/fresh") == b"1"


def test_concurrent_updates_lose_nothing(page: Page) -> None:
    page["zk"].create("/count", b"0")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: page["update"]("/count", lambda old: b"%d" % (int(old) + 1)), range(40)))
    assert page["read_latest"]("/count") == b"40"


def test_a_former_holder_is_fenced(page: Page, other: Any) -> None:
    zk = page["zk"]
    zk.create("/job")
    former = zk.Lock("/job-lock")
    former.acquire()
    former_token = page["token_of"](former)
    assert page["set_if_held"](former, "/job", b"first")
    lose_session(zk)
    current = other.Lock("/job-lock")
    assert current.acquire(timeout=30)
    zk.sync("/")
    assert page["token_of"](current) > former_token
    assert not page["set_if_held"](former, "/job", b"late")
    assert zk.get("/job")[0] == b"first"
