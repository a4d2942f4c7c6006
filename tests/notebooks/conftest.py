"""Kernels that are driven through jupyter_client, as a notebook drives them."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import pytest
from jupyter_client.manager import start_new_kernel

PATIENCE = 120
Message = dict[str, Any]


class Page(HTMLParser):
    """What a browser would make of some HTML or SVG."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.texts: list[str] = []
        self.rows: list[list[str]] = []
        self.feed(markup)

    def handle_starttag(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data: str) -> None:
        if data.strip():
            self.texts.append(data)
            if self.tags[-1][0] in ("td", "th", "span"):
                self.rows[-1].append(data)

    def all(self, tag: str) -> list[dict[str, str | None]]:
        return [attributes for name, attributes in self.tags if name == tag]


@dataclass
class Outcome:
    reply: Message = field(default_factory=dict)
    outputs: list[tuple[str, Message]] = field(default_factory=list)

    def stream(self, name: str) -> str:
        return "".join(each["text"] for kind, each in self.outputs if kind == "stream" and each["name"] == name)

    def shown(self, media_type: str) -> list[str]:
        return [each["data"][media_type] for _, each in self.outputs if media_type in each.get("data", {})]

    def page(self, media_type: str = "text/html") -> Page:
        (markup,) = self.shown(media_type)
        return Page(markup)


class Notebook:
    def __init__(self, kernel: str, folder: Path) -> None:
        self.folder = folder
        self.manager, self.client = start_new_kernel(PATIENCE, kernel_name=kernel, cwd=folder)

    def attempt(self, code: str, on_output: Callable[[Message], object] = lambda _: None) -> Outcome:
        outcome = Outcome()

        def take(message: Message) -> None:
            if message["msg_type"] not in ("status", "execute_input"):
                outcome.outputs.append((message["msg_type"], message["content"]))
                on_output(message)

        reply = self.client.execute_interactive(code, output_hook=take, stop_on_error=False, timeout=PATIENCE)
        outcome.reply = reply["content"]
        return outcome

    def run(self, code: str) -> Outcome:
        outcome = self.attempt(code)
        assert outcome.reply["status"] == "ok", "\n".join(outcome.reply["traceback"])
        return outcome

    def interrupt_at(self, kind: str, code: str) -> Outcome:
        """Interrupts the cell at its first message of that kind."""
        waiting = [self.manager.interrupt_kernel]
        return self.attempt(code, lambda message: message["msg_type"] == kind and waiting and waiting.pop()())

    def ask(self, request: str, marked: str) -> Message:
        """The cursor is at the `|`."""
        send = getattr(self.client, request)
        return send(marked.replace("|", ""), marked.index("|"), reply=True, timeout=PATIENCE)["content"]

    def completed(self, marked: str) -> list[str]:
        code, found = marked.replace("|", ""), self.ask("complete", marked)
        return [code[: found["cursor_start"]] + match + code[found["cursor_end"] :] for match in found["matches"]]


@pytest.fixture(scope="session")
def jupyter(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Installs the kernel as a user does, but into a home of its own."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("JUPYTER", "XDG_", "IPYTHON"))]:
            patch.delenv(name)
        patch.setenv("HOME", str(home))
        subprocess.run([sys.executable, "-m", "nnp.jupyter", "install"], check=True)
        yield


@pytest.fixture(scope="module")
def notebook(
    jupyter: None, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Notebook]:
    """Runs the kernel that the module names in KERNEL, and its FIRST_CELL."""
    opened = Notebook(request.module.KERNEL, tmp_path_factory.mktemp("notebook"))
    try:
        opened.run(request.module.FIRST_CELL)
        yield opened
    finally:
        opened.client.stop_channels()
        opened.manager.shutdown_kernel(now=True)
