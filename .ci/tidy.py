"""Runs clang-tidy on the files named. Those of one target are read as one file, which takes an eighth of the time."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = [
    "clang-tidy",
    "--quiet",
    "--config-file=.clang-tidy",
    f"--extra-arg=-isystem{os.environ['CONDA_PREFIX']}/include",
]


def commands_for(files: list[Path], folder: Path) -> list[list[str]]:
    entries = {Path(entry["file"]): entry for entry in json.loads(Path("build/compile_commands.json").read_text())}
    groups: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for file in entries.keys() & files:
        flags, _, output = entries[file]["command"].partition(" -o ")
        target = str(file) if "\nint main(" in file.read_text() else output.partition(".dir/")[0]
        groups[target, flags].append(file)
    commands = []
    for (_, flags), members in sorted(groups.items(), key=lambda group: -len(group[1])):
        joined = folder / f"{len(commands)}.cpp"
        joined.write_text("".join(f'#include "{member}"  // NOLINT\n' for member in sorted(members)))
        commands.append([*TIDY, str(joined), "--", *shlex.split(flags)[1:]])
    # clang-tidy guesses the flags of a file that this build leaves out.
    return commands + [[*TIDY, "-p", "build", str(file)] for file in files if file not in entries]


with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    statuses = list(
        pool.map(subprocess.call, commands_for([Path(file).resolve() for file in sys.argv[1:]], Path(name)))
    )
sys.exit(any(statuses))
