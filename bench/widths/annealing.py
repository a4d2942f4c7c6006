"""`run` beside the faster of dwave-samplers and OpenJij, as in `bench anneal`, and the same job from C++."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import anneal
import numpy as np
from harness import BENCH, NNP, cpu_timed

from widths import Row

PROGRAM = r"""
#include <nnp/nnp.h>
#include <cstdio>
#include <ctime>
int main(int, char** words) {
  const std::clock_t start = std::clock();
  nnp::Options options;
  options.threads = 1;
  nnp::Session session(options);
  session.evaluate("schedule Cool { for t in geomspace(2, 0.25, 1000) { update all by metropolis at t } }");
  const nnp::Value net = session.call("load_network", {std::string(words[1]), {"format", std::string("gset")}});
  session.call("run", {net, session.evaluate("Cool"), {"chains", std::stoi(words[2])}})["energies"].numbers();
  std::printf("%f\n", double(std::clock() - start) / CLOCKS_PER_SEC);
}
"""


def from_cpp(file: Path, folder: Path) -> Iterator[Row]:
    (folder / "main.cpp").write_text(PROGRAM)
    library = NNP.parents[1] / "lib"
    headers = BENCH.parent / "tools" / "libnnp" / "include"
    links = [f"-L{library}", f"-Wl,-rpath,{library},--allow-shlib-undefined", "-lnnp"]
    subprocess.run(["c++", "-std=c++17", f"-I{headers}", "main.cpp", *links, "-o", "main"], cwd=folder, check=True)
    model, betas = anneal.read_cut(file), 1 / np.geomspace(2, 0.25, 1000)
    each = min(cpu_timed(lambda: anneal.run_dwave(model, betas, 4))[1] for _ in range(3)) / 4
    for chains in (1, 32, 1024):
        seconds = min(float(subprocess.check_output([folder / "main", file, str(chains)])) for _ in range(3))
        yield Row(
            f"load and `run` {file.stem}, {chains} chain{'s' * (chains > 1)}",
            "C++",
            "dwave-samplers",
            seconds,
            each * chains,
        )


def rows(data: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for work in anneal.all_work(data, Path(folder)):
            ours, *peers = anneal.measure(work, 3)
            peer = max(peers, key=lambda side: side.rate)
            updates = int(work.file.read_text().split(maxsplit=1)[0]) * work.sweeps * work.chains
            name = f"`run`: {work.name}" + (f", {work.chains} chains" if work.chains > 1 else "")
            yield Row(name, "command", peer.name, updates / ours.rate, updates / peer.rate)
        yield from from_cpp((data / "gset" / "G43.txt").resolve(), Path(folder))
