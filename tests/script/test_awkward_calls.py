"""Whatever a library function is given, it gives a value or an error that points at the call.

Each call is a sound one with one argument spoiled. A seeded share of them runs; NNP_SWEEP=1 runs all.
"""

import os
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

NNP = os.environ["NNP"]
SHARE = float(os.environ.get("NNP_SWEEP", "0.2"))

PRELUDE = """
network Trio { units s[3] : spin; s <-> s = 1 }
network Empty { }
network Mixed { units c : categorical([1, 2]); hidden g : gaussian; c <-> g = [0.5, 1] }
schedule Sweep { update all by gibbs }
let matrix = [[2, 1], [1, 2]]
let bits = [[0, 1, 1], [1, 0, 1]]
let machine = RBM(3, 2)
let stars = as_ratings([[1, 2, ?], [2, ?, 1], [1, 1, 2]])
let ranker = Recommender(stars, 2)
save(ones([3, 3]) - eye(3), "array.csv")
save({user: [1, 2], item: [1, 1], rating: [4, 5]}, "table.csv")
save(Trio, "network.npz")
let graph = load_graph("graph.txt")
"""

AWKWARD = """
0; 1; -1; 2; 0.5; ?; inf; -inf; 1e300; 1e-320; true; ""; "é"
[]; [[]]; zeros([0, 3]); zeros([2, 0, 2]); [?]; [1]; [-1, 2]; [0.5, 1, inf]; [?, ?, ?]; [[?, 1], [1, inf]]
1e308 * [[1, -1, 1]]; ones([1, 1, 1]); ones([2, 2, 3]); eye(33); [true, false, true]
["a", "b"]; ["a", ?, 1]; [[1], [2, 3]]; [Trio]; {}; {s: []}; {a: [1, 2], b: "x"}; abs; fn() = 1
Sweep; graph; stars; Trio; Empty; Mixed; machine; Latch; exact(Trio); exact(Trio).best
"""

# Sound arguments, by a parameter's name or by a function's name too. Any other that must be given is 2.
SOUND = {
    "matrix": "x a b matrix distances grid",
    "[1, 2]": "shape sorted labels values items axes numbers worth weight layers polyfit.x polyfit.y bincount.x",
    "0": "axis user item",
    "1": "condition q p bits polyfit.degree noisy.flips",
    '"a"': "text old new part path message",
    '"1"': "number.text",
    '"#."': "picture.rows",
    "[matrix, matrix]": "arrays",
    "abs": "estimate.x",
    "Trio": "net",
    "[1, -1, 1]": "state states probe probes",
    "[[1, -1, 1]]": "patterns overlap.a overlap.b",
    "bits": "data family neighbour_counts.rows",
    "train_potts(bits)": "contact_scores.net",
    "machine": "train.net features.net predict.net reconstruct.net generate.net probability.net log_likelihood.net "
    "free_energy.net reconstruction_error.net likelihood_bound.net",
    "[machine]": "machines",
    "ranker": "recommend.net predict_ratings.net evaluate_ratings.net",
    "stars": "ratings train test",
    "Xor": "evaluate.net truth_table.net simulate.net",
    "[[0, 1]]": "evaluate.inputs simulate.steps",
    "[4, 1]": "reshape.shape",
    "[1, 0]": "from_bits.bits plot.x crossing.x crossing.first",
    "[3, 4]": "plot.ys crossing.second",
    "2": "min.x max.x",
    "solve(TravellingSalesman(1 - eye(3))).best": "route.state",
    "zeros([4, 4])": "Sudoku.grid",
    '{name: ["a", "b"], monday: [0, 1]}': "Roster.staff",
    "as_ratings([[?, ?, 2], [?, 1, ?], [?, ?, ?]])": "evaluate_ratings.test",
    "Sweep": "schedule",
    "graph": "graph",
    '"array.csv"': "load.file",
    '"table.csv"': "load_table.file load_ratings.file",
    '"graph.txt"': "load_graph.file",
    '"network.npz"': "load_network.file",
    '"family.fasta"': "load_alignment.file",
    '"saved.npz"': "save.file",
    '{name: ["a", "b"], kind: ["spin", "binary"]}': "network_from_tables.variables",
    "{coefficient: [2], degree: [2], factors: [0, 1]}": "network_from_tables.terms",
    "[0, 0.5, 0]": "network_from_edges.biases",
    "[[0, 1], [2, 1]]": "network_from_edges.edges",
    "[1, -2]": "network_from_edges.weights",
}
# These are always given, to keep the work short.
SHORT = {
    "epochs": "1",
    "sweeps": "2",
    "steps": "2",
    "rows": "4",
    "trials": "1",
    "seconds": "0.001",
    "burn": "2",
    "rounds": "1",
}
# These ask for endless work, and rightly get it.
ENDLESS = {"seconds = inf", "seconds = 1e300", "seconds = 1", "seconds = 2", "seconds = 0.5", "seconds = true"}


