"""Shows nnp's pictures, values and progress in a notebook."""

import html
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nnp import _core


def bundle_of(view: _core.Value) -> dict[str, str]:
    return {media_type: view.field(media_type).text() for media_type in view.field_names()}


def rich_forms(value: _core.Value) -> dict[str, str]:
    """For `_repr_mimebundle_`, which leaves the plain text to `repr`."""
    bundle = bundle_of(_core.view(value))
    del bundle["text/plain"]
    return bundle


@dataclass
class Screen:
    publish: Callable[..., Any]  # as that of IPython's DisplayPublisher
    bar: str | None = None  # the display id of the progress bar, while there is one

    def show(self, view: _core.Value) -> None:
        self.publish(bundle_of(view))

    def progress(self, words: str, share: float) -> None:
        was_shown = self.bar is not None
        if not words and not was_shown:
            return
        self.bar = self.bar or os.urandom(16).hex()
        bundle = {
            "text/plain": f"{share:.0%} {words}",
            "text/html": f'<progress value="{share:.3f}" max="1"></progress> {html.escape(words)}',
        }
        transient = {"display_id": self.bar}
        if not words:
            bundle, self.bar = {"text/plain": ""}, None
        self.publish(bundle, transient=transient, update=was_shown)


def screen_of(shell: Any) -> Screen:
    # `%%capture` replaces the publisher for a while.
    return Screen(lambda bundle, **options: shell.display_pub.publish(bundle, **options))


def notebook_screen() -> Screen | None:
    """That of the Jupyter kernel in which this Python runs, if it does."""
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules and "IPython" in sys.modules else None
    return screen_of(shell) if hasattr(shell, "kernel") else None
