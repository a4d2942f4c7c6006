"""`nnp lsp`, through a client library."""

import json
import os
import re
import subprocess
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import pytest
from editor import NNP, PATIENCE, Editor
from lsprotocol import types

ROOT = Path(__file__).parents[2]
Start = Callable[..., Editor]


@pytest.fixture
def start(tmp_path: Path) -> Iterator[Start]:
    editors: list[Editor] = []
    folder = tmp_path / "années 100% 😀"
    folder.mkdir()

    def make(**options: Any) -> Editor:
        editors.append(Editor(folder, **options))
        return editors[-1]

    yield make
    assert [editor.quit() for editor in editors] == [0] * len(editors)


@pytest.fixture
def editor(start: Start) -> Editor:
    return start()


def definition(editor: Editor, marked: str, name: str = "main.nnp") -> str | None:
    found = editor.ask("definition", marked, name)
    if found is None:
        return None
    text = editor.texts.get(found.uri) or Path(unquote(urlparse(found.uri).path)).read_text(encoding="utf-8-sig")
    return editor.marked(found.range, text)


def completions(editor: Editor, marked: str, **more: Any) -> list[str]:
    items = editor.ask("completion", marked, **more)
    return [item.label for item in sorted(items, key=lambda item: item.sort_text)]


@pytest.mark.parametrize("offered", [None, ["utf-8", "utf-16"], ["ebcdic", "utf-32"]])
@pytest.mark.parametrize(("form", "end", "mark"), [("NFC", "\n", ""), ("NFD", "\r\n", "\ufeff"), ("NFD", "\r", "")])
def test_places_are_right_among_accents_and_emoji(
    start: Start, offered: list[str] | None, form: str, end: str, mark: str
) -> None:
    def written(text: str) -> str:
        return unicodedata.normalize(form, text).replace("\n", end)

    editor = start(encodings=offered)
    assert editor.encoding == (offered[-1 if "utf-32" in offered else 0] if offered else "utf-16")
    script = mark + written('print("😀é한", cafè); let café = 1\n\nprint("👩‍🔬ệ", café + * 2)\nlet 𝑥 = "é😀{ca‸fé}"\n')
    assert [editor.marked(each.range).removeprefix(mark) for each in editor.check(script.replace("‸", ""))] == [
        written('print("😀é한", «cafè»); let café = 1'),
        written('print("👩‍🔬ệ", café + «*» 2)'),
    ]
    assert definition(editor, script) == mark + written('print("😀é한", cafè); let «café» = 1')
    assert editor.marked(editor.ask("hover", script).range) == written('let 𝑥 = "é😀{«café»}"')
    edits = editor.ask(
        "formatting", mark + written('let a = 1\nlet é="😀"'), options={"tabSize": 8, "insertSpaces": True}
    )
    assert editor.edited(edits) == mark + written('let a = 1\nlet é = "😀"\n')


def test_diagnostics_follow_the_typing(editor: Editor) -> None:
    first, second, third = editor.check("let net = RBM(3, 2\ntrain(net, [[0, 1, 1]])\nif net = 1 { }\n")
    assert "never closed" in first.message
    assert "`train` only gives a value" in second.message
    assert third.message.endswith("\nnote: `==` compares two values")
    assert first.severity == types.DiagnosticSeverity.Error
    script = "fn f(x) {\n  return [x, 2]\n}\nprint(f(1))\n"
    assert max(len(editor.check(script[:size])) for size in range(len(script))) <= 2
    assert editor.check(script) == []
    assert len(editor.check("oops(", "untitled:Untitled-1")) == 1
    assert editor.diagnostics_after(lambda: editor.close("untitled:Untitled-1"), "untitled:Untitled-1") == []


def test_the_lessons_and_the_library_have_no_diagnostics(editor: Editor) -> None:
    for path in [*ROOT.glob("examples/**/*.nnp"), *ROOT.glob("stdlib/*.nnp")]:
        assert editor.check(path.read_text(), path.as_uri()) == [], path


def test_nothing_of_a_script_is_run(editor: Editor) -> None:
    (editor.folder / "used.nnp").write_text('fn f() { save([1], "used.npy"); return 1 }\nlet y = f()')
    os.mkfifo(editor.folder / "pipe.nnp")
    script = 'use "used.nnp"\nsave([1], "saved.npy")\nprint("noise")\nwhile true { }\nlet x = zeros(1e9)\nlet z = x'
    assert editor.check(script) == []
    assert editor.ask("hover", script + "‸") is not None
    assert completions(editor, script + ".‸") == []
    assert "no ordinary file" in editor.check('use "pipe.nnp"')[0].message
    assert sorted(path.name for path in editor.folder.iterdir()) == ["pipe.nnp", "used.nnp"]


