"""What a language test cannot hold or see: unusual bytes, many files, memory and Ctrl-C."""

import os
import signal
import subprocess
import unicodedata
from pathlib import Path

import pytest

NNP = os.environ["NNP"]


def run(script: str, folder: Path) -> subprocess.CompletedProcess[str]:
    (folder / "main.nnp").write_text(script, encoding="utf-8")
    return subprocess.run([NNP, "run", "main.nnp"], cwd=folder, capture_output=True, encoding="utf-8", timeout=600)


def test_accents_match_in_either_form(tmp_path: Path) -> None:
    (tmp_path / "staff.csv").write_text("name,año\nJosé,1\n", encoding="utf-8")
    lines = [
        ("NFC", 'let café = load_table("staff.csv")\n'),
        ("NFD", 'print(café.name == "José", café.año, len("é"))\n'),
    ]
    script = "".join(unicodedata.normalize(form, line) for form, line in lines)
    assert run(script, tmp_path).stdout == "[true] [1] 1\n"


def test_files_use_one_another_100_deep(tmp_path: Path) -> None:
    (tmp_path / "0.nnp").write_text("let depth = 0")
    for level in range(1, 101):
        (tmp_path / f"{level}.nnp").write_text(f'use "{level - 1}.nnp"\ndepth += 1')
    assert run('use "99.nnp"\nprint(depth)', tmp_path).stdout == "99\n"
    assert "only 100 deep" in run('use "100.nnp"', tmp_path).stderr


def peak_megabytes(script: str, folder: Path) -> float:
    (folder / "main.nnp").write_text(script)
    # AddressSanitizer would hold on to what is freed.
    environment = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}
    _, status, usage = os.wait4(os.posix_spawn(NNP, [NNP, "run", folder / "main.nnp"], environment), 0)
    assert status == 0
    return usage.ru_maxrss / 1024


@pytest.mark.parametrize(
    "cycle",
    [
        "fn inner() = big; return inner",
        "schedule Inner { update all by gibbs }",
        "let methods = {get: fn() = big}",
        "let steps = [fn() = big for i in 0..2]",
    ],
)
def test_a_call_that_makes_closures_frees_its_names(cycle: str, tmp_path: Path) -> None:
    script = f"fn outer(size) {{ let big = ones(size); assert(big); {cycle} }}\nouter(SIZE) for i in 0..200"
    tiny, large = (peak_megabytes(script.replace("SIZE", size), tmp_path) for size in ("1", "2 ** 18"))
    assert large - tiny < 200  # of the 400 that the calls make


@pytest.mark.parametrize("work", ["assert(tree)", "tree == tree"])
def test_ctrl_c_stops_a_walk_over_shared_parts(work: str, tmp_path: Path) -> None:
    script = f'let tree = [true]\ntree = [tree, tree, true] for i in 0..100\nprint("started")\nprint({work})'
    (tmp_path / "main.nnp").write_text(script)
    with subprocess.Popen([NNP, "run", tmp_path / "main.nnp"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline() == b"started\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(timeout=0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()


# Far more than the parser takes in one piece.
COUNT = 12000
LONG_RUNS = {
    "statements": ("let x = 0\n", "x = (3 * x + {}) % 1009", "\n", "\nprint(x)"),
    "block": ("let x = 0\nfor i in 0..1 { ", "if true {{ x = (3 * x + {}) % 1009 }}", "; ", " }\nprint(x)"),
    "items": ("let x = 0\nx = (3 * x + row[0]) % 1009 for row in [", "[{}, 0]", ",\n", "]\nprint(x)"),
}


@pytest.mark.parametrize("name", LONG_RUNS)
def test_a_long_run_is_read_whole_and_in_order(name: str, tmp_path: Path) -> None:
    head, part, separator, tail = LONG_RUNS[name]
    expected = 0
    for number in range(COUNT):
        expected = (3 * expected + number) % 1009
    parts = [part.format(number) for number in range(COUNT)]
    assert run(head + separator.join(parts) + tail, tmp_path).stdout == f"{expected}\n"

    parts[7000] = part.format("1 2")
    before = head + separator.join(parts[:7000]) + separator
    report = run(head + separator.join(parts) + tail, tmp_path).stderr
    assert f"main.nnp:{before.count(chr(10)) + 1}:" in report
    assert "commas part numbers" in report


def test_a_long_sum_keeps_its_signs_and_precedence(tmp_path: Path) -> None:
    terms = [
        f" {'+-'[n % 3 == 0]} {['{} * 2', '-{} // 3', '(1 - {})', '-{} ** 2'][n % 4].format(n)}" for n in range(COUNT)
    ]
    total = "5" + "".join(terms)
    expected = 5 + sum(eval("0" + term) for term in terms)
    script = f"print({total}, {total} < {total} + 1, if true {{\n{total}\n}} else {{ 0 }})"
    assert run(script, tmp_path).stdout == f"{expected} true {expected}\n"


def test_a_long_branch_is_still_one_value(tmp_path: Path) -> None:
    script = "let x = if true {\n" + "1\n" * 2 * COUNT + "} else { 0 }"
    assert "expected one value here" in run(script, tmp_path).stderr
