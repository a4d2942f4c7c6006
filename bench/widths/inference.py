"""What a trained machine answers, the recommender and circuits, beside plain NumPy and PyTorch."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import nnp
import numpy as np
import torch
from scipy.special import expit, logsumexp

from widths import Row, in_turns, script_seconds
from widths.estimator import mnist

MACHINE = """network Machine(W, b, c) {
  visible v[len(b)] : binary bias b
  hidden h[len(c)] : binary bias c
  v <-> h = W
}
"""
CIRCUIT = """network Gates(W, U) {
  input x[len(W)] : binary
  hidden g[len(U)] : binary threshold 1
  output y[shape(U)[1]] : binary threshold 1
  x -> g = W
  g -> y = U
}
"""
SWEEPS = 200


def softplus(fields: Any) -> Any:
    return np.maximum(fields, 0) + np.log1p(np.exp(-np.abs(fields)))


def toss(fields: torch.Tensor) -> torch.Tensor:
    return torch.rand_like(fields).lt_(fields.sigmoid_())


class Peer:
    """Exact answers are in float64, and chains in float32, as nnp's are."""

    def __init__(self, weights: Any, visible: Any, hidden: Any) -> None:
        self.parts = self.W, self.b, self.c = weights, visible, hidden
        self.tensors = [torch.tensor(part).float() for part in self.parts]

    def features(self, rows: Any) -> Any:
        return expit(rows @ self.W + self.c)

    def reconstruct(self, rows: Any) -> Any:
        return expit(self.features(rows) @ self.W.T + self.b)

    def free_energy(self, rows: Any) -> Any:
        return -(rows @ self.b) - softplus(rows @ self.W + self.c).sum(axis=1)

    def log_partition(self) -> Any:
        states = (np.arange(2 ** len(self.c))[:, None] >> np.arange(len(self.c)) & 1).astype(float)
        blocks = np.array_split(states, 1 + len(states) // 256)
        return logsumexp(np.concatenate([h @ self.c + softplus(h @ self.W.T + self.b).sum(axis=1) for h in blocks]))

    def generate(self, rows: int) -> Any:
        weights, b, c = self.tensors
        visible = toss(torch.zeros(rows, len(b)))
        for _ in range(SWEEPS):
            visible = toss(torch.addmm(b, toss(torch.addmm(c, visible, weights)), weights.T))
        return visible

    def predict(self, rows: Any, sweeps: int = SWEEPS) -> Any:
        """32 chains for each row. Only the unknown half is multiplied at each sweep."""
        weights, b, c = self.tensors
        half = len(b) // 2
        fields = torch.addmm(c, torch.tensor(rows[:, :half]).float(), weights[:half]).repeat_interleave(32, dim=0)
        visible = toss(torch.zeros(len(fields), len(b) - half))
        total = torch.zeros_like(visible)
        for sweep in range(sweeps):
            visible = toss(torch.addmm(b[half:], toss(torch.addmm(fields, visible, weights[half:])), weights[half:].T))
            total += visible if 2 * sweep >= sweeps else 0
        return total.view(len(rows), 32, -1).mean(1) / (sweeps // 2)

    def ais(self, chains: int, steps: int) -> Any:
        weights, b, c = self.tensors
        visible, logs = toss(b.repeat(chains, 1)), torch.zeros(chains)
        for step in range(steps):
            fields, coldness = torch.addmm(c, visible, weights), (step + 1) / steps
            logs -= torch.nn.functional.softplus(fields * (step / steps)).sum(1)
            logs += torch.nn.functional.softplus(fields.mul_(coldness)).sum(1)
            visible = toss(torch.addmm(b, toss(fields), weights.T, alpha=coldness))
        return logs.logsumexp(0)


def compare(
    name: str, parts: list[Any], rows: Any, jobs: Mapping[str, tuple[str, Callable[[Peer], Any]]]
) -> Iterator[Row]:
    """Each job is an expression in `net` and `rows`, with the peer's name and way to it."""
    session = nnp.Session(threads=1)
    session.eval(MACHINE)
    peers = [Peer(parts[0] * (1 - 0.001 * index), *parts[1:]) for index in range(2)]
    for job, (library, theirs) in jobs.items():
        nets = [session.Machine(*peer.parts) for peer in peers]
        ours = session.eval(f"fn job(net, rows) = {job}; job")
        sides: list[Any] = [
            lambda k, ours=ours, nets=nets: ours(nets[k], rows),
            lambda k, theirs=theirs: theirs(peers[k]),
        ]
        seconds, peer_seconds = in_turns(sides, len(peers))
        yield Row(f"{job}, {name}", "Python", library, seconds, peer_seconds)
        if peer_seconds > 0.03 and len(parts[1]) > 500:
            setup = MACHINE + "let net = Machine(W, b, c)\nprint(len(biases(net)), len(rows))"
            seconds = script_seconds(setup, f"print(type({job}))", 1, rows=rows, **dict(zip("Wbc", parts, strict=True)))
            yield Row(f"{job}, {name}", "script", library, seconds, peer_seconds)


def machines(data: Path) -> Iterator[Row]:
    """Parts of Salakhutdinov's trained machine, as the time of a chain depends on how many units are on."""
    weights, b, c = (np.load(data / "mnist/cd25" / f"{name}.npy") for name in ("vishid", "visbiases", "hidbiases"))
    b, c, images = b.ravel(), c.ravel(), mnist(data, 3000) > 0.5
    for pixels, hidden, count, summed in [
        (np.s_[300:364], 32, 100, 8),
        (np.s_[::2], 128, 1000, 12),
        (np.s_[:], 500, 3000, 14),
    ]:
        parts, rows = [weights[pixels, :hidden], b[pixels], c[:hidden]], np.ascontiguousarray(images[:count, pixels])
        name, visible = f"{rows.shape[1]} x {hidden}", rows.shape[1]
        halves = np.where(np.arange(visible) < visible // 2, rows[:4], np.nan)
        passes = ("features", "reconstruct", "free_energy")
        jobs = {f"{job}(net, rows)": ("NumPy", partial(getattr(Peer, job), rows=rows)) for job in passes}
        jobs[f"generate(net, 64, {SWEEPS})"] = ("PyTorch", partial(Peer.generate, rows=64))
        jobs["ais(net, chains = 64, steps = 2000)"] = ("PyTorch", partial(Peer.ais, chains=64, steps=2000))
        yield from compare(name, parts, rows, jobs)
        jobs = {f"predict(net, rows, {SWEEPS})": ("PyTorch", partial(Peer.predict, rows=halves))}
        yield from compare(name, parts, halves, jobs)
        parts = [parts[0][:, :summed], parts[1], c[:summed]]
        yield from compare(f"{visible} x {summed}", parts, rows, {"log_partition(net)": ("NumPy", Peer.log_partition)})


def circuit(width: int, cases: int) -> Row:
    """Two layers of gates, each with about 8 inputs."""
    session, random = nnp.Session(threads=1), np.random.default_rng(0)
    session.eval(CIRCUIT)
    layers: Any = np.float32(random.choice([-1, 1, 0], (3, 2, width, width), p=[4 / width, 4 / width, 1 - 8 / width]))
    nets, inputs = [session.Gates(*pair) for pair in layers], random.random((cases, width)) < 0.5
    sides = [lambda k: session.evaluate(nets[k], inputs), lambda k: (inputs @ layers[k, 0] >= 1) @ layers[k, 1] >= 1]
    return Row(f"evaluate, {cases} cases of {2 * width} gates", "Python", "NumPy", *in_turns(sides, 3))


def ratings_cd(epochs: int, users: Any, items: Any, levels: Any) -> None:
    """The RBM of Salakhutdinov, Mnih and Hinton by CD-1, touching only the items that a batch has rated."""
    weights, biases = 0.01 * torch.randn(items.max() + 1, 10, 32), torch.zeros(items.max() + 1, 10)
    hidden_biases = torch.zeros(32)
    batches = [
        (users[part] % 16, items[part], levels[part]) for part in (users // 16 == users.unique()[:, None]) if part.any()
    ]
    for user, item, given in batches * epochs:
        own, each = weights[item], torch.arange(len(item))
        means = hidden_biases.repeat(16, 1).index_add_(0, user, own[each, given]).sigmoid_()
        scores = biases[item] + (own @ torch.bernoulli(means)[user, :, None])[..., 0]
        dreamt = (scores.softmax(1).cumsum(1)[:, :-1] < torch.rand(len(item), 1)).sum(1)
        dreamt_means = hidden_biases.repeat(16, 1).index_add_(0, user, own[each, dreamt]).sigmoid_()
        for rate, level, hidden in [(0.01, given, means), (-0.01, dreamt, dreamt_means)]:
            weights.view(-1, 32).index_add_(0, 10 * item + level, hidden[user], alpha=rate)
            biases.view(-1).index_add_(0, 10 * item + level, torch.ones(len(item)), alpha=rate)
            hidden_biases += rate * hidden.mean(0)


def recommender(table: Any, rule: str) -> Row:
    session = nnp.Session(threads=1)
    ratings = session.as_ratings(dict(zip(("user", "item", "rating"), table.T, strict=False)))
    codes = [torch.tensor(np.unique(column, return_inverse=True)[1]) for column in table.T[:3]]
    sides = [
        lambda _: session.train(session.Recommender(ratings), ratings, session.eval(rule), epochs=12),
        lambda _: ratings_cd(12, *codes),
    ]
    return Row(f"12 epochs of {rule} on {len(table)} ratings", "Python", "PyTorch, CD-1", *in_turns(sides, 1))


def rows(data: Path) -> Iterator[Row]:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", nnp.ScriptWarning)  # that such short runs are rough
    yield from machines(data)
    yield from (circuit(*size) for size in [(16, 100), (128, 10000), (1024, 10000)])
    table = np.loadtxt(data / "movielens" / "ratings.csv", delimiter=",", skiprows=1)
    yield from (recommender(table[:count], "cd(1)") for count in (2000, 20000, len(table)))
    yield recommender(table, "pseudolikelihood()")
