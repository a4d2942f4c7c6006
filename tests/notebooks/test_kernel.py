import base64
import re
import struct
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import PATIENCE, Notebook

KERNEL = "nnp"
MARKUP = "<img src=x onerror=alert(1)> &amp; $é$ 🎬"
FIRST_CELL = f"""
let markup = "{MARKUP}"
let C = picture("###", "#..", "###")
let T = picture("###", ".#.", ".#.")
network Letters {{
  units pixel[3, 3] : spin
  pixel <-> pixel = hebbian([C, T])
}}
network Labelled {{
  units on[[markup, "Zoë"]] : binary
  maximize on[markup] - on["Zoë"]
}}
schedule Heat(sweeps) {{ repeat sweeps {{ update all by gibbs }} }}
# Doubles a number, naïvely 🙂
fn café(größe, by = 2) = größe * by
let résumé = {{été: {{août: 1, avril: 2}}}}
"""


def test_output_and_values_keep_their_order(notebook: Notebook) -> None:
    outcome = notebook.run(
        'print("naïve 🙂")\ncafé(2)\nwarn("très 🔥")\nif false { print(0) }\nelse { print(1) }\n"é🙂"'
    )
    assert [(kind, each.get("name")) for kind, each in outcome.outputs] == [
        ("stream", "stdout"),
        ("display_data", None),
        ("stream", "stderr"),
        ("stream", "stdout"),
        ("execute_result", None),
    ]
    assert outcome.stream("stdout") == "naïve 🙂\n1\n"
    assert outcome.stream("stderr").startswith("warning: très 🔥\n")
    assert outcome.shown("text/plain") == ["4", '"é🙂"']


@pytest.mark.parametrize("cell", ["", "# only a remark 🙂\n", "let quiet = 1", "\ufefflet quiet = 1\r\nquiet += 1\r\n"])
def test_a_cell_without_a_value_shows_nothing(notebook: Notebook, cell: str) -> None:
    assert notebook.run(cell).outputs == []


def test_an_error_has_its_carets_and_loses_no_name(notebook: Notebook) -> None:
    reply = notebook.attempt('let kept = 7\n\nprint("é🙂", cafe(1))\nprint("not reached")').reply
    assert reply["status"] == "error"
    assert reply["evalue"].startswith("`cafe` is not defined")
    assert "\n".join(reply["traceback"][1:]) == (
        f' --> <cell {reply["execution_count"]}>:3:13\n3 | print("é🙂", cafe(1))\n  |              ^^^^'
    )
    assert notebook.run("kept").shown("text/plain") == ["7"]


def test_a_syntax_error_is_found_before_anything_runs(notebook: Notebook) -> None:
    outcome = notebook.attempt('print("early")\nlet = 3')
    assert [kind for kind, _ in outcome.outputs] == ["error"]
    assert ">:2:" in outcome.reply["traceback"][1]


def test_the_prompts_commands(notebook: Notebook) -> None:
    (notebook.folder / "thé 🍵.nnp").write_text("let brewed = 3")
    assert notebook.completed(":load th|") == [":load thé 🍵.nnp"]
    assert notebook.completed('load("./thé |")') == ['load("./thé 🍵.nnp")']
    outcome = notebook.run(":load thé 🍵.nnp\n:time brewed")
    assert outcome.shown("text/plain") == ["3"]
    assert re.fullmatch(r"[\d.]+ m?s\n", outcome.stream("stdout"))
    assert notebook.run("café?").stream("stdout") == notebook.run(":help café").stream("stdout") != ""
    assert "no command `:quit`" in notebook.attempt(":quit").reply["evalue"]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ('print("🙂🙂", caf|)', ['print("🙂🙂", café)']),
        ('# "🙂\n1-rés| + 2', ['# "🙂\n1-résumé + 2']),
        ("re\u0301s|", ["résumé"]),
        ("résumé.été.a|", ["résumé.été.août", "résumé.été.avril"]),
        ("0..résumé.é|", ["0..résumé.été"]),
        ("1\n:ti|", ["1\n:time"]),
        ("synchron|", ["synchronously"]),
        ("nowhere.|", []),
    ],
)
def test_completion(notebook: Notebook, marked: str, expected: list[str]) -> None:
    assert notebook.completed(marked) == expected


