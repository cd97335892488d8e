import math
from xml.etree import ElementTree

import pytest

import optlearn as ol
from optlearn.beliefs import BetaBernoulli, GammaPoisson, Normal

BATTERS = BetaBernoulli([36, 1], [64, 2])


def test_the_uncertain_batter_goes_first_once_there_is_a_second_turn():
    assert ol.decision_tree(BATTERS, 1).root.best == [0]
    tree = ol.decision_tree(BATTERS, 2)
    assert tree.root.best == [1]
    assert tree.value == pytest.approx(1 / 3 + 1 / 3 * 1 / 2 + 2 / 3 * 0.36)


def test_histories_outgrow_states():
    tree = ol.decision_tree(BATTERS, 5)
    assert (tree.nodes, tree.states) == ((4**5 - 1) // 3, math.comb(8, 4))
    assert tree.states == ol.solve_bandit(BATTERS, 5).bandit.states


def test_one_experiment_before_a_final_choice_is_the_knowledge_gradient():
    counts = GammaPoisson([2, 5], [1, 3])
    values = [choice.value for choice in ol.decision_tree(counts, 1, "final").root.choices]
    assert values == pytest.approx(counts.mean.max() + ol.knowledge_gradient(counts))


def test_drawings_escape_labels():
    tree = ol.decision_tree(BATTERS, 2, labels=['<script>"a" & b\\', "two\nlines\x1b"])
    texts = [part.text for part in ElementTree.fromstring(tree.svg()).iter() if part.tag.endswith("text")]
    assert len(texts) == len(tree.text().splitlines()) == tree.dot().count("->") + 1 == 15
    assert sum(text.startswith('<script>"a" & b\\: ') for text in texts) == 5
    assert 'label="<script>\\"a\\" &amp; b\\\\: ' in tree.dot()
    assert "(*) two lines : 0.74" in tree.text()


def test_drawings_can_be_cut_down():
    tree = ol.decision_tree(BATTERS, 3)
    assert [len(tree.text(*how).splitlines()) for how in ((None,), (1,), (None, True))] == [63, 7, 21]


def test_refusals():
    with pytest.raises(ol.InputError, match="finitely many"):
        ol.decision_tree(Normal([0, 0], 1, 1), 2)
    with pytest.raises(ol.InputError, match="GB of memory"):
        ol.decision_tree(BATTERS, 60)
    with pytest.raises(ol.InputError, match="labels"):
        ol.decision_tree(BATTERS, 2, labels=["one"])
    with pytest.raises(ol.InputError, match="Lower its depth"):
        ol.decision_tree(BATTERS, 7).svg()
