"""An editor made of pygls's client. In the texts that it is given, ‸ marks the cursor."""

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lsprotocol import converters, types
from pygls.lsp.client import LanguageClient

NNP = os.environ["NNP"]
PATIENCE = 60
CONVERTER = converters.get_converter()
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

MARKDOWN = [types.MarkupKind.Markdown]
MODERN = types.TextDocumentClientCapabilities(
    hover=types.HoverClientCapabilities(content_format=MARKDOWN),
    document_symbol=types.DocumentSymbolClientCapabilities(hierarchical_document_symbol_support=True),
    signature_help=types.SignatureHelpClientCapabilities(
        signature_information=types.ClientSignatureInformationOptions(
            parameter_information=types.ClientSignatureParameterInformationOptions(label_offset_support=True)
        )
    ),
)


def lines_of(text: str) -> list[str]:
    return re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)


class Editor:
    def __init__(self, folder: Path, encodings: list[str] | None = None, is_modern: bool = True) -> None:
        self.folder = folder
        self.texts: dict[str, str] = {}
        self.published: dict[str, types.PublishDiagnosticsParams] = {}
        self.version = 0
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("tests", "1")
        self.news = asyncio.Event()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def take(params: types.PublishDiagnosticsParams) -> None:
            self.published[params.uri] = params
            self.news.set()

        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        self.wait(lambda: self.client.start_io(NNP, "lsp", "--stdio", cwd=folder, env=environment))
        capabilities = types.ClientCapabilities(
            text_document=MODERN if is_modern else None,
            general=types.GeneralClientCapabilities(position_encodings=encodings),
        )
        answer = self.wait(lambda: self.client.initialize_async(types.InitializeParams(capabilities)))
        self.encoding = answer.capabilities.position_encoding
        self.tell(self.client.initialized, types.InitializedParams())

    def wait(self, start: Callable[[], Any]) -> Any:
        async def work() -> Any:
            return await asyncio.wait_for(start(), PATIENCE)

        return self.loop.run_until_complete(work())

    def tell(self, notify: Callable[[Any], None], params: Any) -> None:
        async def work() -> None:
            notify(params)

        self.wait(work)

    def quit(self) -> int:
        self.wait(lambda: self.client.shutdown_async(None))
        self.tell(self.client.exit, None)
        status = self.wait(self.client._server.wait)
        self.wait(self.client.stop)
        self.loop.close()
        return status

    def uri(self, name: str) -> str:
        return name if ":" in name else (self.folder / name).as_uri()

    def write(self, text: str, name: str = "main.nnp") -> None:
        """Opens the text or changes it, but does not save it."""
        uri = self.uri(name)
        self.version += 1
        if uri in self.texts:
            document = types.VersionedTextDocumentIdentifier(version=self.version, uri=uri)
            change = types.DidChangeTextDocumentParams(document, [types.TextDocumentContentChangeWholeDocument(text)])
            self.tell(self.client.text_document_did_change, change)
        else:
            item = types.TextDocumentItem(uri, "nnp", self.version, text)
            self.tell(self.client.text_document_did_open, types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text

    def close(self, name: str) -> None:
        document = types.TextDocumentIdentifier(self.uri(name))
        self.tell(self.client.text_document_did_close, types.DidCloseTextDocumentParams(document))
        del self.texts[self.uri(name)]

    def diagnostics_after(self, act: Callable[[], None], name: str = "main.nnp") -> list[types.Diagnostic]:
        uri = self.uri(name)
        self.published.pop(uri, None)
        act()
        while uri not in self.published:
            self.news.clear()
            self.wait(self.news.wait)
        return list(self.published[uri].diagnostics)

    def check(self, text: str, name: str = "main.nnp") -> list[types.Diagnostic]:
        while True:
            found = self.diagnostics_after(lambda: self.write(text, name), name)
            if self.published[self.uri(name)].version == self.version:
                return found

    def ask(self, method: str, marked: str, name: str = "main.nnp", **more: Any) -> Any:
        self.check(marked.replace("‸", ""), name)
        params = {"textDocument": {"uri": self.uri(name)}, **more}
        if "‸" in marked:
            codec, width = CODECS[self.encoding]
            lines = lines_of(marked[: marked.index("‸")])
            params["position"] = {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // width}
        method = f"textDocument/{method}"
        request = CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])
        return self.wait(lambda: self.client.protocol.send_request_async(method, request))

    def index_of(self, position: types.Position, text: str) -> int:
        codec, width = CODECS[self.encoding]
        lines = lines_of(text)
        start = lines[position.line].encode(codec)[: position.character * width]
        assert len(start) == position.character * width
        return len("".join(lines[: position.line])) + len(start.decode(codec))

    def marked(self, span: types.Range, text: str | None = None) -> str:
        """The line that the range starts on, with the range in «»."""
        text = self.texts[self.uri("main.nnp")] if text is None else text
        start, end = self.index_of(span.start, text), self.index_of(span.end, text)
        return lines_of(f"{text[:start]}«{text[start:end]}»{text[end:]}")[span.start.line].strip()

    def edited(self, edits: list[types.TextEdit]) -> str:
        text = self.texts[self.uri("main.nnp")]
        for edit in reversed(edits):
            start, end = self.index_of(edit.range.start, text), self.index_of(edit.range.end, text)
            text = text[:start] + edit.new_text + text[end:]
        return text
