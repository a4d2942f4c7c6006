"""The Jupyter kernel. Jupyter starts it as `python -m nnp._kernel -f CONNECTION_FILE`."""

import sys
from typing import Any

from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

from nnp import _core
from nnp._cells import Cells
from nnp._errors import Error
from nnp._screen import Screen

Reply = dict[str, Any]


class NnpKernel(Kernel):  # type: ignore[misc]
    implementation = "nnp"
    implementation_version = _core.version
    banner = "This is nnp. `:help` lists the commands and the library."
    # Python's colours suit nnp's comments, strings, numbers and most of its words.
    language_info = {
        "name": "nnp",
        "version": _core.version,
        "mimetype": "text/x-nnp",
        "file_extension": ".nnp",
        "codemirror_mode": "python",
        "pygments_lexer": "python",
    }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._cells = Cells(Screen(self._display))

    @property
    def kernel_info(self) -> Reply:
        return {**super().kernel_info, "supported_features": []}  # the debugger is for Python

    def set_parent(self, ident: Any, parent: Any, channel: str = "shell") -> None:
        super().set_parent(ident, parent, channel)
        for stream in (sys.stdout, sys.stderr):
            if channel == "shell" and hasattr(stream, "set_parent"):
                stream.set_parent(parent)

    async def do_execute(self, code: str, silent: bool, *_: Any, **__: Any) -> Reply:
        count = {"execution_count": self.execution_count}
        try:
            bundle = self._cells.run(code.encode(errors="replace").decode(), self.execution_count)
            if bundle and not silent:
                self._send("execute_result", {"data": bundle, "metadata": {}, **count})
            return {"status": "ok", "payload": [], "user_expressions": {}, **count}
        except Error as error:
            fault = {"ename": "Error", "evalue": error.message, "traceback": error.diagnostic.split("\n")}
        except KeyboardInterrupt:
            fault = {"ename": "KeyboardInterrupt", "evalue": "interrupted", "traceback": ["interrupted"]}
        except Exception as error:  # without a reply the notebook would wait for ever
            fault = {"ename": type(error).__name__, "evalue": str(error), "traceback": [repr(error)]}
        self._send("error", fault)
        return {"status": "error", **fault, **count}

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        typed, words = self._cells.complete(code[:cursor_pos])
        place = {"cursor_start": cursor_pos - len(typed), "cursor_end": cursor_pos}
        return {"status": "ok", "matches": words, "metadata": {}, **place}

    async def do_inspect(self, code: str, cursor_pos: int, detail_level: int = 0, omit_sections: Any = ()) -> Reply:
        page = self._cells.help_at(code, cursor_pos)
        return {"status": "ok", "found": bool(page), "data": {"text/plain": page} if page else {}, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        return {"status": "complete"} if _core.is_whole(code) else {"status": "incomplete", "indent": "  "}

    def _display(self, bundle: dict[str, str], transient: dict[str, str] | None = None, update: bool = False) -> None:
        content = {"data": bundle, "metadata": {}, "transient": transient or {}}
        self._send("update_display_data" if update else "display_data", content)

    def _send(self, kind: str, content: Reply) -> None:
        sys.stdout.flush()
        self.send_response(self.iopub_socket, kind, content)


if __name__ == "__main__":
    IPKernelApp.launch_instance(kernel_class=NnpKernel)
