import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nnp
import numpy as np
import pytest
import scipy.sparse
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import validate_data

# The manual lists the checks of scikit-learn that feed values outside [0, 1].
OUT_OF_RANGE = re.findall(
    r"`(check_\w+)`[,.]", (Path(__file__).parents[2] / "docs" / "python.md").read_text().split("\n\n")[-1]
)


def causes(error: BaseException | None) -> Iterator[str]:
    while error is not None:
        yield str(error)
        error = error.__cause__ or error.__context__


def failed_checks(estimator: nnp.RBM) -> dict[str, str]:
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 10
    return {r["check_name"]: " ".join(causes(r["exception"])) for r in results if r["status"] == "failed"}


def test_it_fails_only_the_checks_that_leave_its_range() -> None:
    failed = failed_checks(nnp.RBM(4, n_iter=2))
    assert sorted(failed) == OUT_OF_RANGE
    assert all("in data passed to nnp.RBM" in reason for reason in failed.values())


def test_it_passes_those_too_when_their_data_are_squashed(monkeypatch: pytest.MonkeyPatch) -> None:
    def squashed(*arguments: Any, **options: Any) -> NDArray[Any]:
        data = validate_data(*arguments, **options)
        data = data.toarray() if scipy.sparse.issparse(data) else data
        return np.asarray(1 / (1 + np.abs(data)))

    monkeypatch.setattr("nnp._rbm.validate_data", squashed)
    # These two want negative values refused.
    assert sorted(failed_checks(nnp.RBM(4, n_iter=2))) == [
        "check_fit_non_negative",
        "check_positive_only_tag_during_fit",
    ]


@pytest.fixture(scope="module")
def digits() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    pixels, labels = load_digits(return_X_y=True)
    return pixels / 16, labels


def test_a_pipeline_is_as_accurate_as_with_bernoulli_rbm(digits: tuple[NDArray[Any], NDArray[Any]]) -> None:
    def accuracy(machine: type, seed: int) -> float:
        train, test, train_labels, test_labels = train_test_split(*digits, test_size=0.5, random_state=seed)
        rbm = machine(100, learning_rate=0.06, n_iter=10, random_state=seed)
        pipeline = make_pipeline(rbm, LogisticRegression(C=6000, solver="newton-cg", tol=1e-2))
        return float(pipeline.fit(train, train_labels).score(test, test_labels))

    ours, theirs = (np.mean([accuracy(machine, seed) for seed in range(3)]) for machine in (nnp.RBM, BernoulliRBM))
    assert ours >= theirs


def test_its_attributes_mean_what_bernoulli_rbms_do(digits: tuple[NDArray[Any], NDArray[Any]]) -> None:
    data = digits[0][:200]
    ours = nnp.RBM(7, n_iter=3, random_state=0).fit(data)
    theirs = BernoulliRBM(7, n_iter=0, random_state=0).fit(data)
    for name in ("components_", "intercept_hidden_", "intercept_visible_"):
        setattr(theirs, name, getattr(ours, name))
    np.testing.assert_allclose(ours.transform(data), theirs.transform(data), rtol=1e-12)
    assert ours.score_samples(data).mean() == pytest.approx(
        theirs.score_samples(np.tile(data, (200, 1))).mean(), rel=0.05
    )
    copies = np.tile(data[0], (5000, 1))
    np.testing.assert_allclose(ours.gibbs(copies).mean(axis=0), theirs.gibbs(copies).mean(axis=0), atol=0.05)
    assert ours.gibbs(data[0]).shape == (64,)
    assert ours.get_feature_names_out()[-1] == "rbm6"


def test_a_small_machines_score_is_its_pseudo_likelihood() -> None:
    states = np.array(list(itertools.product([0, 1], repeat=3)))
    rbm = nnp.RBM(3, random_state=0).fit(states[[1, 1, 6]])
    harmonies = states @ rbm.components_.T @ states.T + rbm.intercept_hidden_ @ states.T
    weights = np.exp(states @ rbm.intercept_visible_) * np.exp(harmonies).sum(axis=1)
    expected = sum(np.log(weights / (weights + weights[np.arange(8) ^ bit])) for bit in (1, 2, 4))
    np.testing.assert_allclose(rbm.score_samples(states), expected)


def test_partial_fit_goes_on_learning() -> None:
    patterns = np.repeat(np.eye(2), 4, axis=1)
    rbm = nnp.RBM(4, learning_rate=1, random_state=0)
    for _ in range(150):
        rbm.partial_fit(np.tile(patterns, (5, 1)))
    rebuilt = rbm.transform(patterns) @ rbm.components_ + rbm.intercept_visible_
    assert np.all(rebuilt * (2 * patterns - 1) > 2)


def test_a_seed_fixes_the_model_on_any_threads(digits: tuple[NDArray[Any], NDArray[Any]]) -> None:
    def components(seed: int, **options: Any) -> list[list[float]]:
        return list(nnp.RBM(8, n_iter=1, random_state=seed, **options).fit(digits[0]).components_.tolist())

    assert components(1) == components(1, threads=1)
    assert components(1) != components(2)
    assert components(1) != components(1, rule="cd(2)")


def test_grey_levels_are_refused_with_their_place() -> None:
    with pytest.raises(ValueError, match=r"X\[1, 0\] is 255.*MinMaxScaler"):
        nnp.RBM().fit([[0, 1], [255, 0]])
    assert nnp.RBM(3).fit_transform([[0, 1 + 1e-15]]).shape == (1, 3)
