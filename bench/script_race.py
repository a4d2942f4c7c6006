"""Times a piece of a script beside the same in Python, for the tables of such pieces in `bench width`."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from widths import Row, in_turns

# Of one timing, which repeats quicker work until it takes this long.
LEAST_SECONDS = 0.004

Side = Callable[[int], object]  # does the work so many times


def entries(table: str) -> Iterator[list[str]]:
    """Each line, or each part of one between `;;`, cut at each `|`. MATCH=regex keeps only some."""
    for entry in re.split(r";;|\n", table):
        if entry.strip() and re.search(os.environ.get("MATCH", ""), entry):
            yield [part.strip() for part in entry.split(" | ")]


def seconds_each(sides: list[Side]) -> list[float]:
    counts = []
    for side in sides:
        side(1)  # which loads what it needs
        count, seconds = 1, 0.0
        while seconds < LEAST_SECONDS:
            count = count if seconds == 0 else int(count * 1.3 * LEAST_SECONDS / seconds) + 1
            start = time.process_time()
            side(count)
            seconds = time.process_time() - start
        counts.append(count)
    turns = [lambda _, side=side, count=count: side(count) for side, count in zip(sides, counts, strict=True)]
    return [seconds / count for seconds, count in zip(in_turns(turns, 2), counts, strict=True)]


def worst_of(work: str, peer: str, timings: Iterable[list[float]]) -> Row:
    """The size at which nnp does worst, with the ratios at all sizes after the work's name."""
    pairs = list(timings)
    ratios = ", ".join(f"{theirs / ours:.2g}" for ours, theirs in pairs)
    return Row(f"{work} ({ratios})", "script", peer, *min(pairs, key=lambda pair: pair[1] / pair[0]))


def repeated(session: Any, ours: str, names: Mapping[str, object], theirs: str) -> list[Side]:
    """The statements of each language as the body of a loop."""
    session.eval(f"fn _repeated(count) {{ for _ in 0..count {{ {ours} }} }}")
    function = session["_repeated"]
    space: dict[str, Any] = dict(names)
    exec(f"def repeated(count):\n for _ in range(count): {theirs}", space)
    return [function, space["repeated"]]
