import itertools
from typing import Any

import nnp
import numpy as np
import pytest
import scipy.sparse
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.filterwarnings("ignore:the data run from")
def test_it_passes_scikit_learns_checks() -> None:
    results = check_estimator(nnp.RBM(4, n_iter=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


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
    for given in (3 * data - 1, scipy.sparse.csr_array(data)):
        for method in ("transform", "_mean_hiddens", "_free_energy"):
            np.testing.assert_allclose(getattr(ours, method)(given), getattr(theirs, method)(given), rtol=1e-9)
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


def test_training_clips_and_says_so() -> None:
    with pytest.warns(UserWarning, match="from -1 to 255.*MinMaxScaler"):
        clipped = nnp.RBM(3, random_state=0).fit([[-1, 1], [255, 0]])
    assert clipped.components_.tolist() == nnp.RBM(3, random_state=0).fit([[0, 1], [1, 0]]).components_.tolist()


def test_held_out_rows_may_pass_a_scalers_range() -> None:
    steps = make_pipeline(MinMaxScaler(), nnp.RBM(n_iter=2, random_state=0), LogisticRegression())
    search = GridSearchCV(steps, {"rbm__n_components": [2, 32]}, cv=3).fit(*load_digits(return_X_y=True))
    assert search.best_score_ > 0.5
    assert search.best_params_ == {"rbm__n_components": 32}


def test_weights_may_be_set_by_hand() -> None:
    rbm = nnp.RBM(2, random_state=0)
    rbm.components_, rbm.intercept_hidden_ = np.zeros((2, 3)), np.zeros(2)
    rbm.intercept_visible_ = np.array([50.0, -50, 50])
    assert rbm.gibbs(np.zeros((1, 3))).tolist() == [[True, False, True]]
    assert rbm.transform([[1, 0, 1]]).tolist() == [[0.5, 0.5]]
    np.testing.assert_allclose(rbm.partial_fit([[1, 0, 1]]).intercept_visible_, [50, -50, 50], atol=1)


def test_sparse_data_are_dense_only_a_block_at_a_time(
    digits: tuple[NDArray[Any], NDArray[Any]], monkeypatch: pytest.MonkeyPatch
) -> None:
    class Guarded(scipy.sparse.csr_array):
        def toarray(self, *arguments: Any, **options: Any) -> NDArray[Any]:
            assert self.shape[0] <= 200
            return super().toarray(*arguments, **options)

    monkeypatch.setattr("nnp._rbm._BLOCK_CELLS", 200 * 64)
    dense = digits[0].astype(np.float32)
    sparse = Guarded(dense)
    rbm = nnp.RBM(16, random_state=0).fit(sparse)
    expected = nnp.RBM(16, random_state=0).fit(dense).score_samples(dense).mean()
    assert rbm.score_samples(sparse).mean() == pytest.approx(expected, rel=0.03)
    assert rbm.gibbs(sparse).shape == dense.shape
    assert rbm.partial_fit(sparse).components_.dtype == rbm.transform(sparse).dtype == np.float32


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_rows_count_by_their_weights(form: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("nnp._rbm._BLOCK_CELLS", 200)
    rows = form(np.tile([[0.0], [1.0]], (200, 1)))
    machine = nnp.RBM(1, random_state=0).fit(rows, weights=np.tile([1, 4], 200))
    free_energies = machine._free_energy(np.array([[0.0], [1.0]]))
    assert np.exp(free_energies[0] - free_energies[1]) == pytest.approx(4, rel=0.15)
    with pytest.raises(ValueError, match="for each row"):
        machine.fit(rows, weights=[1, 2])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "inputs", "hidden"), [(1, 5, 3), (3, 37, 70), (9, 200, 64), (300, 97, 17)])
def test_every_form_of_data_and_weights_gives_the_formulas(
    rows: int, inputs: int, hidden: int, real: Any, order: Any
) -> None:
    random = np.random.default_rng(rows)
    rbm = nnp.RBM(hidden, random_state=0)
    rbm.components_ = np.asarray(random.normal(size=(hidden, inputs)), real, order=order)
    rbm.intercept_hidden_, rbm.intercept_visible_ = random.normal(size=hidden), random.normal(size=inputs)
    bits = random.random((rows, inputs)) < 0.4
    for _ in range(2):
        expected = 1 / (1 + np.exp(-(bits @ rbm.components_.T.astype(float) + rbm.intercept_hidden_)))
        scores = rbm.score_samples(bits.astype(float))
        forms = [bits, bits.astype(real), np.asfortranarray(bits, real), bits.tolist()]
        for given in [*forms, scipy.sparse.csr_array(bits), scipy.sparse.csr_matrix(bits.astype(real))]:
            np.testing.assert_allclose(rbm.transform(given), expected, atol=300 * np.finfo(real).eps)
            np.testing.assert_allclose(rbm.score_samples(given), scores, rtol=1e-3)
        # A change in place is seen by the next call.
        rbm.components_[:, 0] += 1

    hiddens = random.random((rows, hidden)) < 0.5
    rbm.components_ *= 1e5
    certain = hiddens @ rbm.components_ + rbm.intercept_visible_
    drawn = rbm._sample_visibles(hiddens, np.random.RandomState(0))
    np.testing.assert_array_equal(drawn[abs(certain) > 50], certain[abs(certain) > 50] > 0)


def test_partial_fit_takes_the_step_of_train() -> None:
    random = np.random.default_rng(0)
    rows = np.tile(random.random((4, 5)), (20000, 1))
    start = random.normal(size=(3, 5)), random.normal(size=5), random.normal(size=3)
    rbm = nnp.RBM(3, learning_rate=1, random_state=0)
    rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_ = start
    session = rbm.partial_fit(rows)._session(np.random.RandomState(0))
    net = session.train(session.Layers(*start), rows, session.cd(1), 1, len(rows), 1, final_rate=1)
    assert np.abs(rbm.components_ - start[0]).max() > 0.04
    np.testing.assert_allclose(rbm.components_, session.weights(net, "h", "v"), atol=0.005)
    np.testing.assert_allclose(rbm.intercept_visible_, session.biases(net, "v"), atol=0.015)
    np.testing.assert_allclose(rbm.intercept_hidden_, session.biases(net, "h"), atol=0.01)


def test_draws_do_not_depend_on_the_threads(digits: tuple[NDArray[Any], NDArray[Any]]) -> None:
    first, second = (nnp.RBM(8, n_iter=1, random_state=0, threads=n).fit(digits[0]).gibbs(digits[0]) for n in (1, 2))
    np.testing.assert_array_equal(first, second)


def test_arrays_that_do_not_fit_are_refused() -> None:
    rbm = nnp.RBM(2, random_state=0).fit(np.eye(3))
    with pytest.raises(ValueError, match="NaN"):
        rbm.transform(np.array([[0, np.nan, 1]]))
    with pytest.raises(ValueError, match="rows of 3"):
        rbm._mean_hiddens(np.ones((1, 4)))
    rbm.intercept_hidden_ = np.zeros(5)
    with pytest.raises(ValueError, match="do not fit"):
        rbm.transform(np.eye(3))
