"""A compiled loop or function does just what the evaluator does when it walks them, errors and all.

Code that makes a function is never compiled, so one such line tells the two versions of a random script apart.
"""

import os
import random
import subprocess
from pathlib import Path

import pytest

START = """
let (a, b) = (3, 0.5); let yes = true; let best = argmax([1, 5, 2]); let word = "k"
let xs = [4, 0, -2, 1.5]; let kept = xs; let mask = xs > 0; let grid = reshape(0..8, [2, 4]); let counted = 2..6
let point = {k: 1, xs: [1, 2, 3, ?]}; let twin = point; let mixed = [1, "k", {k: 2}, [5, 6]]; let grown = []
"""
NUMBERS = [
    "a",
    "b",
    "i",
    "yes",
    "best",
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "point.k",
    "point[word]",
    "mixed[0]",
    "mixed[2].k",
    "len(xs)",
    "len(word)",
]
ODD_ONES = [
    "?",
    "word",
    "xs",
    "mask",
    "point",
    "grid[1]",
    "mixed[3]",
    "mixed[2, 0]",
    "xs[yes]",
    "xs[9]",
    "xs[0.5]",
    "1 / 0",
    '"k"',
]
ROWS = ["xs", "mask", "counted", "grid[1]", "point.xs", "kept"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">=", "and", "or"]
SHOWN = "print(a, b, yes, best, word, xs, kept, mask, grid, counted, point, twin, mixed, grown)"


class Writer(random.Random):
    def index(self) -> str:
        return self.choice(["i % 4", "-1", "best", "len(word) % 2", "touch(1)"])

    def number(self, depth: int = 2) -> str:
        if self.random() < 0.015:
            return self.choice(ODD_ONES)
        if depth == 0:
            return self.choice(NUMBERS)
        x, y, z = (self.number(depth - 1) for _ in range(3))
        forms = [f"({x} {self.choice(OPERATORS)} {y})"] * 5 + [f"({x} < {y} <= {z})", f"({x} + {y} * {z})", x]
        forms += [f"(-{x})", f"(not {x})", f"abs({x})", f"max({x}, {y})", f"touch({x})", f"down(2, {x})"]
        forms += [f"{self.choice(ROWS)}[{self.index()}]", f"grid[1, {self.index()}]", f"({x} in xs)"]
        forms += [f"(if known({x}) {{ {y} }} else {{ {z} }})", f"sum({x} for i in 0..3 if i != 1)"]
        return self.choice(forms)

    def statement(self, depth: int = 2) -> str:
        x, y = self.number(), self.number(1)
        place = self.choice(["a", "b", "yes", "point.k", "point[word]", "mixed[0]", "mixed[2].k", "mixed[3][1]"])
        element = f"{self.choice(ROWS)}[{self.index()}]"
        sign = self.choice(["=", "=", "+=", "-=", "*="])
        forms = [f"{place} {sign} {x}", f"{element} {sign} {x}", f"print({x})", f"grown = append(grown, {x})"] * 2
        forms += [
            f"let a = {x}",
            f"let (a, b) = ({y}, a)",
            f"xs {self.choice(['+=', '= xs *'])} {y}",
            "kept = xs",
            "twin = point",
        ]
        forms += [f"twin = {{k: {x}, xs: xs}}", 'word = word + ""', f"best = max(best, {self.choice(['best', '0'])})"]
        if depth > 0:
            block = "; ".join(self.statement(depth - 1) for _ in range(2))
            forms += [f"if {y} {{ {block} }} else {{ {self.choice(['continue', 'break', 'a += 1'])} }}"] * 2
            forms += [f"for (i, b) in [[0, 1], [2, 3]] {{ MAKE; {block} }}"]
            forms += [f"let left = 2; while left > 0 {{ MAKE; left -= 1; {block} }}"]
        return self.choice(forms)

    def script(self) -> str:
        body = "\n".join(self.statement() for _ in range(4))
        return f"""{START}
            fn touch(x) {{ MAKE; b += 1; xs[0] = b; return x }}
            fn down(n, x) {{ MAKE; let own = [n, 7]; if n == 0 {{ return x }}; return down(n - 1, x) + own[0] }}
            fn work(turns) {{
              for i in 0..turns {{ MAKE; {body} }}
            }}
            for _ in 0..5 {{ MAKE; work(2); {SHOWN} }}
        """


def outcome(script: str, folder: Path) -> tuple[int, str, str]:
    (folder / "a.nnp").write_text(script)
    run = subprocess.run([os.environ["NNP"], "run", "a.nnp"], cwd=folder, capture_output=True, text=True, check=False)
    return run.returncode, run.stdout, run.stderr.replace("fn() = 0", "00000000")


@pytest.mark.parametrize("first", [0, 40])
def test_compiled_code_agrees_with_walked_code(first: int, tmp_path: Path) -> None:
    statuses = []
    for seed in range(first, first + 40):
        script = Writer(seed).script()
        compiled, walked = (
            outcome(script.replace("MAKE", f"let made = {x}"), tmp_path) for x in ("00000000", "fn() = 0")
        )
        assert compiled == walked, script
        statuses.append(compiled[0])
    assert set(statuses) == {0, 1} and statuses.count(0) > 10
