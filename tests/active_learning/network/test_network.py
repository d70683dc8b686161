import numpy as np
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

from active_learning.network.exchange import to_bif, to_pgmpy
from active_learning.network.fitting import fit_tables
from active_learning.network.questions import information_gains, next_questions
from active_learning.network.search import search_structure
from active_learning.network.tree import UNKNOWN, Beliefs, Tree, evidence_of

PARENTS = {"h": "root", "a": "root", "b": "h", "c": "h", "seen a": "a", "seen c": "c"}
STATES = {"root": 2, "h": 2, "a": 3, "b": 2, "c": 4, "seen a": 5, "seen c": 3}
NAMES = {node: [f"state {n}" for n in range(count)] for node, count in STATES.items() if node not in ("root", "h")}
COPY = np.array([[0.99, 0.01], [0.01, 0.99]])


def random_tree(rng):
    rows = {node: STATES[PARENTS[node]] if node in PARENTS else 1 for node in STATES}
    return Tree(PARENTS, {node: rng.dirichlet(np.ones(count), rows[node]) for node, count in STATES.items()})


def planted_rows(rng, groups, rows=800):
    """Each group follows a hidden node of its own, and a fifth of the answers are missing."""
    root, evidence = rng.random(rows) < 0.5, {}
    for group in groups:
        hidden = root ^ (rng.random(rows) < 0.2)
        for node in group:
            limits = np.array([[0.8, 0.95], [0.05, 0.2]])[hidden.astype(int)]
            states = (rng.random((rows, 1)) > limits).sum(axis=1)
            evidence[node] = evidence_of(np.where(rng.random(rows) < 0.2, UNKNOWN, states), 3)
    return evidence


@pytest.mark.parametrize("seed", range(3))
def test_posteriors_and_likelihoods_of_partly_answered_rows_equal_pgmpys(seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng)
    states = {node: rng.integers(UNKNOWN if node in "abc" else 0, STATES[node], size=6) for node in NAMES}
    beliefs = Beliefs(tree, {node: evidence_of(each, STATES[node]) for node, each in states.items()})
    model = to_pgmpy(tree, NAMES)

    log_likelihood = 0
    for row in range(6):
        known = {node: NAMES[node][each[row]] for node, each in states.items() if each[row] != UNKNOWN}
        log_likelihood += np.log(model.get_state_probability(known))
        for node in STATES.keys() - known.keys():
            theirs = VariableElimination(model).query([node], known, show_progress=False).values
            assert beliefs.posterior(node)[:, row] == pytest.approx(theirs, abs=1e-12)
    assert beliefs.log_likelihood == pytest.approx(log_likelihood, abs=1e-10)


def test_bic_charges_half_the_log_of_the_rows_for_each_free_parameter():
    tree = random_tree(np.random.default_rng(0))

    assert tree.free_parameters == 1 + 2 + 4 + 2 + 6 + 12 + 8
    assert tree.bic(-100, rows=50) == pytest.approx(-100 - 35 / 2 * np.log(50))


def test_the_downloaded_file_holds_the_same_tables():
    tree = random_tree(np.random.default_rng(0))

    model = BIFReader(string=to_bif(tree, NAMES)).get_model()

    assert pytest.approx(tree.tables["seen a"]) == model.get_cpds("seen_a").get_values().T


@pytest.mark.parametrize("seed", range(2))
def test_the_search_recovers_a_planted_tree_from_naive_bayes(seed):
    groups = ["abcd", "efg", "hij"]
    evidence = planted_rows(np.random.default_rng(seed), groups)

    fits = search_structure(dict.fromkeys(evidence, "root"), evidence)

    tree = fits[-1].tree
    found = ["".join(sorted(node for node in children if node in evidence)) for children in tree.children.values()]
    assert sorted(filter(None, found)) == groups
    assert [fit.bic for fit in fits] == sorted(fit.bic for fit in fits)
    assert all(len(children) != 1 for children in tree.children.values())


def test_the_search_moves_a_misplaced_concept_back_to_its_group():
    evidence = planted_rows(np.random.default_rng(0), ["abc", "def", "ghi"], rows=400)
    expert = dict.fromkeys("xy", "root") | dict(zip("abcdefghi", [*"xxxyyy", *["root"] * 3], strict=True))

    mended = search_structure(expert | {"c": "y"}, evidence)[-1].tree

    assert mended.parents["c"] == mended.parents["a"] != mended.parents["d"]


def test_fitting_counts_the_answers_given_and_skips_the_missing():
    start = Tree({"a": "root"}, {"root": np.ones((1, 1)), "a": np.full((1, 2), 0.5)})
    evidence = {"a": evidence_of(np.array([0] * 7 + [1] + [UNKNOWN] * 4), 2)}

    assert fit_tables(start, evidence, 100).tree.tables["a"][0] == pytest.approx([0.8, 0.2], abs=0.01)


def test_the_question_asked_is_the_one_that_settles_the_others_and_then_asking_stops():
    tables = {"root": np.full((1, 2), 0.5), "a": COPY, "b": COPY, "c": COPY, "lone": np.array([[0.85, 0.15]] * 2)}
    tree, concepts = Tree(dict.fromkeys(["lone", *"abc"], "root"), tables), ["lone", *"abc"]
    answers = {"a": [UNKNOWN, 1, 1], "lone": [UNKNOWN, UNKNOWN, 0]}
    evidence = {node: evidence_of(np.array(states), 2) for node, states in answers.items()}

    first, second, third = next_questions(tree, evidence, concepts)

    assert (first in "abc", second, third) == (True, "lone", None)
    assert information_gains(tree, evidence, concepts)[:2, 0] == pytest.approx([0.610, 1 + 2 * 0.860], abs=0.002)
