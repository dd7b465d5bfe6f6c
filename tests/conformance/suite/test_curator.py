"""Curator's recipes on the Java client. The checks are in java/Recipes.java."""

import pytest

from conftest import Lab
from console import java

RECIPES = [
    "InterProcessMutex",
    "LeaderLatch",
    "LeaderSelector",
    "TreeCache",
    "CuratorCache",
    "PersistentWatcher",
    "namespace",
]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_outlives_the_leader(lab: Lab, recipe: str) -> None:
    ensemble = lab.start(3)
    with java("Recipes", recipe, ensemble.addresses()) as program:
        program.expect("^kill the leader$")
        ensemble.kill_leader()
        program.ask("killed", "^passed$")
