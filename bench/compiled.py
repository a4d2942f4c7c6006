"""Code from `nnp compile`, in a C99 program, beside the JIT. Both anneal G1, and must end in the same states."""

import subprocess
import tempfile
from pathlib import Path

from harness import print_table, run_command, run_nnp

CHAINS = 256
SWEEPS = 5000
ROUNDS = 5

SCRIPT = """
param file = ""
param chains = 0
param sweeps = 2
schedule Cool(sweeps) { for t in geomspace(2, 0.25, sweeps) { update all by metropolis at t } }
let net = MaxCut(load_graph(file))
if chains > 0 { print(reshape(run(net, Cool(sweeps), chains = chains).states, [-1])) }
"""

PROGRAM = r"""
#include <stdio.h>
#include <time.h>
#include "g1.h"

int main(void) {
  static int8_t states[G1_CHAINS * G1_UNITS];
  static char workspace[G1_WORKSPACE_BYTES];
  const clock_t start = clock();
  if (g1_run(0, NULL, states, workspace) != 0) return 1;
  printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
  for (size_t i = 0; i < sizeof states; ++i) printf("%s%d", i == 0 ? "[" : ", ", states[i]);
  printf("]\n");
  return 0;
}
"""


# The output, and the options of nnp compile.
KINDS = {"native": ["g1.o", "--cpu", "native"], "default": ["g1.o"], "source": ["g1.c"]}


def build(folder: Path, graph: Path, kind: str) -> Path:
    output, *own = KINDS[kind]
    options = ["--network", "net", "--schedule", f"Cool({SWEEPS})", "--chains", str(CHAINS), *own]
    run_command("compile", folder / "g1.nnp", "--set", f"file={graph}", *options, "-o", folder / output)
    subprocess.run(["cc", "-std=c99", "-O3", "-march=native", "main.c", output, "-o", kind], cwd=folder, check=True)
    return folder / kind


def run(data: Path) -> None:
    graph = data / "gset" / "G1.txt"
    seconds: dict[str, list[float]] = {name: [] for name in ("start-up", "JIT", *KINDS)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "g1.nnp").write_text(SCRIPT)
        (folder / "main.c").write_text(PROGRAM)
        programs = [build(folder, graph, kind) for kind in KINDS]
        for _ in range(ROUNDS):
            seconds["start-up"].append(run_nnp(SCRIPT, backend="jit", file=graph, chains=CHAINS).cpu_seconds)
            script = run_nnp(SCRIPT, backend="jit", file=graph, chains=CHAINS, sweeps=SWEEPS)
            seconds["JIT"].append(script.cpu_seconds)
            for program in programs:
                taken, states = subprocess.check_output([program], text=True).split("\n", 1)
                if states != script.output:
                    raise RuntimeError(f"the states of the {program.name} kernel are not the script's")
                seconds[program.name].append(float(taken))
    jit = min(seconds["JIT"]) - min(seconds["start-up"])
    best = {"JIT, less start-up and compiling": jit} | {kind: min(seconds[kind]) for kind in KINDS}
    print_table(
        [f"G1, {CHAINS} chains, {SWEEPS} sweeps", "CPU seconds", "Share of the JIT's speed"],
        [[code, f"{taken:.3f}", f"{jit / taken:.0%}"] for code, taken in best.items()],
    )
