import itertools
import time
import warnings
import zlib
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from nnp._session import Device, Session
from nnp._values import Object

Matrix = NDArray[np.floating[Any]]

_SCORED_UNITS = 16
# How many cells of sparse data are made dense at a time.
_BLOCK_CELLS = 2**22


def _probabilities(data: Any) -> Matrix:
    """What nnp trains on: dense, and from 0 to 1."""
    if issparse(data):
        dense: Matrix = data.toarray()
        return np.clip(dense, 0, 1, out=dense)
    return np.asarray(np.clip(data, 0, 1) if data.min() < 0 or data.max() > 1 else data)


def _mention_range(data: Any) -> None:
    # MinMaxScaler's own rounding can pass either end.
    slack = 4 * np.finfo(np.float32).eps
    low, high = data.min(), data.max()
    if low < -slack or high > 1 + slack:
        warnings.warn(
            f"the data run from {low:g} to {high:g}, and a binary unit takes a probability, so nnp.RBM trains on them "
            "clipped to [0, 1]; MinMaxScaler scales them to that range",
            stacklevel=3,
        )


class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A restricted Boltzmann machine of binary units, with the parameters and attributes of BernoulliRBM.

    Training takes data as probabilities, clipped to [0, 1]. `fit` is nnp's `train`: `rule` is a learning rule
    as a script writes it, and the rate falls from `learning_rate` to zero over the `n_iter` epochs. By default there
    is a thread for each core; the model does not depend on that.
    """

    __module__ = "nnp"
    device: Device = "cpu"  # a pickle may lack it

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        rule: str = "pcd(1)",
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
        self._keep(session, net, data.dtype)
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
        check_is_fitted(self)
        data = self._checked(X, reset=False)
        return self._mean_hiddens(data).astype(data.dtype, copy=False)

    def gibbs(self, v: ArrayLike) -> NDArray[np.bool_]:
        """The visible units after one Gibbs sweep from each row."""
        check_is_fitted(self)
        if np.ndim(v) == 1:
            return np.asarray(self.gibbs(np.reshape(v, (1, -1)))[0])
        hidden = self._sample_hiddens(self._checked(v, reset=False), self._random())
        return self._sample_visibles(hidden, self._random())

    def score_samples(self, X: ArrayLike) -> Matrix:
        """Each row's log pseudo-likelihood. Past 16 units it is an estimate from 16, picked by the row's hash."""
        check_is_fitted(self)
        return self._score(self._checked(X, reset=False))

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
        check_scalar(self.rule, "rule", str)

    # Programs written for BernoulliRBM call the next five, so they have its names and arguments.

    def _mean_hiddens(self, v: Any) -> Matrix:
        return np.asarray(expit(self._fields(v)))

    def _sample_hiddens(self, v: Any, rng: np.random.RandomState) -> NDArray[np.bool_]:
        means = self._mean_hiddens(v)
        return rng.uniform(size=means.shape) < means

    def _sample_visibles(self, h: Any, rng: np.random.RandomState) -> NDArray[np.bool_]:
        means = expit(h @ self.components_ + self.intercept_visible_)
        return np.asarray(rng.uniform(size=means.shape) < means)

    def _free_energy(self, v: Any) -> Matrix:
        return np.asarray(-(v @ self.intercept_visible_) - np.logaddexp(0, self._fields(v)).sum(axis=-1))

    def _fit(self, v_pos: Any, rng: np.random.RandomState) -> None:
        session = self._session(rng)
        is_first = not hasattr(self, "components_")
        net = session.RBM(v_pos.shape[1], self.n_components) if is_first else self._network(session)
        # Each block has its share of the step.
        rows = v_pos.shape[0]
        size = self._block_rows(v_pos, 1)
        for first in range(0, rows, size):
            block = _probabilities(v_pos[first : first + size])
            rate = self.learning_rate * (len(block) / rows)
            net = session.train(net, block, session.cd(1), 1, len(block), rate, final_rate=rate, restarts=1)
        self._keep(session, net, np.result_type(np.float32, v_pos.dtype))

    def _checked(self, X: ArrayLike, reset: bool) -> Any:
        """An array, or a sparse matrix by rows."""
        return validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32), reset=reset)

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
        rule = session.eval(self.rule)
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

    def _network(self, session: Session) -> Object:
        hidden, visible = np.shape(self.components_)
        visible_biases = getattr(self, "intercept_visible_", np.zeros(visible))
        net: Object = session.Layers(
            self.components_, visible_biases, getattr(self, "intercept_hidden_", np.zeros(hidden))
        )
        return net

    def _keep(self, session: Session, net: Object, dtype: np.dtype[Any]) -> None:
        self.components_: Matrix = session.weights(net, "h", "v").astype(dtype)
        self.intercept_visible_: Matrix = session.biases(net, "v").astype(dtype)
        self.intercept_hidden_: Matrix = session.biases(net, "h").astype(dtype)

    def _fields(self, v: Any) -> Matrix:
        return np.asarray(v @ np.transpose(self.components_) + self.intercept_hidden_)

    def _score(self, data: Any) -> Matrix:
        size = max(1, _BLOCK_CELLS // data.shape[1])
        blocks = (data[first : first + size] for first in range(0, data.shape[0], size))
        return np.concatenate([self._score_block(block.toarray() if issparse(block) else block) for block in blocks])

    def _score_block(self, data: Matrix) -> Matrix:
        """Grey levels have no free energy in a script, so this is NumPy's work."""
        stride = -(-data.shape[1] // _SCORED_UNITS)
        offsets = np.array([zlib.crc32(row.tobytes()) % stride for row in data.astype(np.float32)])
        fields = self._fields(data)
        before = np.logaddexp(0, fields)
        scores = np.zeros(len(data))
        for first in range(0, data.shape[1], stride):
            rows = np.flatnonzero(first + offsets < data.shape[1])
            units = first + offsets[rows]
            change = 1 - 2 * data[rows, units]
            after = np.logaddexp(0, fields[rows] + change[:, None] * self.components_.T[units])
            gain = change * self.intercept_visible_[units] + (after - before[rows]).sum(axis=1)
            scores[rows] -= stride * np.logaddexp(0, gain)
        return scores