def test_an_open_text_stands_in_for_its_file(editor: Editor) -> None:
    (editor.folder / "parts.nnp").write_text("let old = 1\n")
    (unknown,) = editor.check('use "parts.nnp"\nprint(new)\n')
    assert "`new` is not defined" in unknown.message
    (fault,) = editor.diagnostics_after(lambda: editor.write('\nlet é = "😀"; let new = 2 +', "parts.nnp"))
    assert editor.marked(fault.range) == '«use "parts.nnp"»'
    assert fault.message.startswith("parts.nnp:2: expected a value")
    assert fault.related_information[0].location.uri == editor.uri("parts.nnp")
    assert editor.diagnostics_after(lambda: editor.write("let new = 2", "parts.nnp")) == []
    assert editor.diagnostics_after(lambda: editor.close("parts.nnp")) == [unknown]


def test_hover(editor: Editor, start: Start) -> None:
    def shown(marked: str) -> str | None:
        found = editor.ask("hover", marked)
        return found and found.contents.value

    own = "# Twice `x`, *é*.\nfn twice(x, by = [1,\n 2], z = 3) = 2 * x\n"
    assert shown(own + "let = twi‸ce(") == "```nnp\ntwice(x, by = ..., z = 3)\n```\n\nTwice `x`, *é*."
    assert shown("print(‸near(1, 2))").startswith("```nnp\nnear(a, b, tolerance = 1e-9)\n```\n\nWhether")
    assert "network RBM(inputs, factors)" in shown("let m = RBM‸(")
    assert "let near = 3\n" in shown("let near = 3\nprint(ne‸ar)")
    assert "tolerance = 1e-9\n" in shown("print(near(1, 2, tol‸erance = 1))")
    assert "hidden h[2] : spin\n```\n\nCauses." in shown("network N {\n  # Causes.\n  hidden h[2] : spin\n}\nr.h‸")
    for text in ["# ne‸ar", 'print("ne‸ar")', "x.ne‸ar", "print({ne‸ar: 1})", "print(1‸2)", "unkn‸own", "‸"]:
        assert shown(text) is None, text
    plain = start(is_modern=False).ask("hover", own + "twi‸ce").contents
    assert (plain.kind, plain.value[:8]) == (types.MarkupKind.PlainText, "twice(x,")


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("let x = 1\nlet x = ‸x + 1", "let «x» = 1"),
        ("let x = 1\nlet x = x + 1\nprint(x‸)", "let «x» = x + 1"),
        ("let x = 1\nfn f(x) = x‸ +", "fn f(«x») = x +"),
        ("let x = 1\nfn f(x) = x\nprint(‸x", "let «x» = 1"),
        ("let x = 1\nif true { let x = 2 } else { print(‸x) }", "let «x» = 1"),
        ("fn f() = g‸()\nfn g() = 1", "fn «g»() = 1"),
        ("print([‸k for (j, k) in []])", "print([k for (j, «k») in []])"),
        ("print(‸k) for k in 0..2", "print(k) for «k» in 0..2"),
        ("for k in 0..2 {\n  print(‸k +\nlet y = 1", "for «k» in 0..2 {"),
        ("let g = fn(a) { return ‸a }", "let g = fn(«a») { return a }"),
        ("fn f(a, b = 1) = a\nf(1, ‸b = 2", "fn f(a, «b» = 1) = a"),
        ("network N {\n  units s, t : spin\n  s <-> ‸t =\n}", "units s, «t» : spin"),
        ("schedule S { update ‸t by gibbs }\nnetwork N {\n  units t : spin }", "units «t» : spin }"),
        ("let m = ‸Majority(3)", "network «Majority»(n = 3) {"),
        ("let m = to_bits(1, ‸n = 3)", "fn to_bits(x, «n») {"),
        ("print(‸sum([1]))", None),
        ("let sum = ‸sum([1])", None),
    ],
)
def test_definition(editor: Editor, marked: str, expected: str | None) -> None:
    assert definition(editor, marked) == expected


