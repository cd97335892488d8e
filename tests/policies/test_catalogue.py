"""A policy in a new file needs no other edit."""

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

    def run(name, script, *arguments):
        (tmp_path / "optlearn/policies/stubborn.py").write_text(NEW_FILE.format(name=name))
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
