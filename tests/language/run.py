#!/usr/bin/env python3
"""Runs scripts on both back ends, and holds them to what their comments expect.

    # expect: LINE    the next line of standard output
    # error: TEXT     the script fails on this line, with a message that contains TEXT, and on no unmarked line
    # note: TEXT      standard error contains TEXT in a note
    # warning: TEXT   the same for a warning
    # args: WORDS     more words for the command line; `--backend jit` suits work too long to interpret
    # ---             another case starts here

Each nnp block of a Markdown file is a case too. A lesson or a block may print what it likes unless it
expects something. The two back ends must always print the same. Each case runs in an empty folder, and a
file whose name starts with _ is only there for others to use.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent.parent
SECONDS_PER_CASE = 600


@dataclass
class Case:
    path: Path
    first_line: int
    text: str

    def marks(self, kind: str) -> list[tuple[int, str]]:
        """The line number and the text of each comment of this kind."""
        lines = enumerate(self.text.split("\n"), self.first_line)
        found = ((number, re.search(rf"# {kind}:(?: (.*))?$", line)) for number, line in lines)
        return [(number, match[1] or "") for number, match in found if match]


def cases_in(path: Path) -> Iterator[Case]:
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.name.startswith("_"):
                yield from cases_in(child)
    elif path.suffix in (".nnp", ".md"):
        text = path.read_text(encoding="utf-8")
        pattern = r"^```nnp\n(.*?)^```" if path.suffix == ".md" else r"(?:\A|^# ---\n)(.*?)(?=^# ---\n|\Z)"
        for match in re.finditer(pattern, text, re.MULTILINE | re.DOTALL):
            yield Case(path, text.count("\n", 0, match.start(1)) + 1, match[1])


def script_for(case: Case, folder: Path) -> Path:
    """A file with the case alone, at its own line numbers and beside the same files."""
    if case.first_line == 1 and case.text == case.path.read_text(encoding="utf-8"):
        return case.path
    for neighbour in case.path.parent.iterdir():
        if neighbour != case.path:
            (folder / neighbour.name).symlink_to(neighbour)
    script = folder / case.path.name
    script.write_text("\n" * (case.first_line - 1) + case.text, encoding="utf-8")
    return script


def run(case: Case, nnp: Path, backend: str) -> subprocess.CompletedProcess[str]:
    words = [word for _, line in case.marks("args") for word in shlex.split(line)]
    if "--backend" not in words:
        words += ["--backend", backend]
    with tempfile.TemporaryDirectory() as scripts, tempfile.TemporaryDirectory() as work:
        command = [str(nnp), "run", str(script_for(case, Path(scripts))), *words]
        return subprocess.run(
            command, cwd=work, capture_output=True, encoding="utf-8", errors="replace", timeout=SECONDS_PER_CASE
        )


def difference(expected: list[str], found: list[str]) -> str:
    return "\n".join(list(unified_diff(expected, found, lineterm="", n=1))[2:40])


def faults(case: Case, result: subprocess.CompletedProcess[str]) -> Iterator[str]:
    expected = [line for _, line in case.marks("expect")]
    printed = [line.rstrip() for line in result.stdout.splitlines()]
    if (expected or case.path.is_relative_to(TESTS)) and printed != expected:
        yield "the output differs:\n" + difference(expected, printed)

    errors = case.marks("error")
    if result.returncode != (1 if errors else 0):
        yield f"the exit status is {result.returncode}"
    reports = re.findall(r"^error: (.*\n(?:(?!error: ).*\n)*)", result.stderr, re.MULTILINE)
    for number, message in errors:
        place = rf".*{re.escape(message)}.*\n(?:.*\n)*? *--> .*{re.escape(case.path.name)}:{number}:"
        if not any(re.match(place, report) for report in reports):
            yield f"no error on line {number} says: {message}"
    if len(reports) > len(errors) > 0:
        yield f"it gives {len(reports)} errors"
    for kind in ("note", "warning"):
        for _, message in case.marks(kind):
            if not re.search(rf"^{kind}: .*{re.escape(message)}", result.stderr, re.MULTILINE):
                yield f"no {kind} says: {message}"
    if re.search(r"^warning: ", result.stderr, re.MULTILINE) and not case.marks("warning"):
        yield "it gives a warning"


def check(case: Case, nnp: Path, backends: list[str]) -> str | None:
    """What is wrong with the case, if anything."""
    first_output = None
    for backend in backends:
        result = run(case, nnp, backend)
        found = list(faults(case, result))
        if first_output is None:
            first_output = result.stdout.splitlines()
        elif result.stdout.splitlines() != first_output:
            found.append("the back ends differ:\n" + difference(first_output, result.stdout.splitlines()))
        if found:
            return "\n".join([f"FAILED {case.path}:{case.first_line} on {backend}", *found, result.stderr[:2000]])
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=[TESTS], help="scripts, Markdown files or folders")
    parser.add_argument("--nnp", type=Path, default=ROOT / "build/bin/nnp")
    parser.add_argument("--backend", action="append", choices=["interp", "jit", "auto"])
    arguments = parser.parse_args()

    cases = [case for path in arguments.paths for case in cases_in(path.resolve())]
    failures = 0
    for case in cases:
        if report := check(case, arguments.nnp.resolve(), arguments.backend or ["interp", "jit"]):
            failures += 1
            print(report, flush=True)
    print(f"{len(cases) - failures} of {len(cases)} cases pass")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
