"""How often the default calls are right on networks with several modes, which are too large to sum out.

Each answer has a closed form, a sum over a few counts. MODES_SEEDS=FIRST:END draws other networks than 0:200.
"""

import itertools
import math
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import NNP, print_table
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Random = np.random.Generator

ROWS = 16000
TOLERANCE = 0.05
ERRORS = 5


@dataclass
class Case:
    body: str  # of the network, which may name the arrays
    arrays: dict[str, Floats]
    log_partition: float
    visible: Floats  # the mean of each unit
    hidden: Floats = field(default_factory=lambda: np.zeros(0))
    values: int = 0  # of a categorical unit
    # The probability of each value, for categorical units.
    shares: Floats | None = None


def log_choose(n: int) -> Floats:
    return np.array([math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) for k in range(n + 1)])


def normalised(logs: Floats) -> tuple[float, Floats]:
    total = float(np.logaddexp.reduce(logs))
    return total, np.exp(logs - total)


def signs(random: Random, *shape: int) -> Floats:
    return np.asarray(2 * random.integers(2, size=shape) - 1, dtype=np.float64)


def log_2cosh(x: Floats) -> Floats:
    return np.asarray(np.logaddexp(x, -x))


def disguised(
    random: Random, weights: Floats, biases: Floats, log_partition: float, means: Floats, hidden: int = 0
) -> Case:
    """A network of spins, under a random gauge and order, as spins or as bits. Any hidden units come last."""
    count = len(biases)
    visible = count - hidden
    order = np.concatenate([random.permutation(visible), visible + random.permutation(hidden)])
    gauge = signs(random, count)
    weights = (weights * np.outer(gauge, gauge))[np.ix_(order, order)]
    np.fill_diagonal(weights, 0)
    biases, means = (biases * gauge)[order], (means * gauge)[order]
    domain = str(random.choice(["spin", "binary"]))
    if domain == "binary":
        log_partition -= weights.sum() / 2 - biases.sum()
        weights, biases, means = 4 * weights, 2 * biases - 2 * weights.sum(axis=1), (means + 1) / 2
    groups = [f"visible v[{visible}] : {domain} bias a"]
    arrays = {"a": biases[:visible], "W": weights[:visible, visible:] if hidden else weights}
    if hidden:
        groups.insert(random.integers(2), f"hidden h[{hidden}] : {domain} bias b")
        arrays["b"] = biases[visible:]
    body = "\n".join([*groups, f"v <-> {'h' if hidden else 'v'} = W"])
    return Case(body, arrays, log_partition, means[:visible], means[visible:])


def teams(random: Random, count: int, log_odds: Floats, strength: float) -> Case:
    """An RBM whose hidden units are in teams. A team that is on pulls the visible units towards its own pattern."""
    visible, size = int(random.integers(50, 160)), int(random.integers(36, 49)) // count
    background = random.normal(0, random.uniform(0, 0.3), visible)
    pulls = signs(random, count, visible) * random.uniform(0.6, 1.4, (count, visible)) * strength / size
    gains = (log_2cosh(background + size * pulls) - log_2cosh(background)).sum(axis=1)
    team_biases = (log_odds - gains) / size
    on = np.array(list(itertools.product(range(size + 1), repeat=count)))
    fields = background + on @ pulls
    total, shares = normalised(log_choose(size)[on].sum(axis=1) + on @ team_biases + log_2cosh(fields).sum(axis=1))

    # A hidden bit is (1 + s) / 2.
    block, hidden_biases = np.repeat(pulls, size, axis=0).T / 2, np.repeat(team_biases, size) / 2
    hidden = count * size
    weights = np.block([[np.zeros((visible, visible)), block], [block.T, np.zeros((hidden, hidden))]])
    biases = np.concatenate([background + block.sum(axis=1), hidden_biases])
    means = np.concatenate([shares @ np.tanh(fields), np.repeat(2 * shares @ on / size - 1, size)])
    return disguised(random, weights, biases, total - hidden_biases.sum(), means, hidden)


def narrow_in_rbm(random: Random) -> Case:
    return teams(random, 1, random.uniform(-3, 6, 1), random.uniform(1.5, 4))


def mixture(random: Random) -> Case:
    count = int(random.integers(2, 5))
    return teams(random, count, random.uniform(-2, 4, count), random.uniform(1.2, 3))


