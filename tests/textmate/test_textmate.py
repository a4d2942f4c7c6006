"""Keeps the TextMate grammar in step with the parser's."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

GRAMMAR = Path(__file__).parents[2] / "grammar"
RULES = json.loads((GRAMMAR / "nnp.tmLanguage.json").read_text())["patterns"]
LITERALS = set(
    re.findall(r"'([^'\s]+)'", re.sub(r"(^|\s)//.*", "", (GRAMMAR / "Nnp.g4").read_text().split("\nNAME ")[0]))
)
KEYWORDS = {literal for literal in LITERALS if literal.isalpha()}
OPERATORS = LITERALS - KEYWORDS - set("()[]{},;:.?")

EVERY_KEYWORD = """
use "gates.nnp"
param n = 8
fn f(x) { while true { if not x and x or false { break } else { continue } }; return 1 }
network N {
  input a : binary; output y : spin threshold 2; hidden h : gaussian bias -1
  visible v : categorical([1, 2]); units s[n] : spin
  minimize a; maximize y; require one: a == 1; prefer a == y penalty 3
}
schedule S { let t = 1; repeat 2 { update all by gibbs at t randomly; record }; for x in 0..2 { until stable { } } }
"""


def scan(line: str, start: int, rules: list[Any], scope: str, end: str, tokens: list[tuple[str, str]]) -> int:
    """As TextMate does: the earliest match wins, then the first rule. Gives where the region ends."""
    rules = RULES if rules == [{"include": "$self"}] else rules
    while True:
        patterns = [end, *(rule.get("match", rule.get("begin")) for rule in rules)]
        matches = [(re.compile(pattern).search(line, start), index) for index, pattern in enumerate(patterns)]
        match, index = min(((match, index) for match, index in matches if match), key=lambda pair: pair[0].start())
        tokens += [(word, scope) for word in line[start : match.start()].split()]
        start = match.end()
        if index == 0:
            return start
        rule = rules[index - 1]
        if "begin" in rule:
            start = scan(line, start, rule["patterns"], rule["name"], rule["end"], tokens)
        else:
            tokens += [(match[int(group)], named["name"]) for group, named in rule.get("captures", {"0": rule}).items()]


def tokens_of(text: str) -> list[tuple[str, str]]:
    tokens: list[tuple[str, str]] = []
    for line in text.splitlines():
        scan(line, 0, RULES, "", "$", tokens)
    return [(word, scope.removesuffix(".nnp")) for word, scope in tokens]


def is_keyword(scope: str) -> bool:
    return scope.startswith(("keyword.", "storage.", "constant.language"))


def test_the_keywords_are_the_parsers() -> None:
    marked = {word for word, scope in tokens_of(EVERY_KEYWORD) if is_keyword(scope) and word.isalpha()}
    assert marked == KEYWORDS | {"stable"}


def test_no_pattern_holds_a_word_that_the_language_lacks() -> None:
    others = {"stable", "descent", "gibbs", "metropolis", "cluster", "randomly", "synchronously", "with_replacement"}
    domains = {"binary", "spin", "categorical", "integer", "gaussian"}
    patterns = re.sub(r"\\.", " ", " ".join(rule.get("match", "") for rule in RULES))
    assert set(re.findall(r"[a-z][a-z_]+", patterns)) == KEYWORDS | others | domains


@pytest.mark.parametrize("operator", sorted(OPERATORS))
def test_each_operator_is_one_token(operator: str) -> None:
    word, scope = tokens_of(f"a {operator} b")[1]
    assert word == operator
    assert scope.startswith("keyword.operator")


def test_words_are_plain_names_outside_their_place() -> None:
    text = "f(hidden, bias - 1, at, maximize = x.record, [input for größe_in in network], {threshold: update})"
    assert [word for word, scope in tokens_of(text) if is_keyword(scope) and word.isalpha()] == ["for", "in"]


def test_strings_comments_and_numbers() -> None:
    assert tokens_of('"if \\" # {t} {{" 1_000..2.5e-3 # let "') == [
        ("if", "string.quoted.double"),
        ('\\"', "constant.character.escape"),
        ("#", "string.quoted.double"),
        ("t", "variable.other"),
        ("{{", "constant.character.escape"),
        ("1_000", "constant.numeric"),
        ("..", "keyword.operator.range"),
        ("2.5e-3", "constant.numeric"),
        ('# let "', "comment.line.number-sign"),
    ]
