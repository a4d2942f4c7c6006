"""How often the 4-2-4 encoder of Ackley, Hinton and Sejnowski finds four distinct codes."""

from pathlib import Path

from harness import print_table, run_nnp

SEEDS = 50
SETTINGS = [
    "exact_gradient()",
    "exact_gradient(), restarts = 1",
    "two_phase(Settle, chains = 16), epochs = 300, rate = 1",
    "two_phase(Settle, chains = 16), epochs = 300, rate = 1, restarts = 1",
]
SCRIPT = """
network Encoder {
  visible left[4], right[4] : binary
  hidden  code[2] : binary
  left <-> left
  right <-> right
  left, right <-> code
}
schedule Settle {
  for t in [2, 1.5, 1.2] { update all by gibbs at t }
  repeat 4 { update all by gibbs at 1; record }
}
param seeds = 1
let patterns = {left: eye(4), right: eye(4)}
let solved = 0
for trial in 0..seeds {
  seed(trial)
  let machine = train(Encoder, patterns, SETTINGS)
  solved += len(unique(round(features(machine, patterns)) @ [2, 1])) == 4
}
print(solved)
"""


def run(data: Path) -> None:
    rows = []
    for settings in SETTINGS:
        measured = run_nnp(SCRIPT.replace("SETTINGS", settings), seeds=SEEDS)
        rows.append([settings, f"{measured.numbers[0]:.0f} of {SEEDS}", f"{measured.cpu_seconds / SEEDS:.2f}"])
    print_table(["Arguments of train", "Seeds with four codes", "Seconds for each"], rows)