def narrow_in_power(random: Random) -> Case:
    """The energy is a power of the overlap with one pattern, which is flat around nearly all states."""
    count, power = int(random.integers(40, 140)), int(random.integers(3, 7))
    pattern = signs(random, count)
    overlaps = np.linspace(-1, 1, count + 1)
    depth = count * math.log(2) + random.uniform(-3, 4)
    total, shares = normalised(log_choose(count) + depth * overlaps**power)
    body = f"visible v[{count}] : spin\nmaximize {depth / count**power!r} * (pattern @ v) ** {power}"
    return Case(body, {"pattern": pattern}, total, pattern * (shares @ overlaps))


def memories(random: Random) -> Case:
    """A Hopfield net with fields. Units that agree in every pattern are alike, so only their sum matters."""
    patterns = int(random.integers(2, 4))
    kinds = np.array([(1, *rest) for rest in itertools.product((-1, 1), repeat=patterns - 1)], dtype=float)
    sizes = random.integers(48, 110, len(kinds)) // len(kinds)
    count = int(sizes.sum())
    coupling = kinds @ kinds.T * random.uniform(1.3, 3) / count
    fields = kinds @ random.normal(0, 1, patterns) / count
    ups = np.indices(tuple(sizes + 1)).reshape(len(sizes), -1).T
    sums = 2 * ups - sizes
    logs = ((sums @ coupling) * sums).sum(axis=1) / 2 - np.diag(coupling) @ sizes / 2 + sums @ fields
    total, shares = normalised(logs + sum(log_choose(size)[ups[:, kind]] for kind, size in enumerate(sizes)))
    of_unit = np.repeat(np.arange(len(sizes)), sizes)
    return disguised(
        random, coupling[np.ix_(of_unit, of_unit)], fields[of_unit], total, (shares @ sums / sizes)[of_unit]
    )


def curie_weiss(random: Random) -> Case:
    """At its critical point, or on the line of first-order transitions below it."""
    count = int(random.integers(50, 220))
    coupling = (random.uniform(0.97, 1.15) if random.integers(2) else random.uniform(1.15, 3)) / count
    bias = random.normal(0, 1) / count
    sums = np.arange(-count, count + 1, 2)
    total, shares = normalised(log_choose(count) + coupling * (sums**2 - count) / 2 + bias * sums)
    return disguised(
        random, np.full((count, count), coupling), np.full(count, bias), total, np.full(count, shares @ sums / count)
    )


