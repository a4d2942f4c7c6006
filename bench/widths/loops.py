"""Scalar work in a script against CPython, in loops of 100, 3,000 and 100,000 turns, and the command's start."""

import math
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dimod
import nnp
from harness import NNP
from script_race import entries, seconds_each, worst_of

from widths import Row

# A name, and the body of `for i in 0..n` in each language. A `\\` ends a line of Python.
BODIES = r"""
arithmetic | t += i * 0.5 - i / 3 | t += i * 0.5 - i / 3
remainders | t = (t * 31 + i) % 1009 + i // 7 | t = (t * 31 + i) % 1009 + i // 7
if and else | if 9 < i < 500 or not i % 3 { t += 1 } else { t -= 2 } | if 9 < i < 500 or not i % 3: t += 1\else: t -= 2
while and let | let j = i; while j > 9 { j = j / 8 }; t += j | j = i\while j > 9: j = j / 8\t += j
builtins | t += abs(i - 5) + max(i, 9) + len(xs) | t += abs(i - 5) + max(i, 9) + len(xs)
sqrt, exp and sin | t += sqrt(i) * exp(-i / n) + sin(i) | t += sqrt(i) * exp(-i / n) + sin(i)
random numbers | t += random() + randint(9) | t += random() + randrange(9)
a script's function | t += mix(i, 2) | t += mix(i, 2)
recursion | t += fib(i % 5) | t += fib(i % 5)
reading elements | t += xs[i] * xs[i - 1] | t += xs[i] * xs[i - 1]
assigning elements | xs[i] = xs[i - 1] * 0.5 + 1 | xs[i] = xs[i - 1] * 0.5 + 1
a matrix | grid[i % 9, i % 7] += grid[3][i % 5] / n | grid[i % 9][i % 7] += grid[3][i % 5] / n
pairs | let (a, b) = (i, t); t = a - b | a, b = i, t\t = a - b
appending | grown = append(grown, i / 2) | grown.append(i / 2)
comprehensions | t += sum(j * j for j in 0..9 if j != i) | t += sum(j * j for j in range(9) if j != i)
fields | point.x += point.y * i | point["x"] += point["y"] * i
making records | point = {x: i, y: t} | point = {"x": i, "y": t}
counting by key | counts[words[i % 50]] += 1 | counts[words[i % 50]] += 1
comparing strings | if words[i % 50] == "w7" { t += 1 } | if words[i % 50] == "w7": t += 1
joining strings | line += words[i % 50] + " " | line += words[i % 50] + " "
formatting | line = "{i}: {i / 7:.3f}" | line = f"{i}: {i / 7:.3f}"
functions of strings | line = join(split(upper(" a bc d")), "-") | line = "-".join(" a bc d".upper().split())
"""

OUR_FUNCTIONS = "fn mix(a, b) = a * b + 1; fn fib(k) = if k < 2 { k } else { fib(k - 1) + fib(k - 2) }"
THEIR_FUNCTIONS = "def mix(a, b): return a * b + 1\ndef fib(k): return k if k < 2 else fib(k - 1) + fib(k - 2)"
OUR_START = 'let t = 0; let grown = []; let line = ""; let point = {x: 0, y: 2}'
THEIR_START = 't = 0; grown = []; line = ""; point = {"x": 0, "y": 2}'

# A name, a statement for each edge, and how dimod states the same.
WEIGHTS = """
a weight for each edge | s[i] <-> s[j] = w | model.add_quadratic(i, j, w)
a term for each edge | minimize w * s[i] * s[j] | model.add_quadratic(i, j, w)
"""

SIZES = (100, 3000, 100_000)


def loop_seconds(ours: str, theirs: str, n: int, at_top: bool) -> list[float]:
    words = [f"w{number}" for number in range(50)]
    given = {"n": n, "xs": [random.random() for _ in range(n)], "grid": [[1.0] * 9 for _ in range(9)], "words": words}
    space: dict[str, Any] = vars(math) | vars(random) | given | {"counts": dict.fromkeys(words, 0)}
    session = nnp.Session(threads=1)
    for name in [*given, "counts"]:
        session[name] = space[name]
    session.eval(OUR_FUNCTIONS)
    exec(THEIR_FUNCTIONS, space)
    our_loop = f"for _ in 0..count {{ {OUR_START}; for i in 0..n {{ {ours} }} }}"
    their_loop = f"for _ in range(count):\n  {THEIR_START}\n  for i in range(n):\n   " + theirs.replace("\\", "\n   ")
    if at_top:
        code = compile(their_loop, "loop", "exec")
        return seconds_each(
            [
                lambda count: session.eval(f"let count = {count}; {our_loop}"),
                lambda count: exec(code, space | {"count": count}),
            ]
        )
    session.eval(f"fn work(count) {{ {our_loop} }}")
    exec(f"def work(count):\n {their_loop}", space)
    return seconds_each([session["work"], space["work"]])


def weights_seconds(ours: str, theirs: str, n: int) -> list[float]:
    edges = [(i, i + random.randint(1, 50), random.random()) for i in range(n)]
    session = nnp.Session(threads=1)
    session["edges"] = edges
    session.eval(f"network Graph(n) {{ units s[n] : spin; for (i, j, w) in edges {{ {ours} }} }}")
    session.eval(f"fn work(count) {{ for _ in 0..count {{ let made = Graph({n + 50}) }} }}")
    space: dict[str, Any] = {"edges": edges, "Model": dimod.BinaryQuadraticModel}
    exec(f"def work(count):\n for _ in range(count):\n  model = Model('SPIN')\n  for i, j, w in edges: {theirs}", space)
    return seconds_each([session["work"], space["work"]])


def process_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def rows(data: Path) -> Iterator[Row]:
    for work, ours, theirs in entries(BODIES):
        for at_top in (False, True) if work in ("arithmetic", "a script's function") else (False,):
            timings = (loop_seconds(ours, theirs, n, at_top) for n in SIZES)
            yield worst_of(work + ", at top level" * at_top, "CPython", timings)
    for work, ours, theirs in entries(WEIGHTS):
        yield worst_of(work, "dimod", (weights_seconds(ours, theirs, n) for n in SIZES))
    with tempfile.NamedTemporaryFile("w", suffix=".nnp") as script:
        print("print(sum(0..9))", file=script, flush=True)
        starts = [
            (process_seconds(NNP, "run", script.name), process_seconds(sys.executable, "-c", "import numpy"))
            for _ in range(3)
        ]
    yield Row("starting", "command", "import numpy", *map(min, zip(*starts, strict=True)))
