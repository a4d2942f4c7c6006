"""Training of restricted and deep machines on MNIST, beside PyTorch and scikit-learn."""

import gzip
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import cpu_timed, print_table, quickest, run_nnp
from numpy.typing import NDArray
from sklearn.neural_network import BernoulliRBM

HIDDEN = 500
BATCH = 64
EPOCHS = 2
RATE = 0.1
SKLEARN_RATE = 0.02  # its rate cannot fall, so it needs a lower one
TOP = 1000  # the deep machine's second hidden layer
DEEP_RATE = 0.01
TOLERANCE = 1 / 64  # PyTorch's mean field stops where nnp's does
MEAN_FIELD_SWEEPS = 10

TRAIN = f"""
param images = ""
param scale = 1
param out = ""
param persistent = false
param centre = true
param epochs = {EPOCHS}
let rows = reshape(load(images), [-1, 784]) / scale
let rule = if persistent {{ pcd(1) }} else {{ cd(1) }}
if epochs > 0 {{
  let net = train(RBM(784, {HIDDEN}), rows, rule, epochs, batch = {BATCH}, rate = {RATE}, centre = centre)
  if out != "" {{ save({{W: weights(net, "v", "h"), b: biases(net, "v"), c: biases(net, "h")}}, out) }}
}}
"""
MACHINE = f"""
param model = ""
let parts = load(model)
network Machine {{
  visible v[784] : binary bias parts.b
  hidden h[{HIDDEN}] : binary bias parts.c
  v <-> h = parts.W
}}
"""
SCORE = """
param images = ""
let test = load(images)
print(mean(log_likelihood(Machine, test, log_partition = ais(Machine, chains = 64, steps = 5000))))
print(mean(reconstruction_error(Machine, test)))
"""
DEEP_START = f"""
param images = ""
param out = ""
param stacked = true
let layers = if stacked {{ train_stack(load(images), [{HIDDEN}, {TOP}], epochs = 2) }} else {{ [784, {HIDDEN}, {TOP}] }}
# A step of no length gives the weights that training would start from.
save(train(DBM(layers, load(images)), load(images)[:5000], epochs = 1, rate = 0), out)
"""
DEEP_PARTS = f"""
param start = ""
param out = ""
let net = load_network(start)
save({{W: weights(net, "v", "h")[:, :{HIDDEN}], U: weights(net, "h")[:{HIDDEN}, {HIDDEN}:], b: biases(net, "v"),
       c: biases(net, "h")}}, out)
"""
DEEP_TRAIN = f"""
param images = ""
param start = ""
param epochs = 1
let rows = load(images)
let net = load_network(start)
if epochs > 0 {{ net = train(net, rows, pcd(1), epochs, batch = {BATCH}, rate = {DEEP_RATE}, centre = false) }}
print(mean(reconstruction_error(net, rows[:512])))
"""

Parts = dict[str, NDArray[np.float32]]


def coin_images(path: Path) -> NDArray[np.uint8]:
    grey = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, 784)
    return (np.random.default_rng(0).integers(255, size=grey.shape, dtype=np.uint8) < grey).astype(np.uint8)


def draw(chances: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    return out.uniform_().lt_(chances)


def torch_cd(rows: torch.Tensor) -> Parts:
    """Allocates nothing in the loop, and adds both phases to the weights in one product."""
    weights = 0.01 * torch.randn(784, HIDDEN)
    visible_biases, hidden_biases = torch.logit(rows.mean(0), 1e-4), torch.zeros(HIDDEN)
    visible, means = torch.empty(2 * BATCH, 784), torch.empty(2 * BATCH, HIDDEN)
    hidden, chances = torch.empty(BATCH, HIDDEN), torch.empty(BATCH, 784)
    (given, dreamt), (given_means, dreamt_means) = visible.split(BATCH), means.split(BATCH)
    signs = torch.cat([torch.ones(BATCH), -torch.ones(BATCH)])
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(rows)).split(BATCH) if len(batch) == BATCH]
    for step, batch in enumerate(batches):
        torch.index_select(rows, 0, batch, out=given)
        draw(torch.addmm(hidden_biases, given, weights, out=given_means).sigmoid_(), hidden)
        draw(torch.addmm(visible_biases, hidden, weights.T, out=chances).sigmoid_(), dreamt)
        torch.addmm(hidden_biases, dreamt, weights, out=dreamt_means).sigmoid_().neg_()
        rate = RATE * (1 - step / len(batches)) / BATCH
        weights.addmm_(visible.T, means, alpha=rate)
        visible_biases.addmv_(visible.T, signs, alpha=rate)
        hidden_biases.add_(means.sum(0), alpha=rate)
    return {"W": weights.numpy(), "b": visible_biases.numpy(), "c": hidden_biases.numpy()}


