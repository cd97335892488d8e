"""A policy, belief or recipe in a new file needs no other edit."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import optlearn

NEW_FILE = """
from dataclasses import dataclass

import numpy as np

from optlearn.policies.base import Policy


@dataclass(frozen=True)
class {name}(Policy):
    favourite: int = 0

    def score(self, belief, history, rng):
        return np.arange(len(belief)) == self.favourite
"""
STORE_AND_REOPEN = """
import optlearn as ol

prior = ol.beliefs.Normal([0, 0, 0], 1, 1)
ol.Study({"x": ["a", "b", "c"]}, maximize="y", belief=prior, policy=ol.policies.Stubborn(2), storage="s.db")
print(ol.Study.open("s.db").suggest()[0].settings["x"])
"""


@pytest.fixture
def python_with(tmp_path):
    """Runs Python on a copy of the package that has one more file."""
    shutil.copytree(
        Path(optlearn.__file__).parent, tmp_path / "optlearn", ignore=shutil.ignore_patterns("__pycache__")
    )

    def run(name, script, *arguments, package="policies", text=NEW_FILE):
        (tmp_path / "optlearn" / package / "stubborn.py").write_text(text.format(name=name))
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_it_is_known_to_python_and_to_a_stored_study(python_with):
    assert python_with("Stubborn", STORE_AND_REOPEN).stdout == "c\n"


def test_it_is_known_to_the_command(python_with):
    options = "--policy", "stubborn(favourite=1)", "--truth", "1,0", "--horizon", "7", "--replications", "2"
    script = "from optlearn.cli import main; main()"
    done = python_with("Stubborn", script, "compare", "Normal([0, 0], 1, 1)", *options, "--json")
    assert json.loads(done.stdout)["policies"][0]["regret"] == 7


def test_it_cannot_take_another_policys_name(python_with):
    assert "both define Thompson" in python_with("Thompson", "import optlearn.policies").stderr


NEW_BELIEF = """
import numpy as np

from optlearn.beliefs.base import Belief


class {name}(Belief):
    def __init__(self, mean):
        self.mean = np.array(mean, dtype=float)

    def update(self, x, observation):
        return {name}(np.where(np.arange(len(self)) == x, observation, self.mean))
"""
NEW_RECIPE = """
from dataclasses import dataclass

from optlearn.beliefs import Normal
from optlearn.study.models.base import Recipe
from optlearn.study.models.prior import PriorModel


@dataclass(frozen=True)
class {name}(Recipe):
    @classmethod
    def by_word(cls):
        return dict(hopeful=cls())

    def model(self, stock):
        return PriorModel(stock, Normal(range(len(stock.candidates)), 1, 1))
"""


@pytest.mark.parametrize(
    ("package", "text", "belief"),
    [
        ("beliefs", NEW_BELIEF, "New([0, 1, 2])"),
        ("study/models", NEW_RECIPE, "hopeful"),
        ("study/models", NEW_RECIPE, "New()"),
    ],
)
def test_a_belief_or_recipe_is_known_to_the_command_and_to_a_stored_study(python_with, package, text, belief):
    script = "import optlearn as ol; from optlearn.cli import app; app(standalone_mode=False); "
    script += "print(ol.Study.open('s.db').best().settings['x'])"
    options = "--maximize", "y", "--levels", "x=a,b,c", "--belief", belief, "--policy", "PureExploitation"
    done = python_with("New", script, "create", "s.db", *options, package=package, text=text)
    assert done.stdout.endswith("\nc\n"), done.stderr