def potts(random: Random) -> Case:
    """Fully connected, where the disordered and ordered phases coexist. Each unit names its values its own way."""
    values = int(random.integers(3, 11))
    count = int(random.integers(40, 40 + 150 // values))
    coupling = 2 * (values - 1) * math.log(values - 1) / (values - 2) * random.uniform(0.99, 1.02) / count
    fields = random.normal(0, 0.7, values) / count
    n = np.arange(count + 1)
    log_factorials = np.array([math.lgamma(k + 1) for k in n])
    terms = [coupling * n * (n - 1) / 2 + one * n - log_factorials for one in fields]

    def log_sum_over_counts(factors: list[Floats]) -> float:
        product = factors[0]
        for factor in factors[1:]:
            product = np.array([np.logaddexp.reduce(product[: k + 1] + factor[k::-1]) for k in n])
        return float(product[count] + log_factorials[count])

    total = log_sum_over_counts(terms)
    log_share = np.log(np.maximum(n, 1e-300) / count)
    of_colour = np.exp(
        [log_sum_over_counts([*terms[:c], terms[c] + log_share, *terms[c + 1 :]]) - total for c in range(values)]
    )
    colours = np.array([random.permutation(values) for _ in range(count)])
    units = np.repeat(np.arange(count), values)
    weights = coupling * (colours.reshape(-1, 1) == colours.reshape(1, -1)) * (units[:, None] != units)
    body = f"visible v[{count}] : categorical(0..{values}) bias a\nv <-> v = W"
    shares = of_colour[colours]
    return Case(
        body, {"a": fields[colours], "W": weights}, total, shares @ np.arange(values), values=values, shares=shares
    )


KINDS: dict[str, Callable[[Random], Case]] = {
    "Narrow mode in an RBM": narrow_in_rbm,
    "Narrow mode in a power": narrow_in_power,
    "Mixture in an RBM": mixture,
    "Hopfield net with fields": memories,
    "Curie-Weiss": curie_weiss,
    "Potts": potts,
}


@dataclass
class Question:
    """The script leaves `found`, and its standard `error` if the call gives one."""

    script: str
    truth: Floats


def questions(case: Case) -> dict[str, Question]:
    blank = f"full({len(case.visible)}, ?)"
    # Draws are judged by the mean of each unit, or by the share of each value of a categorical one.
    seen = f"hstack([v == c for c in 0..{case.values}])" if case.values else "v"
    truth = case.visible if case.shares is None else case.shares.T.ravel()
    means = f"let seen = 1 * {seen}\nlet found = mean(seen, axis = 0)\n"
    asked = {
        "ais": Question(
            "let z = ais(Net)\nlet found = [z.log_partition]\nlet error = z.error", np.array([case.log_partition])
        ),
        "sample": Question(
            f"let drawn = sample(Net, {ROWS})\nlet v = drawn.states.v\n{means}"
            "let error = std(seen, axis = 0) / sqrt(drawn.effective_size)",
            truth,
        ),
        "generate": Question(f"let v = generate(Net, {ROWS}).v\n{means}let error = 0", truth),
        "predict": Question(f"let found = predict(Net, {blank}).v\nlet error = 0", case.visible),
    }
    if len(case.hidden):
        asked["features"] = Question(f"let found = features(Net, {blank}).h\nlet error = 0", case.hidden)
    return asked


def miss_of(case: Case, question: Question, folder: Path, seed: int) -> float | None:
    """The worst miss over what is allowed, so that above 1 is wrong. It is None where nnp refuses."""
    loads = "".join(f'let {name} = load("{name}.npy")\n' for name in case.arrays)
    saving = 'save(stack([found, error + 0 * found]), "out.npy")'
    script = f"{loads}network Net {{\n{case.body}\n}}\n{question.script}\n{saving}\n"
    (folder / "ask.nnp").write_text(script)
    command = [str(NNP), "run", "ask.nnp", "--threads", "1", "--seed", str(seed)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        if not any(words in done.stderr for words in ("do not mix", "missed", "too rough")):
            raise RuntimeError(done.stderr)
        return None
    found, error = np.load(folder / "out.npy")
    return float(np.max(np.abs(found - question.truth) / np.maximum(TOLERANCE, ERRORS * error)))


def misses_of(seed: int) -> tuple[str, dict[str, float | None]]:
    kind = list(KINDS)[seed % len(KINDS)]
    case = KINDS[kind](np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        for name, array in case.arrays.items():
            np.save(Path(folder, f"{name}.npy"), array)
        return kind, {call: miss_of(case, one, Path(folder), seed) for call, one in questions(case).items()}


def run(data: Path) -> None:
    del data
    seeds = range(*map(int, os.environ.get("MODES_SEEDS", "0:200").split(":")))
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    worst: defaultdict[str, float] = defaultdict(float)
    for seed, (kind, misses) in zip(seeds, ThreadPoolExecutor(os.cpu_count()).map(misses_of, seeds), strict=True):
        print(f"seed {seed}", end="\r", file=sys.stderr)
        for call, miss in misses.items():
            if miss is None or not miss <= 1:
                print(
                    f"seed {seed}, {kind}: `{call}` " + ("refused" if miss is None else f"is wrong: {miss:.2f}"),
                    flush=True,
                )
        given = [miss for miss in misses.values() if miss is not None]
        for row in (kind, "All"):
            counts[row].update(networks=1, answered=int(len(given) == len(misses)), calls=len(misses))
            counts[row].update(wrong=sum(not miss <= 1 for miss in given))
            worst[row] = max([worst[row], *given])
    print_table(
        ["Kind", "Networks", "Answered by every call", "Wrong calls", "Worst miss over the limit"],
        [
            [
                row,
                count["networks"],
                count["answered"],
                count["wrong"],
                f"{worst[row]:.2f}",
            ]
            for row in (*KINDS, "All")
            if (count := counts[row])
        ],
    )
    times = os.times()
    print(f"{(times.children_user + times.children_system) / counts['All']['calls']:.2f} CPU seconds a call\n")
