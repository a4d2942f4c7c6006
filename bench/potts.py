"""Potts models of a protein and an RNA family, and an inverse Ising problem, beside adabmDCA, PyTorch and SciPy."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

os.environ["NUMBA_NUM_THREADS"] = "1"  # adabmDCA samples through Numba

import adabmDCA
import numpy as np
import torch
from harness import cpu_timed, print_table, quickest, run_nnp
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor

FIT = 0.9
# Chains, sweeps, rate and steps: the quickest that a search by hand found. Its defaults take many times as long.
ADABMDCA_SETTINGS = [(1000, 1, 0.2, 22), (1000, 1, 0.2, 28), (1000, 1, 0.2, 36), (2000, 1, 0.2, 28), (2000, 2, 0.2, 28)]
CHAINS = 256
STEPS = 600
RATE = 0.1
SPINS = 64
SPIN_ROWS = 50_000
# A peer is stopped when it has this much left of the way from its first loss to nnp's last. PyTorch would take several
# times as long to come as near as SciPy.
SCIPY_SHARE_LEFT = 1e-6
TORCH_SHARE_LEFT = 1e-3
TOP_PAIRS = 37
CCMPREDPY_CONTACTS = 27

FAMILY = """
param file = ""
param out = ""
let family = load_alignment(file)
"""
KEEP = '\nif out != "" { save({W: weights(net), b: biases(net)}, out) }'
READ = FAMILY + "save({rows: family.rows, weights: sequence_weights(family), letters: len(family.alphabet)}, out)"
BOLTZMANN = FAMILY + f'let net = train_potts(family, "boltzmann", fit = {FIT})' + KEEP
PSEUDOLIKELIHOOD = FAMILY + "let net = train_potts(family)" + KEEP
CONTACTS = FAMILY + "save(contact_scores(train_potts(family)), out)"
PCD = f"""{FAMILY}
let (count, columns) = shape(family.rows)
let net = train(Potts(columns, len(family.alphabet)), family.rows, pcd(1, {CHAINS}), epochs = {STEPS}, batch = count,
                rate = {RATE}, weights = sequence_weights(family)){KEEP}"""
FRESH = f"""{FAMILY}
param model = ""
let parts = load(model)
let shaped = [shape(family.rows)[1], len(family.alphabet)]
network Model {{ visible x[shaped[0]] : categorical(0..shaped[1]) bias reshape(parts.b, shaped); x <-> x = parts.W }}
schedule Sweeps {{ repeat 200 {{ update all by gibbs }} }}
save(run(Model, Sweeps, chains = 5000).states, out)
"""
GLASS = f"""
param out = ""
let upper = triu(normal([{SPINS}, {SPINS}], std = 1 / sqrt({SPINS})), 1)
network Glass {{ units s[{SPINS}] : spin bias normal([{SPINS}], std = 0.1); s <-> s = upper + transpose(upper) }}
schedule Sweeps {{ repeat 100 {{ update all by gibbs }} }}
save(run(Glass, Sweeps, chains = {SPIN_ROWS}).states, out)
"""
ISING = f"""
param file = ""
param out = ""
network Ising {{ visible s[{SPINS}] : spin; s <-> s }}
let net = train(Ising, load(file), pseudolikelihood()){KEEP}"""

Row = list[object]


@dataclass(frozen=True)
class Family:
    file: Path
    rows: Tensor
    weights: Tensor
    letters: int

    def features(self, rows: Tensor) -> Tensor:
        return torch.nn.functional.one_hot(rows, self.letters).flatten(1).float()

    def across_columns(self) -> Tensor:
        return torch.kron(1 - torch.eye(self.rows.shape[1]), torch.ones(self.letters, self.letters))

    def pair_correlations(self, rows: Tensor, weights: Tensor) -> Tensor:
        return torch.cov(self.features(rows).T, correction=0, aweights=weights)[self.across_columns() > 0]

    def fresh_fit(self, model: Path) -> float:
        """Pearson's correlation of the family's pair correlations with those of new chains from random states."""
        out = model.with_name("drawn.npy")
        run_nnp(FRESH, file=self.file, model=model, out=out)
        drawn = torch.tensor(np.load(out)).long()
        both = [self.pair_correlations(self.rows, self.weights), self.pair_correlations(drawn, torch.ones(len(drawn)))]
        return float(torch.corrcoef(torch.stack(both))[0, 1])


def read_family(file: Path, folder: Path) -> Family:
    run_nnp(READ, file=file, out=folder / "family.npz")
    parts = np.load(folder / "family.npz")
    return Family(
        file, torch.tensor(parts["rows"]).long(), torch.tensor(parts["weights"]).float(), int(parts["letters"])
    )


def trained(script: str, file: Path, model: Path) -> float:
    """Saves the model, and gives the seconds that it takes without saving."""
    run_nnp(script, file=file, out=model)
    return quickest(3, script, file=file).cpu_seconds


def compared(work: str, seconds: float, peer: str, peer_seconds: float, quality: str) -> Row:
    return [work, f"{seconds:.2f}", peer, f"{peer_seconds:.2f}", f"{peer_seconds / seconds:.1f}", quality]


def boltzmann_learning(family: Family, model: Path) -> Row:
    seconds = trained(BOLTZMANN, family.file, model)
    fit = family.fresh_fit(model)
    train = partial(adabmDCA.train_model, family.file, alphabet="rna", device="cpu", target_pearson=0.99)
    train(n_chains=64, n_sweeps=1, max_epochs=2)  # Numba compiles
    for chains, sweeps, rate, steps in ADABMDCA_SETTINGS:
        result, peer_seconds = cpu_timed(
            partial(train, n_chains=chains, n_sweeps=sweeps, learning_rate=rate, max_epochs=steps)
        )
        biases = result.model.params["bias"].flatten()
        couplings = result.model.params["coupling_matrix"].reshape(len(biases), -1)
        np.savez(model, W=(couplings + couplings.T) / 2, b=biases)
        if (peer_fit := family.fresh_fit(model)) >= FIT:
            break
    work = f"{family.file.stem}: pair correlations to {FIT}"
    return compared(work, seconds, "adabmDCA", peer_seconds, f"fit {fit:.3f}, {peer_fit:.3f}")


def torch_pcd(family: Family) -> dict[str, Tensor]:
    """Sums the data once. Like nnp it adds a row of weights for each column."""
    columns, letters = family.rows.shape[1], family.letters
    features, shares = family.features(family.rows), family.weights / family.weights.sum()
    means, moments, across = shares @ features, (features.T * shares) @ features, family.across_columns()
    weights, biases = torch.zeros_like(moments), (means + 1e-4).log()
    firsts = letters * torch.arange(columns)
    chains = family.rows[:CHAINS] + firsts
    gradient = torch.empty_like(weights)
    for step in range(STEPS):
        noisy_biases = (biases - torch.rand(CHAINS, len(biases)).log_().neg_().log_()).split(letters, 1)
        for column, block in enumerate(weights.split(letters, 1)):
            fields = torch.nn.functional.embedding_bag(chains, block.contiguous(), mode="sum")
            chains[:, column] = fields.add_(noisy_biases[column]).argmax(1) + letters * column
        drawn = torch.zeros(CHAINS, len(biases)).scatter_(1, chains, 1)
        rate = RATE * (1 - step / STEPS)
        weights.addcmul_(torch.addmm(moments, drawn.T, drawn, alpha=-1 / CHAINS, out=gradient), across, value=rate)
        biases.add_(means - drawn.mean(0), alpha=rate)
    return {"W": (weights + weights.T) / 2, "b": biases}


def pcd_steps(family: Family, model: Path) -> Row:
    seconds = quickest(3, PCD, file=family.file).cpu_seconds
    _, peer_seconds = cpu_timed(partial(torch_pcd, family))
    return compared(f"{family.file.stem}: {STEPS} steps of PCD, {CHAINS} chains", seconds, "PyTorch", peer_seconds, "")


class Race:
    """Stops a peer's optimiser where it has all but reached nnp's loss."""

    def __init__(self, share_left: float, first_loss: float, own_loss: float) -> None:
        self.own_loss, self.loss = own_loss, first_loss
        self.goal = own_loss + share_left * (first_loss - own_loss)

    def note(self, loss: float) -> None:
        self.loss = min(self.loss, loss)
        if loss <= self.goal:
            raise StopIteration

    def row(self, work: str, seconds: float, peer: str, optimise: Callable[[], object]) -> Row:
        def until_stopped() -> None:
            with contextlib.suppress(StopIteration):
                optimise()

        _, peer_seconds = cpu_timed(until_stopped)
        return compared(work, seconds, peer, peer_seconds, f"loss {self.own_loss:.5f}, {self.loss:.5f}")


def pseudolikelihood(family: Family, model: Path) -> Row:
    """The loss of train_potts, with its gradient written by hand."""
    seconds = trained(PSEUDOLIKELIHOOD, family.file, model)
    columns, letters = family.rows.shape[1], family.letters
    spread = (torch.arange(letters)[:, None] + torch.arange(columns)) % letters
    features = family.features(torch.cat([family.rows, spread]))
    shares = torch.cat([family.weights, torch.full([letters], 1 / letters)]) / (family.weights.sum() + 1)
    decay, across = 0.2 * (columns - 1) / float(family.weights.sum()), family.across_columns()

    def loss_of(weights: Tensor, biases: Tensor) -> float:
        logs = torch.addmm(biases, features, weights).view(-1, columns, letters).log_softmax(2).flatten(1)
        fit = shares.double() @ (logs * features).sum(1).double()
        slopes = logs.exp_().sub_(features).mul_(shares[:, None])
        half = features.T @ slopes
        weights.grad = (half + half.T).mul_(across).add_(weights, alpha=decay).div_(2)
        biases.grad = slopes.sum(0)
        return float(decay / 4 * weights.square().sum() - fit)

    own = np.load(model)
    weights, biases = torch.zeros_like(across), (shares @ features).log()
    race = Race(
        TORCH_SHARE_LEFT,
        loss_of(weights, biases),
        loss_of(torch.tensor(own["W"]).float(), torch.tensor(own["b"]).float()),
    )

    def evaluate() -> float:
        race.note(loss := loss_of(weights, biases))
        return loss

    optimiser = torch.optim.LBFGS([weights, biases], max_iter=500, history_size=10, line_search_fn="strong_wolfe")
    return race.row(f"{family.file.stem}: pseudolikelihood", seconds, "PyTorch", partial(optimiser.step, evaluate))


def inverse_ising(model: Path) -> Row:
    file = model.with_name("spins.npy")
    run_nnp(GLASS, out=file)
    spins = np.load(file).astype(np.float32)
    np.save(file, spins.astype(np.int8))
    seconds = trained(ISING, file, model)
    upper = np.triu_indices(SPINS, 1)

    def loss_of(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = np.zeros((SPINS, SPINS), np.float32)
        weights[upper] = point[SPINS:]
        odds = np.exp((spins @ (-2 * (weights + weights.T)) - 2 * point[:SPINS].astype(np.float32)) * spins)
        totals = 1 + odds
        slopes = odds / totals * spins
        half = spins.T @ slopes
        gradient = np.concatenate([slopes.sum(0), (half + half.T)[upper]], dtype=np.float64)
        return float(np.log(totals).sum(dtype=np.float64)) / len(spins), -2 / len(spins) * gradient

    own = np.load(model)
    start = np.zeros(SPINS + len(upper[0]))
    race = Race(SCIPY_SHARE_LEFT, loss_of(start)[0], loss_of(np.concatenate([own["b"], own["W"][upper]]))[0])

    def evaluate(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        loss, gradient = loss_of(point)
        race.note(loss)
        return loss, gradient

    optimise = partial(minimize, evaluate, start, jac=True, method="L-BFGS-B")
    return race.row(f"Inverse Ising: {SPINS} spins, {SPIN_ROWS:,} rows", seconds, "SciPy", optimise)


def true_contacts(family: Family, folder: Path) -> int:
    run_nnp(CONTACTS, file=family.file, out=folder / "scores.npy")
    scores = np.load(folder / "scores.npy")
    touching = np.zeros(scores.shape, bool)
    touching[tuple(np.loadtxt(family.file.with_suffix(".contacts.txt"), int).T - 1)] = True
    apart = np.triu_indices(len(scores), 6)
    return int(touching[apart][np.argsort(-scores[apart])[:TOP_PAIRS]].sum())


def timed_rows(data: Path, folder: Path) -> list[Row]:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    model = folder / "model.npz"
    rna = read_family(data.resolve() / "protein" / "RF00379.fasta", folder)
    protein = read_family(data.resolve() / "protein" / "1atzA.fas", folder)
    return [
        boltzmann_learning(rna, model),
        pcd_steps(protein, model),
        pseudolikelihood(protein, model),
        inverse_ising(model),
    ]


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(["Work", "nnp, s", "Peer", "Peer, s", "Ratio", "Result: nnp, peer"], timed_rows(data, folder))
        found = true_contacts(read_family(data.resolve() / "protein" / "1atzA.fas", folder), folder)
    print(f"True contacts among the top {TOP_PAIRS} pairs: {found}. CCMpredPy has {CCMPREDPY_CONTACTS}.\n")