def test_definition_in_other_files(editor: Editor) -> None:
    (editor.folder / "sub").mkdir()
    (editor.folder / "sub/a.nnp").write_text('use "../b.nnp"\nlet _own = 1')
    (editor.folder / "b.nnp").write_text('\ufeffprint("😀e\u0301"); fn deep() = 1\r\n')
    assert definition(editor, 'use "sub/a.nnp"\nprint(de‸ep(') == 'print("😀e\u0301"); fn «deep»() = 1'
    assert editor.ask("definition", 'use "sub/a.nnp"\nde‸ep').uri == editor.uri("b.nnp")
    assert editor.ask("definition", 'use "sub/‸a.nnp"').uri == editor.uri("sub/a.nnp")
    assert definition(editor, 'use "sub/a.nnp"\nprint(_o‸wn)') is None

    copy = Path(unquote(urlparse(editor.ask("definition", "RB‸M").uri).path))
    assert copy.is_relative_to(editor.folder / "cache") and copy.stat().st_mode & 0o222 == 0
    text = copy.read_text()
    assert text == (ROOT / "stdlib" / copy.name).read_text()
    assert editor.check(text, copy.as_uri()) == []
    assert "fn «_" in definition(editor, re.sub(r"([ (]_)(?<!fn _)(\w+\()", r"\1‸\2", text, count=1), copy.as_uri())


def test_completion(editor: Editor) -> None:
    script = "let größe = 1\nfn other(hidden_one) { let gone = 1 }\nfn f(arg) {\n  let inner = 2\n  print(inner +\n"
    names = completions(editor, script + "    ‸\n}\n")
    assert names.index("inner") < names.index("arg") < names.index("größe") < names.index("zeros")
    assert "network" in names and len(names) == len(set(names))
    assert not {"gone", "hidden_one"} & set(names) and not any(name.startswith("_") for name in names)
    item = next(each for each in editor.ask("completion", script + '"😀{grö‸') if each.label == "größe")
    assert editor.edited([item.text_edit]).endswith('"😀{größe')
    item = next(each for each in editor.ask("completion", "ne‸") if each.label == "near")
    assert item.detail == "near(a, b, tolerance = 1e-9)" and item.documentation.value.startswith("Whether")

    labels = [name for name in completions(editor, "let m = train(1, 2, rate = 1, ‸") if name.endswith(" = ")]
    assert labels[:3] == ["rule = ", "epochs = ", "batch = "] and "rate = " not in labels
    assert "categorical" in completions(editor, "network N {\n  units s[2] : ‸\n}")
    assert completions(editor, "schedule S { update all by ‸ }")[:3] == ["threshold", "descent", "gibbs"]
    assert "randomly" in completions(editor, "schedule S { update all by gibbs at 2 r‸ }")
    assert "zeros" in completions(editor, "schedule S {\n  update all by gibbs\n  ‸\n}")
    fields = "network N { units s : spin }\nlet r = {año: 1}\nprint(r.best)\nr.‸"
    assert completions(editor, fields) == ["s", "año", "best"]
    for text in ["# a‸", 'print("a‸")', "let a‸", "fn f(a, b‸) = 1", "print(1‸)"]:
        assert completions(editor, text) == [], text
    assert completions(editor, "print(0..‸", context={"triggerKind": 2, "triggerCharacter": "."}) == []

    (editor.folder / "sub").mkdir()
    for name in ["main.nnp", "é.nnp", "data.csv", "sub/inner.nnp"]:
        (editor.folder / name).touch()
    assert completions(editor, 'use "‸"') == ["sub/", "é.nnp"]
    assert editor.edited([editor.ask("completion", 'use "sub/i‸')[0].text_edit]) == 'use "sub/inner.nnp'


@pytest.mark.parametrize(
    ("marked", "active"),
    [
        ("near(‸", "a"),
        ("near([1, 2], ‸\nlet x = 1", "b"),
        ("near(max(1, 2), [3, ‸4])", "b"),
        ('near("a,(", 2,\n     ‸)', "tolerance = 1e-9"),
        ("near(tolerance = ‸", "tolerance = 1e-9"),
        ("near(1, to_bits(2, ‸), 3)", "n"),
        ('print("{near(1, ‸)}")', "b"),
        ("print(1, 2, 3, ‸", "values..."),
        ('fn f(é = "😀,", b = [1, 2]) = 1\nf(1, ‸', "b = [1, 2]"),
        ("network N(size) { }\nN(‸", "size"),
        ("near(1, 2)‸", None),
        ("fn near(‸) = 1", None),
        ("unknown(‸", None),
    ],
)
def test_signature_help(editor: Editor, marked: str, active: str | None) -> None:
    found = editor.ask("signatureHelp", marked)
    if active is None:
        assert found is None
        return
    (signature,) = found.signatures
    begin, end = signature.parameters[found.active_parameter].label
    assert signature.label.encode("utf-16-le")[2 * begin : 2 * end].decode("utf-16-le") == active


