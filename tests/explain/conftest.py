from pathlib import Path

import pandas as pd
import pytest

import optlearn as ol


@pytest.fixture
def screen():
    """The example screen, with its results and three pending runs."""
    table = pd.read_csv(Path(__file__).parents[2] / "examples/screen.csv", skiprows=1).drop(columns="run")
    study = ol.Study(table.drop(columns="yield"), maximize="yield")
    study.record_many(table)
    study.suggest(3)
    return study