class TorchDeep:
    """A deep machine of two hidden layers, which allocates nothing in its loops. Mean field starts as nnp's does."""

    def __init__(self, parts: Parts) -> None:
        self.lower, self.upper, self.biases, hidden_biases = (torch.tensor(parts[name]).float() for name in "WUbc")
        self.middle_biases, self.top_biases = hidden_biases.split([HIDDEN, TOP])
        self.from_below, self.spare = torch.empty(BATCH, HIDDEN), torch.empty(BATCH, TOP)
        self.top_start = torch.zeros(TOP)

    def settle(self, rows: torch.Tensor, middle: torch.Tensor, top: torch.Tensor) -> None:
        torch.addmm(self.middle_biases, rows, self.lower, out=self.from_below)
        torch.add(self.from_below, self.upper @ self.top_start, out=middle).sigmoid_()
        top.copy_(self.top_start)
        for _ in range(MEAN_FIELD_SWEEPS):
            torch.addmm(self.top_biases, middle, self.upper, out=self.spare).sigmoid_()
            has_settled = top.sub_(self.spare).abs_().max() <= TOLERANCE
            top.copy_(self.spare)
            if has_settled:
                break
            torch.addmm(self.from_below, top, self.upper.T, out=middle).sigmoid_()

    def learn(self, rows: torch.Tensor) -> None:
        visible, middle, top = (torch.empty(2 * BATCH, width) for width in (784, HIDDEN, TOP))
        (given, dreamt), (middle_means, dreamt_means), (top_means, dreamt_top) = (
            layer.split(BATCH) for layer in (visible, middle, top)
        )
        chains, chances = torch.empty(BATCH, HIDDEN), torch.empty(BATCH, 784)
        signs = torch.cat([torch.ones(BATCH), -torch.ones(BATCH)])
        batches = [batch for batch in torch.randperm(len(rows)).split(BATCH) if len(batch) == BATCH]
        for step, batch in enumerate(batches):
            self.settle(torch.index_select(rows, 0, batch, out=given), middle_means, top_means)
            self.top_start.lerp_(top_means.mean(0), 1 / min(step + 1, 50))
            if step == 0:
                draw(middle_means, chains)
            draw(torch.addmm(self.biases, chains, self.lower.T, out=chances).sigmoid_(), dreamt)
            draw(torch.addmm(self.top_biases, chains, self.upper, out=self.spare).sigmoid_(), dreamt_top)
            torch.addmm(self.middle_biases, dreamt, self.lower, out=dreamt_means)
            draw(dreamt_means.addmm_(dreamt_top, self.upper.T).sigmoid_(), chains)
            dreamt_means.neg_()
            rate = DEEP_RATE * (1 - step / len(batches)) / BATCH
            self.lower.addmm_(visible.T, middle, alpha=rate)
            self.upper.addmm_(middle.T, top, alpha=rate)
            self.biases.addmv_(visible.T, signs, alpha=rate)
            self.middle_biases.add_(middle.sum(0), alpha=rate)
            self.top_biases.addmv_(top.T, signs, alpha=rate)

    def reconstruction_error(self, rows: torch.Tensor) -> float:
        middle, top = torch.empty(BATCH, HIDDEN), torch.empty(BATCH, TOP)
        errors = []
        for batch in rows.split(BATCH):
            self.settle(batch, middle, top)
            errors.append((torch.addmm(self.biases, middle, self.lower.T).sigmoid_() - batch).square().mean())
        return float(torch.stack(errors).mean())


def sklearn_pcd(rows: NDArray[np.float32]) -> Parts:
    model = BernoulliRBM(HIDDEN, learning_rate=SKLEARN_RATE, batch_size=BATCH, n_iter=EPOCHS, random_state=0).fit(rows)
    return {"W": model.components_.T, "b": model.intercept_visible_, "c": model.intercept_hidden_}


def save_parts(path: Path, parts: Parts) -> None:
    np.savez(path, W=parts["W"], b=parts["b"], c=parts["c"])


