"""nnp.RBM beside scikit-learn's BernoulliRBM."""

import gzip
import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import nnp
import numpy as np
import scipy.sparse
from sklearn.datasets import load_digits
from sklearn.neural_network import BernoulliRBM

from widths import Row, in_turns

REPEATS = 3
SMALL_CALLS = 10


def mnist(data: Path, count: int) -> Any:
    with gzip.open(data / "mnist" / "train-images-idx3-ubyte.gz") as file:
        return np.frombuffer(file.read(16 + 784 * count), np.uint8, offset=16).reshape(count, 784) / 255


def compare(name: str, rows: Any, hidden: int, epochs: int, batch: int) -> Iterator[Row]:
    machines = [
        [kind(hidden, n_iter=epochs, batch_size=batch, random_state=seed) for seed in range(REPEATS)]
        for kind in (partial(nnp.RBM, threads=1), BernoulliRBM)
    ]

    def call(side: list[Any], method: str, batches: list[Any], model: int) -> None:
        for given in batches:
            getattr(side[model], method)(given)

    for work, batches in {
        "fit": [rows],
        "transform": [rows],
        "score_samples": [rows[:500]],
        "partial_fit on 10 rows": [rows[10 * index : 10 * index + 10] for index in range(SMALL_CALLS)],
        "gibbs on one row": [rows[index : index + 1] for index in range(SMALL_CALLS)],
    }.items():
        if work.startswith("partial_fit"):
            # BernoulliRBM keeps a chain for each row of a batch.
            for machine in machines[1]:
                machine.h_samples_ = machine.h_samples_[:10]
        ours, theirs = in_turns([partial(call, side, work.split()[0], batches) for side in machines], REPEATS)
        yield Row(f"{work}, {name}", "Python", "BernoulliRBM", ours / len(batches), theirs / len(batches))


def rows(data: Path) -> Iterator[Row]:
    images = mnist(data, 2000)
    sizes = [(load_digits().data / 16, 32, 4, 10), (images[:1000], 128, 2, 10), (images, 500, 3, 64)]
    forms = {
        "float64": np.asarray,
        "float32": np.float32,
        "boolean": lambda grey: grey > 0.5,
        "sparse": scipy.sparse.csr_array,
    }
    for (grey, hidden, epochs, batch), (name, form) in itertools.product(sizes, forms.items()):
        yield from compare(f"{grey.shape[1]} x {hidden}, {name}", form(grey), hidden, epochs, batch)
