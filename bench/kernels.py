"""The time that each layout takes for one update, without start-up and compiling."""

from pathlib import Path

from harness import BENCH, print_table, quickest

# The updates in one sweep of bench/kernels.nnp, and how many sweeps to time.
WORK = {
    "bits": (28 * 28 * 256, 20_000),
    "lanes": (2000 * 16, 10_000),
    "levels": (100 * 100, 40_000),
    "cached": (1024, 10_000),
    "layers": (1024 * 64, 1000),
}


def seconds(layout: str, sweeps: int) -> float:
    return quickest(3, BENCH / "kernels.nnp", 1, "jit", layout=layout, sweeps=sweeps).cpu_seconds


def run(data: Path) -> None:
    rows = [
        [layout, f"{1e9 * (seconds(layout, sweeps + 1) - seconds(layout, 1)) / (updates * sweeps):.3g}"]
        for layout, (updates, sweeps) in WORK.items()
    ]
    print_table(["layout", "nanoseconds an update"], rows)
