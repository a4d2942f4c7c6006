"""nnp in a notebook whose kernel is Python's."""

import re
from pathlib import Path

import pytest
from conftest import Notebook

KERNEL = "python3"
FIRST_CELL = "%load_ext nnp\nimport nnp, numpy as np\nsession = nnp.Session()"


def test_a_cell_shares_values_with_python(notebook: Notebook) -> None:
    notebook.run('größe, name = np.array([1, 2]), "Zoë 🙂"')
    cell = '%%nnp -i größe, name -o twice -o greeting\nlet twice = 2 * größe\nlet greeting = "à {name}"\n{x: twice}'
    assert notebook.run(cell).page().rows == [["x"], ["2"], ["4"]]
    printed = notebook.run("total = %nnp sum(twice)\nown = %nnp\nprint(repr(twice), greeting, total, own.name)")
    assert printed.stream("stdout") == "array([2., 4.]) à Zoë 🙂 6.0 Zoë 🙂\n"


def test_an_error_in_a_cell_has_no_python_traceback(notebook: Notebook) -> None:
    reply = notebook.attempt('%%nnp\nprint("é", nowhere)').reply
    assert reply["traceback"][1:3] == [f" --> <cell {reply['execution_count']}>:2:12", '2 | print("é", nowhere)']
    assert len(reply["traceback"]) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [("-i absent", "Python has no"), ("-i np", "no value for a Python module"), ("-o absent", "no name"), ("-x", "-x")],
)
def test_a_wrong_option_is_named(notebook: Notebook, options: str, cause: str) -> None:
    outcome = notebook.attempt(f"%%nnp {options}\nlet a = 1")
    assert outcome.reply["status"] == "error"
    assert cause in outcome.stream("stderr")


def test_a_cell_completes_nnps_names(notebook: Notebook) -> None:
    notebook.run("%%nnp\nlet résumé = {août: 1}")
    assert notebook.completed('%%nnp\nprint("🙂", hebb|)') == ['%%nnp\nprint("🙂", hebbian)']
    assert notebook.completed("%%nnp\nrésumé.a|") == ["%%nnp\nrésumé.août"]
    assert notebook.completed("hebb|") == []


def test_a_session_draws_in_the_notebook(notebook: Notebook) -> None:
    assert "été 🙂" in notebook.run('session.plot([1, 2], title="été 🙂")').page("image/svg+xml").texts


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("session.Xor", "a"),
        ("session.exact(session.RBM(2, 1))", "result of 8 states of RBM"),
        ("session.exact(session.RBM(2, 1)).states", "v[1]"),
        ("""session.eval('{name: ["<b>é🙂"]}')""", "<b>é🙂"),
    ],
)
def test_values_have_rich_displays(notebook: Notebook, code: str, text: str) -> None:
    outcome = notebook.run(code)
    assert text in outcome.page().texts
    assert outcome.shown("text/plain")


@pytest.mark.parametrize(
    "code", ["nnp.Record(a=None)", "session.exact(session.RBM(2, 1)).states.copy()", "session.sum"]
)
def test_other_values_have_their_repr(notebook: Notebook, code: str) -> None:
    ((_, result),) = notebook.run(code).outputs
    assert list(result["data"]) == ["text/plain"]


def test_a_question_mark_shows_a_functions_help(notebook: Notebook) -> None:
    page = re.sub(
        r"\x1b\[[\d;]*m", "", notebook.run("recall = session.recall\nrecall?").reply["payload"][0]["data"]["text/plain"]
    )
    assert "recall(net, probes, order='index')" in page
    assert "The states in which the probes settle" in page


def test_a_session_shows_progress_until_it_is_interrupted(notebook: Notebook) -> None:
    endless = "session.eval('schedule S { repeat 1e15 { update all by gibbs } }; run(RBM(9, 9), S)')"
    outcome = notebook.interrupt_at("display_data", endless)
    assert outcome.reply["ename"] == "KeyboardInterrupt"
    assert "sampling" in outcome.shown("text/plain")[0]
    assert outcome.shown("text/plain")[-1] == ""


def test_the_manuals_cells_run(notebook: Notebook) -> None:
    cells = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / "notebooks.md").read_text(), re.S)
    assert cells
    for cell in cells:
        notebook.run(cell)
