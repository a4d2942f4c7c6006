"""The manual's Python blocks and its links. The suite `manual` runs its nnp blocks."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PYTHON_PAGES = ["python.md", "from-dimod.md", "from-scikit-learn.md"]
# The manual shows these beside nnp, but the tests do not install them.
ABSENT_PEERS = {name for name in ("dwave", "pyqubo") if not find_spec(name)}


def imported_packages(code: str) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add(str(node.module))
    return {name.partition(".")[0] for name in names}


def python_blocks(page: str) -> list[object]:
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks, f"{page} has no Python block"
    return [
        pytest.param(block[1], id=f"{page}:{len(text[: block.start()].splitlines()) + 1}")
        for block in blocks
        if not imported_packages(block[1]) & ABSENT_PEERS
    ]


@pytest.mark.parametrize("code", [block for page in PYTHON_PAGES for block in python_blocks(page)])
def test_a_block_prints_what_it_expects(
    code: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    expected = re.findall(r"# expect: (.*)", code)
    if expected:
        assert capsys.readouterr().out.splitlines() == expected


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    """As GitHub names the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link within the tree."""
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in links]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page: Path) -> None:
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert not broken


def test_the_readme_lists_every_page() -> None:
    listed = {file for file, _ in links_of(ROOT / "README.md")}
    assert [page.name for page in PAGES if page not in listed] == ["README.md"]
