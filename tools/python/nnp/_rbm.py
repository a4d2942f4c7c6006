import zlib
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from nnp._session import Session
from nnp._values import Object

Matrix = NDArray[np.floating[Any]]

_SCORED_UNITS = 16


class RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A restricted Boltzmann machine of binary units, with the parameters and attributes of BernoulliRBM.

    Data are from 0 to 1, and anything else is an error. `fit` is nnp's `train`: `rule` is a learning rule as a
    script writes it, and the rate falls from `learning_rate` to zero over the `n_iter` epochs. By default there
    is a thread for each core; the model does not depend on that.
    """

    __module__ = "nnp"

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
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.verbose = verbose
        self.random_state = random_state
        self.rule = rule
        self.threads = threads

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Trains a new machine."""
        self._check_parameters()
        data = self._checked(X, reset=True)
        self.random_state_ = check_random_state(self.random_state)
        session = self._session(self.random_state_)
        net = session.RBM(data.shape[1], self.n_components)
        if self.n_iter > 0:
            rule = session.eval(self.rule)
            net = session.train(net, data, rule, self.n_iter, self.batch_size, self.learning_rate, restarts=1)
        self._keep(session, net, data.dtype)
        if self.verbose:
            print(f"[RBM] {self.n_iter} epochs, pseudo-likelihood = {self._score(data).mean():.2f}")
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """One step of cd(1) at the full rate, with X as the batch."""
        self._check_parameters()
        is_first = not hasattr(self, "components_")
        data = self._checked(X, reset=is_first)
        if is_first:
            self.random_state_ = check_random_state(self.random_state)
        session = self._session(self.random_state_)
        net = session.RBM(data.shape[1], self.n_components) if is_first else self._network(session)
        rate = self.learning_rate
        trained = session.train(net, data, session.cd(1), 1, len(data), rate, final_rate=rate, restarts=1)
        self._keep(session, trained, np.dtype(np.float64))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """The probability that each hidden unit is on, given each row."""
        check_is_fitted(self)
        return self._features(self._checked(X, reset=False))

    def gibbs(self, v: ArrayLike) -> NDArray[np.bool_]:
        """The visible units after one Gibbs sweep from each row."""
        check_is_fitted(self)
        if np.ndim(v) == 1:
            return np.asarray(self.gibbs(np.reshape(v, (1, -1)))[0])
        features = self._features(self._checked(v, reset=False))
        hidden = self.random_state_.uniform(size=features.shape) < features
        means = expit(hidden @ self.components_ + self.intercept_visible_)
        return np.asarray(self.random_state_.uniform(size=means.shape) < means)

    def score_samples(self, X: ArrayLike) -> Matrix:
        """Each row's log pseudo-likelihood. Past 16 units it is an estimate from 16, picked by the row's hash."""
        check_is_fitted(self)
        return self._score(self._checked(X, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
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

    def _checked(self, X: ArrayLike, reset: bool) -> Matrix:
        checked = validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32), reset=reset)
        data: Matrix = checked.toarray() if issparse(checked) else checked
        # MinMaxScaler's own rounding can pass either end.
        slack = 4 * np.finfo(np.float32).eps
        low, high = data.min(), data.max()
        if low < -slack or high > 1 + slack:
            row, column = np.unravel_index(data.argmin() if low < -slack else data.argmax(), data.shape)
            raise ValueError(
                f"{'Negative values' if low < -slack else 'Values above 1'} in data passed to nnp.RBM: "
                f"X[{row}, {column}] is {data[row, column]:g}, and a binary unit takes a probability. "
                "Scale the data to [0, 1], as MinMaxScaler(clip=True) does."
            )
        return np.clip(data, 0, 1) if low < 0 or high > 1 else data

    def _session(self, random: np.random.RandomState | None = None) -> Session:
        seed = None if random is None else int(random.randint(2**63, dtype=np.uint64))
        return Session(Path(__file__).with_name("models.nnp"), seed=seed, threads=self.threads)

    def _network(self, session: Session) -> Object:
        net: Object = session.Layers(self.components_, self.intercept_visible_, self.intercept_hidden_)
        return net

    def _keep(self, session: Session, net: Object, dtype: np.dtype[Any]) -> None:
        self.components_: Matrix = session.weights(net, "h", "v").astype(dtype)
        self.intercept_visible_: Matrix = session.biases(net, "v").astype(dtype)
        self.intercept_hidden_: Matrix = session.biases(net, "h").astype(dtype)

    def _features(self, data: Matrix) -> Matrix:
        session = self._session()
        return np.array(session.features(self._network(session), data), dtype=data.dtype)

    def _score(self, data: Matrix) -> Matrix:
        """Grey levels have no free energy in a script, so this is NumPy's work."""
        stride = -(-data.shape[1] // _SCORED_UNITS)
        offsets = np.array([zlib.crc32(row.tobytes()) % stride for row in data.astype(np.float32)])
        fields = data @ self.components_.T + self.intercept_hidden_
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
