"""`nnp fmt`: its style, and what it does to files. tests/syntax holds it to the meaning of programs."""

import os
import resource
import subprocess
from pathlib import Path
from typing import Any

import pytest

NNP = os.environ["NNP"]
MESSY = b"if true{\n\tprint( 1 )\t# one \n}"
TIDY = b"if true {\n  print(1) # one\n}\n"


def fmt(*words: str | Path, **options: Any) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([NNP, "fmt", *words], capture_output=True, timeout=120, **options)


STYLE = """\
# Comments stay.
param n = -1
let r = {a: [1, 2][::-1], "b  c": x[i, 1:n - 1].y, in: fn(x, y = ...) = -x ** +2}
let (a, b) = [not (x) for x in 0..n + 1 if x in [1]]; f(.5 .. .75, by = 1_000, all = {})

network N(n) {
  visible v[n, 2], 温度 : binary bias -1
  input   a             : categorical([1, 2])
  hidden  a_name_that_is_far_longer_than_the_others : spin

  units s[n] : spin
  require one: v[0, :] == 1 for i in 0..n
  minimize (a - 1) ** 2 +
    # Within a statement.
    s[0]
  v, a <-> s = [[1, 2],
                [3, 4]]
}
schedule S {
  repeat (2) { update all by gibbs at -t randomly }
  until stable { }
}
fn long(first,
        second) {
  if first {
    return {
      a: 1,
      # Last.
    }
  } else if second { return }
  else {
    print(first, fn(x) {
      return x
    })
  }
}
let choice =
  if a {
    1
  } else {
    2
  }
"""


def test_the_style() -> None:
    assert fmt("-", input=STYLE.encode()).stdout.decode() == STYLE
    flat = "\n".join(line.strip() for line in STYLE.replace("   :", ":").replace("input  ", "input").splitlines())
    flat = "\n\n" + flat.replace("\n\n", "\n\n\n").replace(" = ", "=").replace(", ", " ,").replace("{\n", "{\n\n")
    assert fmt("-", input=flat.encode()).stdout.decode() == STYLE


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("let W=[[ 0,  1],\n[-1,  0 ]]", "let W = [[ 0,  1],\n         [-1,  0]]\n"),
        ("let w=[ 0,  1]", "let w = [0, 1]\n"),
        ("f(1,2) # a\nf(1)   # b\n\nf()   # c", "f(1, 2) # a\nf(1)    # b\n\nf()   # c\n"),
        ('print("e\u0301 {a+b}")#e\u0301', 'print("e\u0301 {a+b}") #e\u0301\n'),
        ("  # only this", "# only this\n"),
        ("\n \n", ""),
    ],
)
def test_what_is_kept_as_written(before: str, after: str) -> None:
    assert fmt("-", input=before.encode()).stdout.decode() == after


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_file_keeps_its_mark_and_line_ends(tmp_path: Path, mark: bytes, end: bytes) -> None:
    script = tmp_path / "a b é.nnp"
    script.write_bytes(mark + MESSY.replace(b"\n", end))
    checked = fmt("--check", script)
    assert (checked.returncode, checked.stdout.decode()) == (1, f"`nnp fmt` would change {script}\n")
    assert script.read_bytes() == mark + MESSY.replace(b"\n", end)
    assert fmt(script).returncode == 0
    assert script.read_bytes() == mark + TIDY.replace(b"\n", end)
    written = script.stat()
    assert (fmt(script, "--check").returncode, fmt(script).returncode) == (0, 0)
    assert (script.stat().st_ino, script.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tmp_path: Path) -> None:
    script, link = tmp_path / "real", tmp_path / "link.nnp"
    script.write_bytes(MESSY)
    script.chmod(0o750)
    link.symlink_to("real")
    assert fmt(link).returncode == 0
    assert link.is_symlink() and script.read_bytes() == TIDY and script.stat().st_mode & 0o777 == 0o750


def test_a_write_that_fails_leaves_the_file(tmp_path: Path) -> None:
    script = tmp_path / "a.nnp"
    script.write_bytes(MESSY)
    done = fmt(script, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
    assert done.returncode == 1 and b"cannot write" in done.stderr
    assert list(tmp_path.iterdir()) == [script] and script.read_bytes() == MESSY


def test_a_folder_is_formatted_but_for_what_has_faults_or_is_hidden(tmp_path: Path) -> None:
    left = {
        "a.nnp": b"let  x = (1\nlet y 2\n",
        "b.nnp": "print( 1 )".encode("utf-16"),
        "c.nnp": b"print( 'caf\xe9' )",
        "notes.txt": MESSY,
        ".hidden/d.nnp": MESSY,
    }
    for name, contents in (left | {"z/deep.nnp": MESSY}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    (tmp_path / "z/circle").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.nnp")
    done = fmt("missing.nnp", "pipe.nnp", ".", cwd=tmp_path)
    assert done.returncode == 1
    for told in ["missing.nnp", "no ordinary file", "a.nnp:1:10", "a.nnp:2:7", "b.nnp:1:1", "c.nnp:1:12"]:
        assert told in done.stderr.decode()
    assert {name: (tmp_path / name).read_bytes() for name in left} == left
    assert (tmp_path / "z/deep.nnp").read_bytes() == TIDY


def test_usage() -> None:
    assert fmt().returncode == 2
    refused = fmt("-", input=b"print(")
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert [fmt("--check", "-", input=script).returncode for script in (MESSY, TIDY)] == [1, 0]
