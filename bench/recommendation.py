"""The error of a recommender on MovieLens, beside the baselines, on several random splits."""

from pathlib import Path

from harness import BENCH, print_table, run_nnp

SPLITS = [(1, "default"), (2, "default"), (3, "default"), (1, "cd")]


def run(data: Path) -> None:
    rows = []
    for split, rule in SPLITS:
        done = run_nnp(BENCH / "recommendation.nnp", file=data / "movielens" / "ratings.csv", split=split, rule=rule)
        errors = [line.split()[-1] for line in done.output.splitlines()[1:]]
        rows.append([split, rule, *errors, f"{done.cpu_seconds:.1f}", f"{done.peak_megabytes:.0f}"])
    print_table(["split", "rule", "RMSE", "user + item", "item mean", "global mean", "CPU s", "MB"], rows)
