"""The kernels that check.c calls, and how to read what it writes."""

import ctypes
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).parent
NNP = os.environ["NNP"]
CC = os.environ["CC"]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]

# The arguments of `nnp compile` for each kernel that check.c uses.
KERNELS = {
    "adder": ["--network", "FullAdder"],
    "latch": ["--network", "Latch"],
    "letters": ["--network", "Letters"],
    "cut": ["--network", "Cut", "--schedule", "Cool(30)", "--chains", "300"],
    "glass": ["--network", "Glass", "--schedule", "Watch", "--chains", "37", "--clamp"],
    "mixed": ["--network", "Mixed", "--schedule", "Gibbs", "--chains", "3"],
    "machine": ["--network", "Machine", "--schedule", "Gibbs", "--chains", "5"],
    "roster": ["--network", "Roster"],
    "rota": ["--network", "Rota", "--schedule", "Cool(10)", "--chains", "9"],
}


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def compile_kernel(name: str, output: Path, *options: str) -> Path:
    run(NNP, "compile", HERE / "networks.nnp", *KERNELS[name], "-o", output, *options)
    return output


def compile_all(folder: Path, *options: str, ending: str = ".o") -> list[Path]:
    return [compile_kernel(name, folder / f"{name}{ending}", *options) for name in KERNELS]


def answers_of(program: Sequence[str | Path]) -> list[list[float]]:
    """check.c writes each number as the hexadecimal of its eight bytes."""
    lines = run(*program).splitlines()
    return [
        [ctypes.c_double.from_buffer(ctypes.c_uint64(int(word, 16))).value for word in line.split()] for line in lines
    ]


def link_and_run(folder: Path, kernels: Sequence[Path]) -> list[list[float]]:
    run(CC, *STRICT, "-I", folder, HERE / "check.c", HERE / "hosted.c", *kernels, "-o", folder / "check")
    return answers_of([folder / "check"])