@pytest.mark.parametrize(
    "marked",
    [
        '"🙂🙂🙂" + ca|fé',
        "café|",
        'café(sum([1]), ")🙂", |',
        "café(\n  (1 + |",
        "café(1, by| = 2)",
        "café(1, max| = 2)",
    ],
)
def test_help_on_the_name_or_the_call_at_the_cursor(notebook: Notebook, marked: str) -> None:
    assert notebook.ask("inspect", marked)["data"] == {
        "text/plain": "café(größe, by = 2)\n  Doubles a number, naïvely 🙂\n"
    }


def test_no_help_on_an_unknown_name(notebook: Notebook) -> None:
    assert not notebook.ask("inspect", "nowhere|")["found"]


@pytest.mark.parametrize(
    ("code", "status"),
    [('"🙂("', "complete"), ("if true { }", "complete"), ("network É {", "incomplete"), ("1\n1 + # é", "incomplete")],
)
def test_whether_a_cell_is_complete(notebook: Notebook, code: str, status: str) -> None:
    notebook.client.is_complete(code)
    assert notebook.client.get_shell_msg(timeout=PATIENCE)["content"]["status"] == status


@pytest.mark.parametrize("call", ["image(C", "hinton(Letters", "plot([1, 2]", "diagram(Letters"])
def test_a_picture_is_an_svg_with_the_shapes_that_a_file_gets(notebook: Notebook, call: str) -> None:
    outcome = notebook.run(f'{call}, title = markup)\n{call}, title = markup, file = "kept.svg")')
    (shown,) = map(ElementTree.fromstring, outcome.shown("image/svg+xml"))
    kept = ElementTree.parse(notebook.folder / "kept.svg")
    assert [(each.tag, each.get("fill")) for each in shown.iter()] == [
        (each.tag, each.get("fill")) for each in kept.iter()
    ]
    assert MARKUP in outcome.page("image/svg+xml").texts
    assert outcome.stream("stdout") == ""


@pytest.mark.parametrize("side", [300, 301, 302])
def test_a_large_picture_is_a_png_under_its_text(notebook: Notebook, side: int) -> None:
    (svg,) = notebook.run(f"image(bernoulli(0.5, shape = [{side}, {side}]), title = markup)").shown("image/svg+xml")
    assert len(svg) < 300_000
    _, image, title = ElementTree.fromstring(svg)
    assert title.text == MARKUP
    png = base64.b64decode(image.attrib["href"].removeprefix("data:image/png;base64,"), validate=True)[8:]
    kinds = []
    while png:
        (size,) = struct.unpack(">I", png[:4])
        assert struct.pack(">I", zlib.crc32(png[4 : 8 + size])) == png[8 + size : 12 + size]
        kinds.append(png[4:8])
        png = png[12 + size :]
    assert (kinds[0], kinds[-1]) == (b"IHDR", b"IEND")


@pytest.mark.parametrize(
    ("code", "rows"),
    [
        ('{name: [markup, "Zoë"], x: [1 / 3, ?]}', [["name", "x"], [MARKUP, "0.333333"], ["Zoë", "?"]]),
        ("show({a: markup, b: [1, 2]})", [["a", MARKUP], ["b", "[1, 2]"]]),
        ("solve(Labelled).best.on", [["value"], [MARKUP, "1"], ["Zoë", "0"]]),
        ("truth_table(And)", [["a", "b", "y"], list("0000"), list("1010"), list("2100"), list("3111")]),
    ],
)
def test_tables(notebook: Notebook, code: str, rows: list[list[str]]) -> None:
    assert notebook.run(code).page().rows == rows


@pytest.mark.parametrize("code", ["Labelled", "solve(Labelled)", "exact(Labelled).states", "{a: {b: [markup]}, c: 1}"])
def test_users_text_stays_text(notebook: Notebook, code: str) -> None:
    page = notebook.run(code).page()
    assert any(MARKUP in text for text in page.texts)
    assert page.all("img") == []
    assert "mathjax_ignore" in page.tags[0][1]["class"]


