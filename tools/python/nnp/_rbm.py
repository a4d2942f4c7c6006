import itertools
import time
import warnings
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from nnp._core import Answer, answer_layer
from nnp._session import Device, Session
from nnp._values import Object

Matrix = NDArray[np.floating[Any]]

_REALS = (np.dtype(np.float64), np.dtype(np.float32))
# BernoulliRBM has a chain for each row of a batch. Fewer than this cost likelihood, and more gain none.
_LEAST_CHAINS = 16
# How many cells of sparse data are made dense at a time.
_BLOCK_CELLS = 2**22


def _probabilities(data: Any) -> Matrix:
    """What nnp trains on: dense, and from 0 to 1."""
    if issparse(data):
        data = data.toarray()
    return np.asarray(np.clip(data, 0, 1) if data.min() < 0 or data.max() > 1 else data)


def _mention_range(data: Any) -> None:
    # MinMaxScaler's own rounding can pass either end.
    slack = 4 * np.finfo(np.float32).eps
    values = data.data if issparse(data) else data
    if values.min(initial=0) < -slack or values.max(initial=0) > 1 + slack:
        low, high = data.min(), data.max()
        warnings.warn(
            f"the data run from {low:g} to {high:g}, and a binary unit takes a probability, so nnp.RBM trains on them "
            "clipped to [0, 1]; MinMaxScaler scales them to that range",
            stacklevel=3,
        )


def _real_type(data: Any) -> np.dtype[Any]:
    """As scikit-learn would make the data."""
    return _REALS[data.dtype == np.float32]


