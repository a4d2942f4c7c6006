"""How long an editor waits for `nnp lsp`, and how long `nnp fmt` takes.

The peer is Ruff's server and formatter, which are given the same program in Python.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import NNP, print_table

# Twenty lines each, with @ for the number of the copy.
PART = """\
# A ring of spins, and the énergie that it reaches.
network Ring@(n, coupling = 1) {
  units s[n] : spin bias 0.1
  s[i] <-> s[(i + 1) % n] = coupling for i in 0..n
}
schedule Cool@(sweeps) {
  for t in geomspace(2, 0.1, sweeps) { update all by gibbs at t }
}
fn spread@(xs, floor = 0) {
  let total = 0
  for (k, x) in enumerate(xs) {
    if x > floor and k % 2 == 0 { total += (x - mean(xs)) ** 2 }
  }
  return sqrt(total / len(xs))
}
let net@ = Ring@(12, coupling = 0.5)
let result@ = run(net@, Cool@(200), chains = 16)
let table@ = {low: min(result@.energies), rows: [abs(e) for e in result@.energies if e < 0]}
print("😀 {spread@(table@.rows):.2f}", energy(net@, result@.best))
assert(near(table@.low, -7.2, tolerance = 1e-6), "too warm")
"""
PEER_PART = """\
# A ring of spins, and the énergie that it reaches.
def Ring@(n, coupling=1):
    s = dict(shape=[n], domain="spin", bias=0.1)
    return [(s[i], s[(i + 1) % n], coupling) for i in range(n)]

def Cool@(sweeps):
    return [dict(who=all, at=t) for t in range(2, 0.1, sweeps)]

def spread@(xs, floor=0):
    total = 0
    for k, x in enumerate(xs):
        if x > floor and k % 2 == 0:
            total += (x - sum(xs)) ** 2
    return abs(total / len(xs))

net@ = Ring@(12, coupling=0.5)
result@ = max(net@, Cool@(200), chains=16)
table@ = {"low": min(result@.energies), "rows": [abs(e) for e in result@.energies if e < 0]}
print(f"😀 {spread@(table@.rows):.2f}", max(net@, result@.best))
assert max(table@.low, -7.2, tolerance=1e-6), "too warm"
"""
REPEATS = 21


def program(part: str, lines: int, is_broken: bool) -> str:
    """A broken one has ten mistakes: five unknown names, and five lost brackets, of which the first comes late."""
    copies = [part.replace("@", str(copy)) for copy in range(lines // 20)]
    for tenth in range(10 if is_broken else 0):
        copy = (tenth + 1) * len(copies) // 10 - 1
        copies[copy] = copies[copy].replace(*(("len(xs)", f"len(xz{tenth})") if tenth < 5 else ("(12, ", "((12, ")))
    return "".join(copies)


class Server:
    def __init__(self, command: list[str | Path], path: Path) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=path.parent
        )
        self.document = {"uri": path.as_uri()}
        self.version = 0
        self.ask("initialize", capabilities={})
        self.send(method="initialized", params={})

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split(b":")[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def ask(self, method: str, **params: Any) -> float:
        start = time.perf_counter()
        self.send(id=1, method=method, params=params)
        while "method" in (reply := self.receive()):
            pass
        assert reply["result"]
        return time.perf_counter() - start

    def check(self, text: str) -> tuple[float, int]:
        """The seconds from a change to its diagnostics, and how many those are."""
        self.version += 1
        document = self.document | {"version": self.version}
        start = time.perf_counter()
        if self.version == 1:
            self.send(
                method="textDocument/didOpen", params={"textDocument": document | {"languageId": "", "text": text}}
            )
        else:
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send(method="textDocument/didChange", params=change)
        while (news := self.receive()).get("method") != "textDocument/publishDiagnostics":
            pass
        return time.perf_counter() - start, len(news["params"]["diagnostics"])

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.1f}"


def command_seconds(command: list[str | Path], text: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, input=text.encode(), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def run(data: Path) -> None:
    ruff = Path(sys.executable).with_name("ruff")
    checks, others = [], []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ruff.toml").write_text('lint.select = ["F"]\n')
        for lines, is_broken in [(1000, False), (1000, True), (10_000, False), (10_000, True)]:
            own, peer = Server([NNP, "lsp"], Path(folder, "a.nnp")), Server([ruff, "server"], Path(folder, "a.py"))
            texts = {own: program(PART, lines, is_broken), peer: program(PEER_PART, lines, is_broken)}
            turns = [[each.check(f"{text}# {turn}\n") for each, text in texts.items()] for turn in range(REPEATS)]
            assert all(turn[0][1] == (10 if is_broken else 0) for turn in turns)
            ours, theirs = (statistics.median(turn[side][0] for turn in turns) for side in (0, 1))
            times = map(milliseconds, (turns[0][0][0], ours, theirs))
            checks.append([lines, turns[0][0][1], *times, f"{theirs / ours:.2f}"])
            if not is_broken:
                place = {"textDocument": own.document, "position": {"line": lines - 1, "character": 12}}
                for method in ["completion", "signatureHelp"]:
                    waited = statistics.median(own.ask(f"textDocument/{method}", **place) for _ in range(REPEATS))
                    others.append([lines, method, milliseconds(waited), "", ""])
                commands: dict[Server, list[str | Path]] = {own: [NNP, "fmt", "-"], peer: [ruff, "format", "-"]}
                runs = [[command_seconds(commands[each], "\n" + texts[each]) for each in texts] for _ in range(5)]
                ours, theirs = map(min, zip(*runs, strict=True))
                others.append([lines, "`nnp fmt`", milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.2f}"])
            own.stop()
            peer.stop()
    print_table(["lines", "errors", "on opening, ms", "after a change, ms", "Ruff, ms", "Ruff's over nnp's"], checks)
    print_table(["lines", "job", "ms", "Ruff, ms", "Ruff's over nnp's"], others)
