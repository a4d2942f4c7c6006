"""`nnp solve`."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

NNP = os.environ["NNP"]


class SolveCommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        draw = random.Random(1)
        self.edges = [(i, j) for i in range(150) for j in range(i) if draw.random() < 0.1]
        lines = [f"150 {len(self.edges)}", *(f"{j + 1} {i + 1} 1" for i, j in self.edges)]
        (self.folder / "graph").write_text("\n".join(lines))
        (self.folder / "three").write_text("2 3\n1 1 -1\n2 2 -1\n1 2 -1\n")

    def nnp(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([NNP, *words], cwd=self.folder, capture_output=True, encoding="utf-8", timeout=120)

    def cut_of(self, state: list[int]) -> int:
        return sum(state[i] != state[j] for i, j in self.edges)

    def test_the_output_states_the_convention_and_the_proof(self) -> None:
        output = self.nnp("solve", "three", "--format", "biqmac").stdout
        self.assertIn("convention: minimise x'Qx", output)
        self.assertTrue(output.endswith("status: proved optimal\nobjective: -4\nstate: 1 1\n"), output)
        answer = json.loads(self.nnp("solve", "three", "--format", "biqmac", "--maximize", "--json").stdout)
        self.assertEqual((answer["objective"], answer["state"], answer["sense"]), (0, [0, 0], "maximize"))
        self.assertGreaterEqual(answer["seconds"], 0)

    def test_the_variables_of_an_lp_file_are_named(self) -> None:
        (self.folder / "a.lp").write_text("Maximize\n 2 a + n\nSubject To\n a + n <= 3\nBinary\n a\nGeneral\n n\nEnd\n")
        self.assertTrue(self.nnp("solve", "a.lp").stdout.endswith("objective: 4\nnames: a n\nstate: 1 2\n"))
        self.assertEqual(json.loads(self.nnp("solve", "a.lp", "--json").stdout)["names"], ["a", "n"])

    def test_it_gives_the_bound_or_the_conflict(self) -> None:
        solve = ["solve", "graph", "--format", "gset", "--target", "1"]
        answer = json.loads(self.nnp(*solve, "--json").stdout)
        self.assertGreater(answer["bound"], answer["objective"])
        self.assertIn(f"\nbound: {answer['bound']}\n", self.nnp(*solve).stdout)
        rows = " much: x + y >= 7\n idle: x + z >= 1\n few: y <= 2\n near: x - y <= 1\n"
        bounds = " x <= 9\n y <= 9\n z <= 9\n"
        (self.folder / "a.lp").write_text(f"Minimize\n x\nSubject To\n{rows}Bounds\n{bounds}General\n x y z\nEnd\n")
        result = self.nnp("solve", "a.lp", "--json")
        answer = json.loads(result.stdout)
        self.assertEqual((answer["conflict"], answer["bound"]), (["much", "few", "near"], None))
        self.assertIn("`much`, `few` and `near` cannot all hold", result.stderr)

    def test_fixed_work_is_repeatable_and_a_target_stops_it(self) -> None:
        solve = ["solve", "graph", "--format", "gset"]
        self.assertEqual(self.nnp(*solve, "--threads", "1").stdout, self.nnp(*solve, "--threads", "2").stdout)
        half = len(self.edges) // 2
        answer = json.loads(self.nnp(*solve, "--seconds", "1000", "--target", str(half), "--json").stdout)
        self.assertEqual(answer["objective"], self.cut_of(answer["state"]))
        self.assertGreaterEqual(answer["objective"], half)

    def test_refusals(self) -> None:
        (self.folder / "a.nnp").write_text('network N { units x : binary; require big: x >= 2 }\nsave(N, "n.npz")')
        self.nnp("run", "a.nnp")
        (self.folder / "huge").write_text("0 0 1e308\n1 1 -1e308\n")
        for words, status, message in [
            (["three"], 1, "biqmac"),
            (["three"], 1, "`--format`"),
            (["huge", "--format", "coo", "--vartype", "spin", "--json"], 1, "too large to add up"),
            (["three", "--format", "biqmac", "--seconds", "0"], 2, "--seconds"),
            (["three", "--format", "biqmac", "--maximize", "--minimize"], 2, "not both"),
            (["n.npz"], 1, "the nearest breaks `big`"),
        ]:
            result = self.nnp("solve", *words)
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(message, result.stderr)
            self.assertNotIn("state:", result.stdout)