class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A restricted Boltzmann machine of binary units, with the parameters and attributes of BernoulliRBM.

    Training takes data as probabilities, clipped to [0, 1]. `fit` is nnp's `train`: `rule` is a learning rule
    as a script writes it, by default pcd(1) with a chain for each row of a batch, and at least 16. The rate falls from
    `learning_rate` to zero over the `n_iter` epochs. By default there is a thread for each core; the model does not
    depend on that.
    """

    __module__ = "nnp"
    device: Device = "cpu"  # a pickle may lack it
    components_: Matrix
    intercept_visible_: Matrix
    intercept_hidden_: Matrix

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        rule: str | None = None,
        threads: int | None = None,
        device: Device = "cpu",
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.verbose = verbose
        self.random_state = random_state
        self.rule = rule
        self.threads = threads
        self.device = device

    def fit(self, X: ArrayLike, y: object = None, weights: ArrayLike | None = None) -> Self:
        """Trains a new machine. Each epoch draws its rows in proportion to `weights`."""
        began = time.perf_counter()
        self._check_parameters()
        data = self._checked(X, reset=True)
        _mention_range(data)
        shares = np.ones(data.shape[0]) if weights is None else np.asarray(weights, dtype=float)
        if shares.shape != data.shape[:1] or shares.min() < 0 or not 0 < shares.sum() < np.inf:
            raise ValueError("`weights` must have a finite number for each row, with none below 0 and some above")
        self.random_state_ = check_random_state(self.random_state)
        session = self._session(self.random_state_)
        net = session.RBM(data.shape[1], self.n_components)
        if self.n_iter > 0:
            net = self._train(session, net, data, shares)
        self._keep(session, net, _real_type(data))
        if self.verbose:
            print(
                f"[{type(self).__name__}] Iteration {self.n_iter}, pseudo-likelihood = {self._score(data).mean():.2f}, "
                f"time = {time.perf_counter() - began:.2f}s"
            )
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """One step of cd(1) at the full rate, with X as the batch."""
        self._check_parameters()
        data = self._checked(X, reset=not hasattr(self, "components_"))
        _mention_range(data)
        self._fit(data, self._random())
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The probability that each hidden unit is on, given each row."""
        data = self._checked_for_use(X)
        return self._mean_hiddens(data).astype(_real_type(data), copy=False)

    def gibbs(self, v: ArrayLike) -> NDArray[np.bool_]:
        """The visible units after one Gibbs sweep from each row."""
        if np.ndim(v) == 1:
            return np.asarray(self.gibbs(np.reshape(v, (1, -1)))[0])
        hidden = self._upward(Answer.draws, self._checked_for_use(v), self._random())
        return self._sample_visibles(hidden, self._random())

    def score_samples(self, X: ArrayLike) -> Matrix:
        """Each row's log pseudo-likelihood. Past 16 units it is an estimate from 16, picked by the row's hash."""
        return self._score(self._checked_for_use(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check_parameters(self) -> None:
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        check_scalar(self.n_iter, "n_iter", Integral, min_val=0)
        check_scalar(self.rule, "rule", (str, type(None)))

    # Programs written for BernoulliRBM call the next five, so they have its names and arguments.

    def _mean_hiddens(self, v: Any) -> Matrix:
        return self._upward(Answer.means, v)

    def _sample_hiddens(self, v: Any, rng: np.random.RandomState) -> NDArray[np.bool_]:
        return self._upward(Answer.draws, v, rng).astype(bool)

    def _sample_visibles(self, h: Any, rng: np.random.RandomState) -> NDArray[np.bool_]:
        return self._layer(Answer.draws, h, np.asarray(self.components_), self.intercept_visible_, rng).astype(bool)

    def _free_energy(self, v: Any) -> Matrix:
        return np.asarray(-(v @ self.intercept_visible_) - np.logaddexp(0, self._upward(Answer.fields, v)).sum(axis=-1))

    def _fit(self, v_pos: Any, rng: np.random.RandomState) -> None:
        # Each block has its share of the step.
        rows = v_pos.shape[0]
        size = self._block_rows(v_pos, 1)
        for first in range(0, rows, size):
            block = _probabilities(v_pos if size >= rows else v_pos[first : first + size])
            rate = self.learning_rate * (len(block) / rows)
            has_biases = hasattr(self, "intercept_visible_") and hasattr(self, "intercept_hidden_")
            if has_biases and hasattr(self, "components_") and np.any(self.components_[0]):
                self._step(block, rate, rng)
                continue
            # `train` chooses the first biases and weights.
            session = self._session(rng)
            net = self._network(session, v_pos.shape[1])
            net = session.train(net, block, session.cd(1), 1, len(block), rate, final_rate=rate, restarts=1)
            self._keep(session, net, _real_type(block))

    def _step(self, data: Matrix, rate: float, rng: np.random.RandomState) -> None:
        """The centred step of cd(1) that `train` would take. Making a network for it would take far longer."""
        real, rows = _real_type(data), len(data)
        self.components_ = np.array(self.components_, real, order="F")
        given = data if data.dtype == bool else rng.random_sample(data.shape) < data
        dreamt = self._sample_visibles(self._upward(Answer.draws, given, rng), rng)
        visible = np.concatenate([given, dreamt], dtype=real)
        hidden = self._mean_hiddens(visible)
        shares = np.repeat(np.array([rate / rows, -rate / rows], real), rows)
        visible_means, hidden_means = visible[:rows].sum(axis=0) / rows, hidden[:rows].sum(axis=0) / rows
        visible -= visible_means
        hidden = (hidden - hidden_means) * shares[:, None]
        self._layer(Answer.fields, visible.T, hidden, None, out=self.components_.T)
        self.intercept_visible_ = np.add(
            self.intercept_visible_, (shares - hidden @ hidden_means) @ visible, dtype=real
        )
        self.intercept_hidden_ = np.add(self.intercept_hidden_, (1 - visible @ visible_means) @ hidden, dtype=real)

    def _upward(self, answer: Answer, v: Any, rng: np.random.RandomState | None = None) -> Matrix:
        return self._layer(answer, v, np.asarray(self.components_).T, self.intercept_hidden_, rng)

    def _layer(
        self,
        answer: Answer,
        data: Any,
        weights: Matrix,
        biases: Matrix | None,
        rng: np.random.RandomState | None = None,
        out: Matrix | None = None,
    ) -> Matrix:
        """What the units that the weights lead to make of each row. nnp reads the arrays where they lie."""
        starts = columns = None
        if issparse(data):
            data = data.tocsr()
            values, starts, columns = data.data, data.indptr.astype(np.int64), np.asarray(data.indices, np.int32)
        else:
            data = values = np.asarray(data)
        if data.shape[-1:] != weights.shape[:1]:
            raise ValueError(f"the data have shape {data.shape}, but the weights are for rows of {len(weights)}")
        real = _REALS[weights.dtype == np.float32 and values.dtype in (np.float32, bool)]
        # Sparse rows and scores take the weights of one input at a time.
        is_transposed = not weights.flags.c_contiguous and starts is None and answer is not Answer.scores
        shape = data.shape[:-1] if answer is Answer.scores else (*data.shape[:-1], weights.shape[1])
        out = np.empty(shape, real) if out is None else out
        answer_layer(
            answer,
            out if data.ndim == 2 else out.reshape(-1, weights.shape[1]),
            np.ascontiguousarray(values, bool if values.dtype == bool and starts is None else real),
            starts,
            columns,
            np.ascontiguousarray(weights.T if is_transposed else weights, real),
            is_transposed,
            None if biases is None else np.ascontiguousarray(biases, real),
            np.ascontiguousarray(self.intercept_visible_, real) if answer is Answer.scores else None,
            0 if rng is None else int(rng.random() * 2**53),
            self.threads or 0,
        )
        return out

    def _checked(self, X: Any, reset: bool) -> Any:
        """An array, or a sparse matrix by rows."""
        # scikit-learn's checks take longer than a small job, and copy booleans into doubles.
        values = X.data if issparse(X) and X.format == "csr" else X
        if type(values) is np.ndarray and X.ndim == 2 and 0 not in X.shape:
            is_sound = values is X if X.dtype == bool else X.dtype in _REALS and np.isfinite(values).all()
            is_usual = X.shape[1] == getattr(self, "n_features_in_", None) and not hasattr(self, "feature_names_in_")
            if is_sound:
                return X if is_usual else validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32), reset=reset)

    def _checked_for_use(self, X: ArrayLike) -> Any:
        if not hasattr(self, "components_"):
            check_is_fitted(self)
        return self._checked(X, reset=False)

    def _random(self) -> np.random.RandomState:
        # A machine whose weights were set by hand has none yet.
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        random: np.random.RandomState = self.random_state_
        return random

    @staticmethod
    def _block_rows(data: Any, batch: int) -> int:
        """How many rows to take at a time, in whole batches."""
        return int(batch * max(1, _BLOCK_CELLS // (batch * data.shape[1])) if issparse(data) else data.shape[0])

    def _train(self, session: Session, net: Object, data: Any, weights: Matrix) -> Object:
        rule = session.pcd(1, max(self.batch_size, _LEAST_CHAINS)) if self.rule is None else session.eval(self.rule)
        rows = data.shape[0]
        size = self._block_rows(data, self.batch_size)
        if size >= rows:
            settings = (rule, self.n_iter, self.batch_size, self.learning_rate)
            net = session.train(net, _probabilities(data), *settings, restarts=1, weights=weights)
            return net
        # `train` would take the first biases from the first block alone.
        weights = weights / weights.mean()
        means = (weights @ data.minimum(1).maximum(0) + 0.5) / (rows + 1)
        net = session.Layers(np.zeros((self.n_components, len(means))), logit(means), np.zeros(self.n_components))
        blocks = -(-rows // size)
        rates = itertools.pairwise(np.linspace(self.learning_rate, 0, self.n_iter * blocks + 1))
        for _ in range(self.n_iter):
            # Drawn as `train` draws them, so that every block has the same weight.
            points = np.arange(rows) + self.random_state_.uniform()
            drawn = np.searchsorted(np.cumsum(weights)[:-1], points, side="right")
            for chosen in np.array_split(self.random_state_.permutation(drawn), blocks):
                rate, final_rate = next(rates)
                block = _probabilities(data[chosen])
                net = session.train(net, block, rule, 1, self.batch_size, rate, final_rate=final_rate, restarts=1)
        return net

    def _session(self, random: np.random.RandomState | None = None) -> Session:
        seed = None if random is None else int(random.randint(2**63, dtype=np.uint64))
        return Session(Path(__file__).with_name("models.nnp"), seed=seed, threads=self.threads, device=self.device)

    def _network(self, session: Session, inputs: int) -> Object:
        if not hasattr(self, "components_"):
            blank: Object = session.RBM(inputs, self.n_components)
            return blank
        hidden, visible = np.shape(self.components_)
        visible_biases = getattr(self, "intercept_visible_", np.zeros(visible))
        net: Object = session.Layers(
            self.components_, visible_biases, getattr(self, "intercept_hidden_", np.zeros(hidden))
        )
        return net

    def _keep(self, session: Session, net: Object, dtype: np.dtype[Any]) -> None:
        self.components_ = session.weights(net, "v", "h").astype(dtype, copy=False).T
        self.intercept_visible_ = session.biases(net, "v").astype(dtype)
        self.intercept_hidden_ = session.biases(net, "h").astype(dtype)

    def _score(self, data: Any) -> Matrix:
        return self._upward(Answer.scores, data).astype(float, copy=False)