def compare_training(mnist: Path, folder: Path) -> None:
    images, test, model = folder / "train.npy", folder / "test.npy", folder / "model.npz"
    np.save(images, coin_images(mnist / "train-images-idx3-ubyte.gz"))
    np.save(test, coin_images(mnist / "t10k-images-idx3-ubyte.gz")[:2000])
    rows = np.load(images).astype(np.float32)
    loading = run_nnp(TRAIN, images=images, epochs=0).cpu_seconds

    def scores() -> list[str]:
        likelihood, error = run_nnp(MACHINE + SCORE, model=model, images=test).numbers
        return [f"{likelihood:.1f}", f"{error:.4f}"]

    def ours(**params: str) -> float:
        return run_nnp(TRAIN, 1, "auto", images=images, out=model, **params).cpu_seconds - loading

    def theirs(fit: Callable[[], Parts]) -> float:
        parts, seconds = cpu_timed(fit)
        save_parts(model, parts)
        return seconds

    table = []
    first: dict[str, float] = {}
    trainers: list[tuple[str, str, Callable[[], float]]] = [
        ("CD-1", "nnp, not centred", lambda: ours(centre="false")),  # the same steps as PyTorch's
        ("CD-1", "nnp", ours),
        ("CD-1", "PyTorch", lambda: theirs(lambda: torch_cd(torch.from_numpy(rows)))),
        ("PCD-1", "nnp", lambda: ours(persistent="true")),
        ("PCD-1", "scikit-learn", lambda: theirs(lambda: sklearn_pcd(rows))),
    ]
    for rule, program, train in trainers:
        seconds = train()
        table.append(
            [rule, program, f"{seconds / EPOCHS:.2f}", f"{seconds / first.setdefault(rule, seconds):.1f}", *scores()]
        )
    print_table(["Rule", "Program", "Seconds an epoch", "Times nnp's", "Test log-likelihood", "Squared error"], table)


def compare_deep(mnist: Path, folder: Path) -> None:
    """Both programs go on from the same weights, as the sweeps that mean field takes depend on them."""
    images, start, parts = folder / "train.npy", folder / "deep.npz", folder / "parts.npz"
    np.save(images, coin_images(mnist / "train-images-idx3-ubyte.gz"))
    rows = torch.from_numpy(np.load(images).astype(np.float32))
    table = []
    for name, stacked in [("a trained stack", "true"), ("random weights", "false")]:
        run_nnp(DEEP_START, images=images, out=start, stacked=stacked)
        run_nnp(DEEP_PARTS, start=start, out=parts)
        measured = run_nnp(DEEP_TRAIN, images=images, start=start)
        ours = measured.cpu_seconds - run_nnp(DEEP_TRAIN, images=images, start=start, epochs=0).cpu_seconds
        peer = TorchDeep(np.load(parts))
        _, theirs = cpu_timed(partial(peer.learn, rows))
        table += [
            [name, "nnp", f"{ours:.2f}", "1", f"{measured.numbers[0]:.4f}"],
            [name, "PyTorch", f"{theirs:.2f}", f"{theirs / ours:.1f}", f"{peer.reconstruction_error(rows[:512]):.4f}"],
        ]
    print_table(["Deep machine from", "Program", "Seconds an epoch", "Times nnp's", "Squared error"], table)


def compare_threads(mnist: Path) -> None:
    """From the grey levels in the original file."""
    images = mnist / "train-images-idx3-ubyte.gz"
    loading = quickest(3, TRAIN, images=images, scale=255, epochs=0).wall_seconds
    runs = [quickest(3, TRAIN, threads, images=images, scale=255, epochs=2 * EPOCHS) for threads in (1, 2)]
    seconds = [(measured.wall_seconds - loading) / (2 * EPOCHS) for measured in runs]
    print_table(
        ["Threads", "Seconds an epoch, by the clock", "Speed", "Peak MB"],
        [
            [index + 1, f"{seconds[index]:.2f}", f"{seconds[0] / seconds[index]:.2f}", f"{measured.peak_megabytes:.0f}"]
            for index, measured in enumerate(runs)
        ],
    )


def run(data: Path) -> None:
    torch.set_num_threads(1)
    compare_threads(data / "mnist")
    with tempfile.TemporaryDirectory() as folder, torch.inference_mode():
        compare_training(data / "mnist", Path(folder))
        compare_deep(data / "mnist", Path(folder))
