import numpy as np
import pandas as pd
import pytest

import optlearn as ol
from optlearn.spaces import Candidates


def test_equal_rows_are_one_candidate_in_order_of_first_appearance():
    candidates = Candidates(
        pd.DataFrame({"base": list("bab"), "heat": [90, 60, 90], "dry": [True, False, True]})
    )
    assert (len(candidates), candidates.of_row.tolist()) == (2, [0, 1, 0])
    assert candidates.settings(1) == {"base": "a", "heat": 60, "dry": False}
    assert [factor.kind for factor in candidates.factors] == ["categorical", "numeric", "categorical"]
    assert candidates.locate({"heat": 60.0, "base": "a", "dry": np.False_}) == 1
    assert candidates.locate({"heat": 61, "base": "a", "dry": False}) == -1


@pytest.mark.parametrize(
    ("levels", "log_scale"),
    [
        ([0.001, 0.01, 0.1, 1], True),
        ([1, 2, 5, 10, 20], True),
        (range(1, 30), False),
        ([0, 1, 10, 100], False),
    ],
)
def test_levels_in_even_ratios_are_put_on_a_log_scale(levels, log_scale):
    assert Candidates({"dose": levels}).factors[0].log_scale == log_scale


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"x": [1, np.nan]}), "Candidate 1 has no usable value for 'x'"),
        (pd.DataFrame({"x": ["a", None]}), "Candidate 1"),
        (pd.DataFrame({"x": []}), "at least one row"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "two columns named 'x'"),
        ({"x": "abc"}, "must be a list"),
        ({"x": []}, "no levels"),
        ([1, 2], "DataFrame"),
        ({name: range(100) for name in "abcdefghij"}, "the limit is 1,000,000"),
    ],
)
def test_unusable_candidates_are_refused(source, message):
    with pytest.raises(ol.InputError, match=message):
        Candidates(source)
