"""Drives the prompt through a pseudo-terminal and through a pipe."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import tempfile
import termios
import time
import unittest
from pathlib import Path

NNP = os.environ["NNP"]
PATIENCE = 60
UP = "\x1b[A"
CTRL_C = "\x03"
CTRL_D = "\x04"
CTRL_R = "\x12"


class Terminal:
    def __init__(self, home: Path) -> None:
        self.process, self.device = pty.fork()
        if self.process == 0:
            os.chdir(home)
            os.execve(NNP, [NNP], {"HOME": str(home), "TERM": "vt100"})
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.unread = b""
        self.wait_for_prompt()

    def wait_for(self, text: str) -> str:
        """The output before the text."""
        while text.encode() not in self.unread:
            if not select.select([self.device], [], [], PATIENCE)[0]:
                raise TimeoutError(f"no {text!r} in {self.unread!r}")
            self.unread += os.read(self.device, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode().replace("\r", "")

    def wait_for_prompt(self, prompt: str = "nnp> ") -> str:
        before = self.wait_for(prompt)
        deadline = time.monotonic() + PATIENCE
        while termios.tcgetattr(self.device)[3] & termios.ICANON and time.monotonic() < deadline:
            time.sleep(0.001)
        return before

    def press(self, keys: str) -> None:
        os.write(self.device, keys.encode())

    def enter(self, keys: str, prompt: str = "nnp> ") -> str:
        """What a line gives, without its echo."""
        self.press(keys + "\n")
        self.wait_for("\n")
        return self.wait_for_prompt(prompt).rstrip("\n")

    def leave(self) -> int:
        self.press(CTRL_D)
        with contextlib.suppress(OSError):  # the end of a terminal's output is an error
            while select.select([self.device], [], [], PATIENCE)[0] and os.read(self.device, 65536):
                pass
            os.kill(self.process, signal.SIGKILL)
        os.close(self.device)
        return os.waitstatus_to_exitcode(os.waitpid(self.process, 0)[1])


class AtTheTerminal(unittest.TestCase):
    def setUp(self) -> None:
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.terminal = Terminal(self.home)
        self.enter = self.terminal.enter

    def tearDown(self) -> None:
        self.assertEqual(self.terminal.leave(), 0)

    def test_statements_span_lines_and_names_are_redefined(self) -> None:
        self.enter("fn twice(x) {", "...> ")
        self.enter("return 2 *", "...> ")
        self.enter("x }")
        self.assertEqual(self.enter("twice(21)"), "42")
        self.enter("fn twice(x) = x + x + 1")
        self.enter('let größe = "é"')
        self.assertEqual(self.enter("[twice(21), len(größe)]"), "[43, 1]")

    def test_an_error_loses_no_binding(self) -> None:
        self.enter("let kept = [1, 2]")
        self.assertIn("did you mean `kept`", self.enter("let kept = kepd"))
        self.assertIn("error", self.enter("kept[[0, 7]] = 5"))
        self.assertIn("error", self.enter("let = )"))
        self.assertEqual(self.enter("kept"), "[1, 2]")

    def test_ctrl_c_stops_work_and_drops_input(self) -> None:
        self.enter("let kept = 7")
        self.terminal.press('print("under" + "way"); while true { }\n')
        self.terminal.wait_for("underway")
        self.terminal.press(CTRL_C)
        self.assertIn("interrupted", self.terminal.wait_for_prompt())
        self.enter("let kept = [1,", "...> ")
        self.terminal.press("2, 3")
        self.terminal.wait_for("2, 3")
        self.terminal.press(CTRL_C)
        self.terminal.wait_for_prompt()
        self.assertEqual(self.enter("kept"), "7")

    def test_ctrl_c_is_heard_while_keys_are_echoed(self) -> None:
        for _ in range(20):
            self.terminal.press("[" + "1, " * 300)
            self.terminal.wait_for("[")
            self.terminal.press(CTRL_C)
            self.terminal.wait_for_prompt()
        self.assertEqual(self.enter("6 * 7"), "42")

    def complete(self, keys: str, rest: str) -> None:
        """A tab that other keys follow at once is taken as pasted, so this waits for what it adds."""
        self.terminal.press(keys + "\t")
        self.terminal.wait_for(keys)
        self.terminal.wait_for(rest)

    def test_ctrl_c_in_a_blocked_write_keeps_the_prompt(self) -> None:
        self.enter("let kept = 7")
        self.terminal.press('print("under" + "way"); while true { print("") }\n')
        self.terminal.wait_for("underway")
        # Nothing more is read, so the terminal fills up and nnp sleeps in a write.
        status = Path(f"/proc/{self.terminal.process}/status")
        while "sleeping" not in status.read_text():
            time.sleep(0.01)
        os.kill(self.terminal.process, signal.SIGINT)
        self.terminal.wait_for("interrupted")
        self.terminal.wait_for_prompt()
        self.assertEqual(self.enter("kept"), "7")
        self.assertIn("did you mean", self.enter("kepd"))

    def test_tab_completes(self) -> None:
        self.enter("let measured = {temperature: 3}")
        self.complete("1-measu", "red")
        self.complete(".te", "mperature")
        self.assertEqual(self.enter(""), "-2")
        self.complete("count_non", "zero")
        self.assertEqual(self.enter("([0, 5])"), "1")
        (self.home / "lecture notes.nnp").write_text("# Gives five.\nfn five() = 5\n")
        (self.home / "slides.nnp").write_text('use "lecture notes.nnp"\n')
        self.complete(":lo", "ad")
        self.complete(" sli", "des.nnp")
        self.enter("")
        self.complete(":help fiv", "e")
        self.assertIn("Gives five.", self.enter(""))

    def test_pasted_text_means_what_it_does_in_a_script(self) -> None:
        self.terminal.press('let geomsp\t= 6\nif false {\n\tprint(1)\n}\nelse {\n\tprint(geomsp * 7, "a\tb")\n}\n')
        self.terminal.wait_for("42 a\tb")
        self.terminal.wait_for_prompt()
        self.assertEqual(self.enter("if true { print(geomsp) }"), "6")

    def test_history_outlasts_the_run(self) -> None:
        self.enter("[20 + 1,", "...> ")
        self.enter("22]")
        self.enter("6 * 7")
        self.assertEqual(self.terminal.leave(), 0)
        self.terminal = Terminal(self.home)
        self.terminal.press(UP + UP + "\n")
        self.terminal.wait_for("[21, 22]")
        self.terminal.wait_for_prompt()
        self.terminal.press(CTRL_R + "6 *\n")
        self.terminal.wait_for("42")
        self.terminal.wait_for_prompt()
        self.assertEqual((self.home / ".local/state/nnp/history").stat().st_mode & 0o077, 0)

    def test_commands(self) -> None:
        self.assertIn("linspace(start, stop", self.enter(":help linspace"))
        self.assertIn("mean over the patterns", self.enter(":help hebbian"))
        self.assertIn("did you mean `hebbian`", self.enter(":help hebian"))
        self.assertIn("geomspace", self.enter(":help"))
        self.assertIn("did you mean `:load`", self.enter(":laod x"))
        self.assertIn("missing.nnp", self.enter(":load missing.nnp"))
        self.assertRegex(self.enter(":time 6 * 7"), r"^42\n[\d.]+ m?s$")
        self.enter("# Adds one.")
        self.enter("fn next(x) = x + 1")
        self.assertIn("Adds one.", self.enter(":help next"))

    def test_values_fit_the_terminal(self) -> None:
        lines = self.enter("random([1000, 1000])").splitlines()
        self.assertLess(len(lines), 24)
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertEqual(lines[-1], "shape [1000, 1000]")


class ThroughAPipe(unittest.TestCase):
    def run_piped(self, text: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([NNP], input=text, capture_output=True, text=True, timeout=PATIENCE)

    def test_only_values_are_printed(self) -> None:
        done = self.run_piped("let x = [1,\r\n 2]\r\n\nif false {\n} else { print(9) }\nx + 1\nsum(x)")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "9\n[2, 3]\n3\n", ""))

    def test_an_error_names_its_line_and_sets_the_status(self) -> None:
        done = self.run_piped("let x = 1\n\n# note\n[x,\n y]\nx\n")
        self.assertEqual((done.returncode, done.stdout), (1, "1\n"))
        self.assertIn("<input>:5:2", done.stderr)

    def test_no_part_of_a_faulty_block_runs(self) -> None:
        done = self.run_piped("if false {\n  let a = 'x'\n  print(1)\n}\n2 +\n\n3\n")
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("error")), (1, "5\n", 1))

    def test_else_may_start_a_line(self) -> None:
        done = self.run_piped(
            "if false { print(1) }\n\n# or\nelse { print(2) }\nif true { print(3) }\nlet elsewhere = 4"
        )
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "2\n3\n", ""))

    def test_lines_end_and_are_encoded_as_in_a_script(self) -> None:
        given = b'# note\r1\r\n"\xff"\n2'
        done = subprocess.run([NNP], input=given, capture_output=True, timeout=PATIENCE)
        self.assertEqual((done.returncode, done.stdout), (1, b"1\n2\n"))
        self.assertIn(b"not UTF-8", done.stderr)

    def test_an_endless_line_is_refused(self) -> None:
        with open("/dev/zero") as endless:
            done = subprocess.run([NNP], stdin=endless, capture_output=True, text=True, timeout=PATIENCE)
        self.assertIn("longer than 16 MB", done.stderr)

    def test_an_unfinished_statement_is_an_error(self) -> None:
        self.assertEqual(self.run_piped("let x = [1,\n").returncode, 1)

    def test_the_library_page_is_current(self) -> None:
        page = subprocess.run([NNP, "help", "library"], capture_output=True, text=True, check=True).stdout
        kept = (Path(__file__).parents[2] / "docs/library.md").read_text()
        self.assertTrue(page == kept, "run `build/bin/nnp help library > docs/library.md`")
