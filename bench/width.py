"""Each feature that has a peer, through each interface, on one thread. WIDTH=a,b runs only those parts."""

import importlib
import os
import pkgutil
from pathlib import Path

import widths
from harness import print_table


def run(data: Path) -> None:
    every_part = ",".join(part.name for part in pkgutil.iter_modules(widths.__path__))
    for part in os.environ.get("WIDTH", every_part).split(","):
        rows = [
            [row.work, row.interface, f"{1e3 * row.seconds:.3g}", row.peer, f"{row.peer_seconds / row.seconds:.3g}"]
            for row in importlib.import_module(f"widths.{part}").rows(data)
        ]
        print_table([part, "through", "ms", "against", "times as fast"], rows)
