"""What a language test cannot show of several errors: their order, other files, limits, and `nnp check`."""

import os
import re
import subprocess
from pathlib import Path

import pytest

NNP = os.environ["NNP"]
PRELUDE = """let net = RBM(3, 2); let data = [[0, 1, 1]]; let xs = [1]
fn pure(x) = 2 * abs(x); fn loud(x) = print(x); fn relay(x) = loud(x); fn fit() = train(net, data, epochs = 1)
schedule Loud { print(1); update all by gibbs }
"""


def report(folder: Path, script: str, command: str = "check") -> str:
    (folder / "main.nnp").write_text(script)
    done = subprocess.run([NNP, command, "main.nnp"], cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == (1 if done.stderr else 0)
    return done.stderr


def places(text: str) -> list[str]:
    return re.findall(r"--> (\S+:\d+):", text)


@pytest.mark.parametrize("command", ["run", "check"])
def test_errors_come_file_by_file_and_in_order(tmp_path: Path, command: str) -> None:
    (tmp_path / "a.nnp").write_text("print(unknown)\nlett given = 1\n")
    script = 'print(first)\nuse "a.nnp"\nuse "./a.nnp"\nlet x = 1 1\nprint(given, last)\n'
    assert places(report(tmp_path, script, command)) == ["a.nnp:1", "a.nnp:2", "main.nnp:1", "main.nnp:4", "main.nnp:5"]


def test_a_script_that_uses_itself_has_each_error_once(tmp_path: Path) -> None:
    assert places(report(tmp_path, 'use "main.nnp"\nlet = 1\n')) == ["main.nnp:1", "main.nnp:2"]


def test_only_the_first_twenty_are_shown(tmp_path: Path) -> None:
    assert "only the first" not in report(tmp_path, "let = 1\n" * 20)
    for script in ["let = 1\n" * 21, "".join(f"print(unknown_{n})\n" for n in range(999))]:
        told = report(tmp_path, script)
        assert len(places(told)) == 20 and told.endswith("note: only the first 20 errors are shown\n")
    assert len(places(report(tmp_path, "let = 1\n" * 200_000))) == 1


def test_the_prompt_shows_each_error_of_an_entry() -> None:
    done = subprocess.run([NNP], input="fn f() {\nlet = 1\nlet y 2\n}\n", capture_output=True, text=True, timeout=120)
    assert places(done.stderr) == ["<input>:2", "<input>:3"]


@pytest.mark.parametrize(
    "statement",
    [
        "train(net, data, epochs = 1)",
        "for i in 0..2 { train(net, data, epochs = 1) }",
        "anneal(net)",
        "fit()",
        "pure(solve(net).objective)",
        "append(xs, solve(net).objective)",
    ],
)
def test_check_refuses_a_dropped_call_as_a_run_does(tmp_path: Path, statement: str) -> None:
    for command in ("check", "run"):
        told = report(tmp_path, PRELUDE + statement, command)
        assert "which is not used" in told and places(told) == ["main.nnp:4"]


def test_check_tells_dropped_calls_along_with_other_faults(tmp_path: Path) -> None:
    for fault in ["xs[0] = xs[5]", "pure(1)", "let = 1"]:
        told = report(tmp_path, f"{PRELUDE}anneal(net)\n{fault}\nsort(xs)")
        assert places(told) == ["main.nnp:4", "main.nnp:5", "main.nnp:6"]


def test_check_passes_each_call_that_a_run_passes(tmp_path: Path) -> None:
    script = PRELUDE + (
        'train(net, data, epochs = 1, checkpoint = "kept")\n'
        "train(net, data, epochs = 1, measures = fn(n, d) { print(1); return 0 })\n"
        "relay(1); run(net, Loud); seed(1); show(xs); assert(true); image(data); hinton(net); plot([1, 2])\n"
        'save(xs, "xs.npy")\n'
        "fn apply(f) = f(1)\napply(loud)\n"
        "network N { input a : binary; output y : binary; Not(a, y = y) }\n"
    )
    assert [report(tmp_path, script, command) for command in ("check", "run")] == ["", ""]
