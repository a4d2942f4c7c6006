"""The parts of `bench width`. Each module here has a function rows(data), which yields one Row for each job."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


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
