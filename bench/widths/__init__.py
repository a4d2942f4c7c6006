"""The parts of `bench width`. Each module here has a function rows(data), which yields one Row for each job."""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import run_nnp


@dataclass(frozen=True)
class Row:
    work: str
    interface: str  # script, command, Python or C++
    peer: str
    seconds: float  # of CPU
    peer_seconds: float


def in_turns(sides: Sequence[Callable[[int], object]], repeats: int = 5) -> list[float]:
    """The least CPU time of side(0), side(1) and so on, for each side. The number picks a model not seen before.

    The sides take turns, so that a slow spell of the machine falls on all.
    """
    least = [float("inf")] * len(sides)
    for repeat in range(repeats):
        for index, side in enumerate(sides):
            start = time.process_time()
            side(repeat)
            least[index] = min(least[index], time.process_time() - start)
    return least


def script_seconds(setup: str, work: str, repeats: int = 3, **arrays: Any) -> float:
    """The CPU time that `work` adds to the script `setup`, with its compilation. The arrays are loaded by name."""
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.save(Path(folder, name), array)
            setup = f'let {name} = load("{folder}/{name}.npy")\n{setup}'
        texts = (setup, f"{setup}\n{work}")
        before, after = np.min([[run_nnp(text).cpu_seconds for text in texts] for _ in range(repeats)], axis=0)
    return float(after - before)
