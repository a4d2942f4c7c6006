"""Measures nnp beside its peers. Each topic is a module here with a function run(data)."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from harness import NNP

# Peers get one thread. Their libraries read these when they are first imported.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

# The Python module of the build whose command is measured. Compiling is always counted, there too.
sys.path.insert(0, str(NNP.parents[1] / "python"))
os.environ["NNP_CACHE"] = ""


def main() -> None:
    topics = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(data" in path.read_text())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("work", nargs="+", help=f"Gset files to anneal, or topics: {', '.join(topics)}")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of data sets that topics read")
    arguments = parser.parse_args()

    files = [Path(name) for name in arguments.work if name not in topics]
    for file in files:
        if not file.is_file():
            parser.error(f"{file} is neither a file nor a topic")
    if files:
        importlib.import_module("anneal").compare_files(files)
    for topic in arguments.work:
        if topic in topics:
            print(f"## {topic}\n", flush=True)
            importlib.import_module(topic).run(arguments.data)


if __name__ == "__main__":
    main()