def test_a_long_table_is_cut_unless_all_is_asked_for(notebook: Notebook) -> None:
    cut = notebook.run("{n: 0..1000000}").page()
    assert [row[0] for row in cut.rows] == ["n", *"01234⋮", *map(str, range(999995, 1000000))]
    assert cut.texts[-1] == "1000000 rows"
    assert notebook.run("ones([100, 100]) / 2").page().texts[-1] == "shape [100, 100]"
    assert len(notebook.run("show({n: 0..100}, all = true)").page().rows) == 101


def test_a_state_is_drawn(notebook: Notebook) -> None:
    drawn = np.zeros((3, 3), int)
    for run in notebook.run("recall(Letters, T)").page().all("rect")[1:]:
        drawn[int(run["y"]), int(run["x"]) : int(run["x"]) + int(run["width"])] = 1
    assert drawn.tolist() == [[1, 1, 1], [0, 1, 0], [0, 1, 0]]


def test_a_result_is_summed_up_even_without_a_best_state(notebook: Notebook) -> None:
    cell = "network Never { units x[2] : binary; require odd: 2 * sum(x) == 1 }\nrun(Never, Heat(1), chains = 20)"
    fields = dict(notebook.run(cell).page().rows)
    assert fields["feasible"].endswith("[20], with 0 true")
    assert "`odd`" in fields["best"]


def test_a_network_is_drawn_above_its_groups(notebook: Notebook) -> None:
    page = notebook.run("RBM(784, 100)").page()
    assert "78400 weights" in page.texts
    assert page.rows[1:] == [["v", "visible", "binary", "[784]"], ["h", "hidden", "binary", "[100]"]]


def test_watching_a_recall_shows_each_change(notebook: Notebook) -> None:
    patterns = np.array([[1, 1, 1, 1, -1, -1, 1, 1, 1], [1, 1, 1, -1, 1, -1, -1, 1, -1]])
    weights = patterns.T @ patterns / 2 - np.eye(9)
    state = np.array([-1, 0, 1, 1, 1, -1, 1, -1, 1])
    expected = [[-state @ weights @ state / 2]]
    for step in range(27):
        unit, field = step % 9, weights[step % 9] @ state
        if state[unit] != (value := 1 if field >= 0 else -1):
            state[unit] = value
            expected.append([step + 1, *divmod(unit, 3), field, value, -state @ weights @ state / 2])

    def captions(frames: int) -> list[list[float]]:
        page = notebook.run(f'watch(Letters, picture(".?#", "##.", "#.#"), frames = {frames})').page()
        found = [re.findall(r"-?\d+", text) for text in page.texts if "The energy is" in text]
        assert (
            page.all("input")[0]["max"] == str(len(found) - 1) == str(sum("hidden" in div for div in page.all("div")))
        )
        return [[float(number) for number in numbers] for numbers in found]

    assert len(expected) == 5
    assert captions(60) == expected
    assert captions(3) == expected[::2]


def test_progress_is_shown_and_an_interrupt_wipes_it(notebook: Notebook) -> None:
    outcome = notebook.interrupt_at("update_display_data", "let before = 5\nrun(Letters, Heat(1e15)).best")
    assert outcome.reply["ename"] == "KeyboardInterrupt"
    (first, bar), *updates, (last, _) = outcome.outputs
    assert (first, last) == ("display_data", "error")
    assert re.fullmatch(r"<progress .*> sampling: \d+ s left", bar["data"]["text/html"])
    assert all(kind == "update_display_data" and each["transient"] == bar["transient"] for kind, each in updates)
    assert updates[-1][1]["data"] == {"text/plain": ""}
    assert notebook.run("before").shown("text/plain") == ["5"]


def test_an_endless_loop_can_be_interrupted(notebook: Notebook) -> None:
    assert notebook.interrupt_at("stream", "print(1)\nwhile true { }").reply["ename"] == "KeyboardInterrupt"
