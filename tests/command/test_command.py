"""What a language test cannot show: exit statuses, options, and scripts whose bytes are unusual."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

NNP = os.environ["NNP"]
PATIENCE = 120
SAMPLING = """
network Ring { units s[8] : spin; s <-> s = 1 }
schedule Warm(t) { repeat 3 { update all by gibbs at t } }
"""


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def nnp(self, script: str | bytes, *words: str, command: str = "run") -> subprocess.CompletedProcess[str]:
        (self.folder / "a.nnp").write_bytes(script.encode() if isinstance(script, str) else script)
        return subprocess.run(
            [NNP, command, "a.nnp", *words], cwd=self.folder, capture_output=True, encoding="utf-8", timeout=PATIENCE
        )

    def assert_refused(self, result: subprocess.CompletedProcess[str], status: int, message: str) -> None:
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(message, result.stderr)

    def test_diagnostic_marks_the_place_past_tabs_and_wide_characters(self) -> None:
        result = self.nnp('let total = 1\r\n\tprint("温é", totl)\r\n')
        expected = [
            "error: `totl` is not defined; did you mean `total`?",
            " --> a.nnp:2:14",
            '2 |     print("温é", totl)',
            "  |                  ^^^^",
        ]
        self.assertEqual((result.returncode, result.stdout, result.stderr.splitlines()), (1, "", expected))

    def test_scripts_as_editors_save_them(self) -> None:
        clean = "# note\nlet x = [1,\n  2] +\n  1\nif true {\n  print(x)\n}\n"
        line_ends = [clean.replace("\n", end) for end in ("\r\n", "\r")]
        for script in ["\ufeff" + clean, *line_ends, clean.rstrip(), clean.replace("  ", "\t")]:
            self.assertEqual(self.nnp(script).stdout, "[2, 3]\n")
        self.assertEqual(self.nnp("").returncode, 0)
        self.assert_refused(self.nnp('print("é")'.encode("latin-1")), 1, "not UTF-8 text")
        self.assert_refused(self.nnp(clean.encode("utf-16")), 1, "not UTF-8 text")
        self.assert_refused(self.nnp("print(1)\0"), 1, "control character")

    def test_deep_nesting_is_refused(self) -> None:
        many = 100_000
        self.assert_refused(self.nnp("print(" + "[" * many), 1, "nested only 200 deep")
        self.assert_refused(self.nnp("print(" + "-" * many + "1)"), 1, "nested too deep")
        self.assert_refused(self.nnp("let x = " + "fn() = " * many + "1"), 1, "nested too deep")
        self.assert_refused(self.nnp("print(pi" + ".a" * 1000 + ")"), 1, "nested more than 500 deep")
        self.assert_refused(self.nnp("print(1)" + " if true" * 1000), 1, "nested more than 500 deep")
        self.assert_refused(self.nnp("fn f() = " + "-" * 400 + "f()\nf()"), 1, "nested too deep")
        self.assert_refused(self.nnp(" " * (17 << 20)), 1, "larger than 16 MB")
        self.assert_refused(self.nnp('use "a.nnp"'), 1, "is used by a file that it uses")
        self.assertLess(len(self.nnp("print(" + "[" * many).stderr), 1000)

    def test_a_long_sum_is_not_deep(self) -> None:
        self.assertEqual(self.nnp("print(0" + " + 1" * 20_000 + ")").stdout, "20000\n")

    def test_wrong_usage(self) -> None:
        script = "param size = 1\nprint(size)"
        self.assert_refused(self.nnp(script, "--set", "sise=2"), 2, "did you mean `size`?")
        self.assert_refused(self.nnp(script, "--set", "size=big"), 2, "`size` must be a number")
        self.assert_refused(self.nnp(script, "--set", "size"), 2, "needs NAME=VALUE")
        self.assert_refused(self.nnp(script, "--seed", "-1"), 2, "--seed needs a whole number")
        self.assert_refused(self.nnp(script, "--threads", "0"), 2, "at least 1")
        self.assert_refused(self.nnp(script, "--backend", "gpu"), 2, "--backend")
        self.assert_refused(self.nnp(script, command="rnu"), 2, "did you mean `run`?")

    def test_the_seed_option_wins(self) -> None:
        seeded = self.nnp("seed(7)\nprint(random())").stdout
        self.assertEqual(self.nnp("seed(1)\nprint(random())", "--seed", "7").stdout, seeded)
        self.assertNotEqual(self.nnp("print(random())").stdout, seeded)

    def test_stages_go_to_standard_error(self) -> None:
        script = SAMPLING + "print(run(Ring, Warm(2)).states)"
        plain = self.nnp(script)
        self.assertEqual(plain.stderr, "")
        for stage, word in [("model", "Ring"), ("kernel", "loop"), ("llvm", "define"), ("asm", "ret")]:
            dumped = self.nnp(script, "--dump", stage)
            self.assertEqual(dumped.stdout, plain.stdout)
            self.assertIn(word, dumped.stderr)

    def test_check_leaves_out_work_and_goes_on(self) -> None:
        script = SAMPLING + (
            "schedule Endless { repeat 10 ** 15 { update all by gibbs } }\n"
            "let result = run(Ring, Endless)\n"
            'save(result.best, "best.npy")\n'
            'print(load("best.npy"))\n'
            'print("not shown")\n'
        )
        result = self.nnp(script, command="check")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))
        self.assertFalse((self.folder / "best.npy").exists())
        self.assert_refused(self.nnp(script + "run(Ring, Warm(-1))", command="check"), 1, "must be above 0")

    def test_no_word_is_ignored(self) -> None:
        self.assert_refused(self.nnp("", "--set", "=1"), 2, "needs NAME=VALUE")
        self.assert_refused(self.nnp("", "--sed", "1"), 2, "see `nnp run --help`")
        self.assert_refused(self.nnp("", "--maximize=false", command="solve"), 2, "--maximize takes no value")
        early = subprocess.run([NNP, "--seed", "5", "run", "a.nnp"], capture_output=True, text=True, timeout=PATIENCE)
        self.assert_refused(early, 2, "`--seed` must come after `run`")

    def test_lost_output_is_a_fault(self) -> None:
        for words in ([], ["help", "library"], ["--version"]):
            with open("/dev/full", "w") as full:
                result = subprocess.run(
                    [NNP, *words], input="1\n2\n", stdout=full, stderr=subprocess.PIPE, text=True, timeout=PATIENCE
                )
            self.assertEqual((result.returncode, result.stderr), (1, "error: cannot write to standard output\n"))

    def test_help(self) -> None:
        for words, shown in [([], "geomspace"), (["solve"], "solve(net"), (["require"], "docs/language.md")]:
            self.assertIn(shown, subprocess.check_output([NNP, "help", *words], text=True, timeout=PATIENCE))
