"""Test log-likelihoods of trained machines, beside published ones. MNIST takes several minutes."""

from pathlib import Path

from harness import BENCH, print_table, run_nnp


def run(data: Path) -> None:
    mushrooms = run_nnp(BENCH / "mushrooms.nnp", folder=data / "density")
    mnist = run_nnp(BENCH / "mnist.nnp", folder=data / "mnist")
    estimate, error = mnist.numbers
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
        ],
    )
