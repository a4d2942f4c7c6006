"""Runs each notebook of the course in a fresh session."""

import json
import re
from pathlib import Path

import pytest
from nnp._cells import Cells
from nnp._screen import Screen

COURSE = Path(__file__).parents[2] / "examples" / "course"

# What each notebook's words claim. It is kept here, so that a student who changes a cell meets no assertion.
CLAIMS = {
    "1_gates": [
        "to_bits(missing, 4) == [[0, 1, 1, 0], [1, 0, 0, 1]]",
        "outputs(Unit(1, 2)) == [0, 0, 0, 1] and outputs(Unit(1, 1)) == [0, 1, 1, 1]",
        "outputs(Exclusive) == [0, 1, 1, 0]",
        "simulate(Latch, steps).q == [0, 1, 1, 1, 0, 0]",
    ],
    "2_memories": [
        "recall(Letters, [damaged, part, -X]).pixel == [C, T, -X]",
        "len(fixed_points(Letters)) > 6",
        "curves.hebbian[0] > 0.98 and curves.hebbian[-1] < 0.8 and curves.storkey[-1] > 0.95",
    ],
    "3_boltzmann_machines": [
        "shares[0] < 0.02 and max(shares) > 0.75 and shares[-1] < 0.7 and escapes(Cool) > 0.8",
        "near(sampled, expected, 0.03)",
        "sort(codes @ [2, 1]) == [0, 1, 2, 3]",
    ],
    "4_restricted_machines": [
        'weights(tastes, "film", "genre")[1, :] * weights(tastes, "film", "genre")[4, :] < 0',
        'guess.film["Dune"] > 0.8 and guess.film["Amélie"] < 0.2',
        "sum((painted - unseen[:8]) ** 2) < sum((mean(seen, axis = 0) - unseen[:8])[:, 3:5, :] ** 2)",
    ],
    "5_recommendation": [
        "errors.model < errors.user_plus_item < min([errors.item_mean, errors.global_mean])",
        "mean(stars[0, best]) > mean(stars[0])",
    ],
}


@pytest.mark.parametrize("name", sorted({*CLAIMS, *(path.stem for path in COURSE.glob("*.ipynb"))}))
def test_a_notebook_runs_and_its_claims_hold(name: str, capsys: pytest.CaptureFixture[str]) -> None:
    notebook = json.loads((COURSE / f"{name}.ipynb").read_text())
    assert notebook["metadata"]["kernelspec"]["name"] == "nnp"
    shown: list[object] = []
    cells = Cells(Screen(shown.append), shows_progress=False)
    for number, cell in enumerate(notebook["cells"]):
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            assert all((COURSE / link).exists() for link in re.findall(r"\]\((.*?)\)", source))
            continue
        assert cell["outputs"] == [], "clear the outputs before you commit a notebook"
        shown.clear()
        value = cells.run(source, number)
        printed, warned = capsys.readouterr()
        assert value or shown or printed, f"this cell shows nothing:\n{source}"
        assert warned == ""
    for claim in CLAIMS[name]:
        cells.session.eval(f"assert({claim})")
