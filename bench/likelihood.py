"""Test log-likelihoods of trained machines, beside published ones. MNIST takes about half an hour."""

import tempfile
from pathlib import Path

from harness import BENCH, print_table, run_nnp


def run(data: Path) -> None:
    mushrooms = run_nnp(BENCH / "mushrooms.nnp", folder=data / "density")
    mnist = run_nnp(BENCH / "mnist.nnp", folder=data / "mnist")
    estimate, error = mnist.numbers
    with tempfile.TemporaryDirectory() as folder:
        script, file = BENCH / "mnist_deep.nnp", Path(folder) / "deep.npz"
        deep = run_nnp(script, folder=data / "mnist", file=file)
        bound, bound_error = run_nnp(script, folder=data / "mnist", file=file, training="false").numbers
    print_table(
        ["Data", "Hidden units", "nnp", "Seconds", "Published"],
        [
            [
                "mushrooms",
                23,
                f"{mushrooms.numbers[0]:.2f} (exact)",
                f"{mushrooms.cpu_seconds:.0f}",
                "-15.15 (Larochelle and Murray 2011)",
            ],
            [
                "MNIST",
                500,
                f"{estimate:.2f} ± {error:.2f} (AIS)",
                f"{mnist.cpu_seconds:.0f}",
                "-86.34 (Salakhutdinov and Murray 2008)",
            ],
            [
                "MNIST",
                "500 and 1000",
                f"{bound:.2f} ± {bound_error:.2f} (a bound, by AIS)",
                f"{deep.cpu_seconds:.0f} of training",
                "-84.62 (Salakhutdinov and Hinton 2009)",
            ],
        ],
    )