def signatures() -> Iterator[tuple[str, list[str]]]:
    page = subprocess.check_output([NNP, "help", "library"], text=True)
    for name, parameters in re.findall(r"^- \*\*`(?:network |schedule )?(\w+)\((.+)\)`", page, re.MULTILINE):
        yield name, re.split(r", (?=\w)(?![^(\[]*[)\]])", parameters)


def calls() -> Iterator[tuple[str, list[str]]]:
    """For each function, a sound call and the spoiled ones."""
    sound = {name: value for value, names in SOUND.items() for name in names.split()}
    awkward = re.split(r"; |\n", AWKWARD.strip())
    for function, parameters in signatures():
        usual: dict[str, str | None] = {}
        for parameter in parameters:
            name = re.split(r"\W", parameter)[0]
            fallback = SHORT.get(name) if " = " in parameter else sound.get(name, "2")
            usual[name] = sound.get(f"{function}.{name}", fallback)
        # `values...`, and what comes before it, goes by position.
        by_position = max((i + 1 for i, each in enumerate(parameters) if re.fullmatch(r"\w+\.\.\.", each)), default=0)
        variants = [usual] + [usual | {name: value} for name in usual for value in awkward]
        written = [
            [value if i < by_position else f"{name} = {value}" for i, (name, value) in enumerate(each.items()) if value]
            for each in variants
        ]
        texts = [f"{function}({', '.join(arguments)})" for arguments in written if ENDLESS.isdisjoint(arguments)]
        yield texts[0], texts[1:]


def errors_of(lines: list[str], folder: Path) -> list[str]:
    """Runs the lines at the prompt, which goes on after an error."""
    (folder / "graph.txt").write_text("3 2\n1 2 1\n2 3 1\n")
    (folder / "family.fasta").write_text(">a\nAC-\n>b\nAGU\n")
    script = "".join(f'warn("line {number}")\n{line}\n' for number, line in enumerate([*lines, ""]))
    result = subprocess.run(
        [NNP, "--backend", "interp", "--threads", "1"],
        input=PRELUDE + script,
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        timeout=300,
    )
    prelude, *reports = re.split(r"^warning: line \d+\n(?:.*\n){3}", result.stderr, flags=re.MULTILINE)
    assert prelude == ""
    assert len(reports) > len(lines), f"{lines[len(reports) - 1]} ends the session: {reports[-1]}"
    assert (result.returncode, reports[-1]) in [(0, ""), (1, "")]
    return reports[:-1]


def test_every_function_has_a_sound_call(tmp_path: Path) -> None:
    # One of these never succeeds, and the other only in a schedule.
    lines = [sound for sound, _ in calls() if not sound.startswith(("error(", "twin("))]
    assert not [
        line + report for line, report in zip(lines, errors_of(lines, tmp_path), strict=True) if "error: " in report
    ]


def test_a_spoiled_call_gives_a_value_or_a_placed_error(tmp_path: Path) -> None:
    chance = random.Random(1)
    lines = [line for _, spoiled in calls() for line in spoiled if chance.random() < SHARE]
    faults = [
        f"{line}: {report}"
        for line, report in zip(lines, errors_of(lines, tmp_path), strict=True)
        if re.search(r"at fault|std::|runtime error|\bnan\b|^error: .*\n(?! *--> <input)", report, re.MULTILINE)
    ]
    assert not faults, "".join(faults)