def test_outline(editor: Editor, start: Start) -> None:
    script = (
        "param n = 3\nlet (a, é) = [1,\nnetwork N(x y) {\n  units s[n], t : spin\n  let local = 1\n"
        "  require one: s[i] == 1 for i in 0..n\n}\nschedule S {\nfn f() { fn inner() = 1 }\n"
    )
    outline = editor.ask("documentSymbol", script)
    assert [(each.name, each.kind.name, [part.name for part in each.children or []]) for each in outline] == [
        ("n", "Constant", []),
        ("a", "Variable", []),
        ("é", "Variable", []),
        ("N", "Class", ["s", "t", "one"]),
        ("S", "Method", []),
        ("f", "Function", ["inner"]),
    ]
    assert editor.marked(outline[3].selection_range) == "network «N»(x y) {"
    assert (outline[3].range.start.line, outline[3].range.end.line) == (2, 6)
    flat = start(is_modern=False).ask("documentSymbol", script)
    assert [(each.container_name, each.name) for each in flat[3:6]] == [("", "N"), ("N", "s"), ("N", "t")]


def test_formatting(editor: Editor) -> None:
    def edits(text: str) -> Any:
        return editor.ask("formatting", text, options={"tabSize": 4, "insertSpaces": False})

    (edit,) = edits("let a = 1\nprint( unknown )\nlet b = 2\n")
    assert (edit.range.start.line, edit.range.end.line, edit.new_text) == (1, 2, "print(unknown)\n")
    for before, after in [
        ("\n\nf()\n", "f()\n"),
        ("f()\n\n\n", "f()\n"),
        (" \n", ""),
        ("f()\n\n\ng()", "f()\n\ng()\n"),
    ]:
        assert editor.edited(edits(before)) == after
    assert not edits("let a = 1\n")
    assert not edits("let  a = (1\n")


def test_a_text_past_a_limit_gets_one_diagnostic(editor: Editor) -> None:
    deep = "print(" + "(" * 300
    assert [each.message for each in editor.check(deep)] == ["brackets can be nested only 200 deep"]
    assert editor.ask("signatureHelp", deep + "‸") is None
    assert len(editor.check("let = 1\n" * 500)) == 100


def exchange(*messages: Any) -> tuple[int, list[Any], str]:
    """For what a client library would not send."""
    bodies = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    framed = b"".join(b"content-length:%d\r\nContent-Type: x\r\n\r\n%s" % (len(body), body) for body in bodies)
    done = subprocess.run([NNP, "lsp"], input=framed, capture_output=True, timeout=PATIENCE)
    replies = [json.loads(body) for body in re.split(rb"Content-Length: \d+\r\n\r\n", done.stdout)[1:]]
    return done.returncode, replies, done.stderr.decode()


def test_a_bad_message_is_refused_and_the_next_one_answered() -> None:
    hover = {"id": 1, "method": "textDocument/hover"}
    document = {"uri": "untitled:a", "text": "sum", "version": 1}
    status, replies, complaints = exchange(
        hover,
        {"id": "a", "method": "initialize", "params": {"capabilities": {}}},
        b"{ not JSON",
        [1],
        {"id": 2, "method": "textDocument/rename"},
        {"method": "$/cancelRequest", "params": {"id": 2}},
        hover,
        hover | {"params": {"textDocument": document, "position": {"line": 0, "character": 0}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        hover | {"params": {"textDocument": document, "position": {"line": -1, "character": 0}}},
        hover | {"params": {"textDocument": document, "position": {"line": 9, "character": 99}}},
        {"method": "exit"},
    )
    codes = [reply.get("error", {}).get("code") for reply in replies if "id" in reply]
    assert codes == [-32002, None, -32700, -32600, -32601, -32602, -32602, -32602, None]
    assert (status, complaints) == (1, "")


def test_input_that_is_no_message_is_refused() -> None:
    done = subprocess.run([NNP, "lsp"], input=b"print(1)\n" * 999, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 1 and b"lacks its Content-Length" in done.stderr
