"""What the benchmarks share: running the nnp command, timing a peer, and printing a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

BENCH = Path(__file__).resolve().parent
NNP = Path(os.environ.get("NNP", BENCH.parent / "build" / "bin" / "nnp")).resolve()


@dataclass(frozen=True)
class Measured:
    """One whole process, from start to exit."""

    output: str
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float

    @property
    def numbers(self) -> list[float]:
        return [float(word) for word in self.output.split()]


def run_command(*arguments: str | Path) -> Measured:
    """Runs nnp with those arguments. The kernel cache is off, so compiling is always counted."""
    command: list[str | Path] = [sys.executable, "-S", BENCH / "measure.py", NNP, *arguments]
    printed = subprocess.check_output(command, text=True, env=os.environ | {"NNP_CACHE": ""})
    output, _, figures = printed.rpartition("\n")
    return Measured(output, *map(float, figures.split()))


def run_nnp(script: Path | str, threads: int = 1, backend: str = "auto", **params: object) -> Measured:
    """Runs a script, given as a path or as its text, with a --set for each of the params."""
    if isinstance(script, str):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "script.nnp")
            path.write_text(script)
            return run_nnp(path, threads, backend, **params)
    settings = [word for name, value in params.items() for word in ("--set", f"{name}={value}")]
    return run_command("run", script, "--threads", str(threads), "--backend", backend, *settings)


def quickest(repeats: int, script: Path | str, threads: int = 1, backend: str = "auto", **params: object) -> Measured:
    """The best of several runs, which is the one that other work on the machine disturbed least."""
    return min((run_nnp(script, threads, backend, **params) for _ in range(repeats)), key=lambda run: run.wall_seconds)


def cpu_timed(work: Callable[[], T]) -> tuple[T, float]:
    """What the work returns, and the CPU seconds that it took."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, ready for docs/performance.md."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print(flush=True)
