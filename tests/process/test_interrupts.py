"""Ctrl-C. Each signal waits for a sign that the work has begun, and never for a time."""

import contextlib
import json
import os
import pty
import random
import select
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

NNP = os.environ["NNP"]
PATIENCE = 120


def output_when_interrupted(sign: bytes, *words: str) -> str:
    """The sign is awaited on standard error, which is a terminal so that progress is shown."""
    terminal, its_end = pty.openpty()
    with open("output", "w") as output:
        process = subprocess.Popen([NNP, *words], stdout=output, stderr=its_end)
    os.close(its_end)

    def shown() -> Iterator[bytes]:
        with contextlib.suppress(OSError):  # the end of a terminal's output is an error
            while select.select([terminal], [], [], PATIENCE)[0]:
                yield os.read(terminal, 1000)

    try:
        seen = b""
        for count, piece in enumerate(shown()):
            assert count < 10_000, seen[-1000:]
            if sign not in seen and sign in seen + piece:
                process.send_signal(signal.SIGINT)
            seen += piece
        assert process.wait(PATIENCE) == 130, seen
    finally:
        process.kill()
        os.close(terminal)
    return Path("output").read_text()


@pytest.fixture(autouse=True)
def edges(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> list[tuple[int, int]]:
    """Of the file `graph`, in a new working folder."""
    monkeypatch.chdir(tmp_path)
    draw = random.Random(1)
    pairs = [(i, j) for i in range(150) for j in range(i) if draw.random() < 0.1]
    Path("graph").write_text("\n".join([f"150 {len(pairs)}", *(f"{j + 1} {i + 1} 1" for i, j in pairs)]))
    return pairs


@pytest.mark.parametrize(
    ("work", "sign"),
    [
        ('warn("begun")\nwhile true { }', b"begun"),
        ('schedule S { repeat 10 ** 12 { update all by gibbs } }\nrun(MaxCut(load_graph("graph")), S)', b"sampling"),
    ],
)
def test_a_script_ends(work: str, sign: bytes) -> None:
    Path("a.nnp").write_text(f'print("before")\n{work}\nprint("after")')
    assert output_when_interrupted(sign, "run", "a.nnp") == "before\n"


def test_the_solve_command_gives_the_best_so_far(edges: list[tuple[int, int]]) -> None:
    words = ["solve", "graph", "--format", "gset", "--seconds", "1000", "--json"]
    answer = json.loads(output_when_interrupted(b"solve", *words))
    assert answer["objective"] == sum(answer["state"][i] != answer["state"][j] for i, j in edges)
    assert answer["status"].endswith("interrupted")


def test_a_script_reports_one_search_and_starts_no_other() -> None:
    Path("a.nnp").write_text(2 * 'print(solve(MaxCut(load_graph("graph")), seconds = 1000).status)\n')
    (line,) = output_when_interrupted(b"solve", "run", "a.nnp").splitlines()
    assert line.startswith("best found") and line.endswith("; interrupted")


@pytest.mark.parametrize("extra", ["", "require sum(s) <= 20"])
def test_anneal_gives_local_minima_of_all_its_chains(extra: str) -> None:
    Path("a.nnp").write_text(f"""
        network Ring {{
          units s[100] : spin
          maximize s @ roll(s, 1)
          {extra}
        }}
        let states = anneal(Ring, chains = 2000, sweeps = 1e6).states
        let lonely = states != roll(states, 1, axis = 1) and states != roll(states, -1, axis = 1)
        print(len(states), all(abs(states) == 1), mean(lonely) < 0.01)
        anneal(Ring)
        print("after")
    """)
    assert output_when_interrupted(b"sampling", "run", "a.nnp") == "2000 true true\n"
