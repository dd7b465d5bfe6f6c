"""The same random requests to Apache ZooKeeper and to three members of the server under test."""

import subprocess

import pytest

from conftest import Lab
from ensemble import APACHE

SETTINGS = {
    "enforceQuota": "true",
    "extendedTypesEnabled": "true",
    "maxSessionTimeout": 600_000,
    "maxResponseCacheSize": 0,
}
NO_REAPING = ["-Dznode.container.checkIntervalMs=100000000"]


@pytest.mark.timeout(3600)
def test_no_reply_or_event_differs_from_apaches(lab: Lab, pytestconfig: pytest.Config) -> None:
    reference = lab.start(1, {**SETTINGS, "forceSync": "no"}, NO_REAPING, server=APACHE)
    subject = lab.start(3, SETTINGS, NO_REAPING)
    option = pytestconfig.getoption
    servers = ["--reference", reference.addresses(), "--subject", subject.addresses()]
    length = ["--seed", option("--seed"), "--operations", option("--operations")]
    subprocess.run([option("--differential"), *servers, *length], check=True)
