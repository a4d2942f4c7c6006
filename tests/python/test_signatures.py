import inspect
import os
import pydoc
import re
import subprocess

import nnp
import pytest


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("recall", "(net, probes, order='index')"),
        ("show", "(x, all=False)"),
        ("print", "(*values)"),
        ("memory_report", "(net, patterns, trials=20, probes=200)"),
        ("DenseMemory", "(patterns, sharpness=1)"),
        ('fn(é, n = [1, 2], s = "a = 🙂", t = 2 * é, u = ...) = 1', "(é, n=[1, 2], s='a = 🙂', t=2 * é, u=None)"),
        ("fn(a, lambda, b) = 1", "(a, lambda, /, b)"),
        ("fn() = 1", "()"),
    ],
)
def test_a_signature(function: str, expected: str) -> None:
    assert str(inspect.signature(nnp.Session().eval(f"({function})"))) == expected


def test_each_function_of_the_library_has_the_parameters_and_help_of_its_page() -> None:
    page = subprocess.check_output([os.environ["NNP"], "help", "library"], text=True)
    entries = re.findall(r"^- \*\*`(?:network |schedule )?(\w+)\((.+)\)`.*\n((?:  .*\n)+)", page, re.MULTILINE)
    assert len(entries) > 200
    session = nnp.Session()
    for name, parameters, words in entries:
        function = session[name]
        assert list(inspect.signature(function).parameters) == re.findall(r"(?:^|, )(\w+)(?![^(\[]*[)\]])", parameters)
        assert (function.__name__, function.__doc__.split()) == (name, words.split())


def test_help_shows_the_comment_above_a_function() -> None:
    session = nnp.Session()
    session.eval("# Doubles it, naïvely 🙂\nfn café(x, by = 2) = x * by")
    page = pydoc.plain(pydoc.render_doc(session.café))
    assert "café(x, by=2)" in page
    assert "Doubles it, naïvely 🙂" in page
