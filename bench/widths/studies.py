"""The long jobs of other topics: lattices, higher terms, tempering, Potts models and protein families."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import engine
import lattice
import physics
import potts

from widths import Row


def by_rates(work: str, peer: str, rate: object, peer_rate: object) -> Row:
    return Row(f"{work}: 1e9 updates", "command", peer, 1e9 / float(str(rate)), 1e9 / float(str(peer_rate)))


def rows(data: Path) -> Iterator[Row]:
    for chains in (1, 64):
        rates = (
            lattice.time_nnp(chains)[0],
            max(lattice.time_thrml(chains, kind)[0] for kind in ("threefry2x32", "rbg")),
        )
        yield by_rates(f"`gibbs` on a lattice, {chains} chain{'s' * (chains > 1)}", "THRML", *rates)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, theirs = engine.triples_rows(folder / "terms.npy")
        yield by_rates("Cubic terms", "OpenJij", ours[1], theirs[1])
        _, cost, peer_cost, *_ = physics.critical_row(folder)
        costs = 1e6 * float(str(cost)), 1e6 * float(str(peer_cost))
        yield Row("`cluster`: to a variance of 1e-6", "command", "Numba", *costs)
        for work, rate, peer_rate, *_ in [physics.glass_row(folder), *physics.potts_rows(3, "gibbs")]:
            yield by_rates(str(work).removesuffix(", updates/s"), "Numba", rate, peer_rate)
        for work, seconds, peer, peer_seconds, *_ in potts.timed_rows(data, folder):
            yield Row(str(work), "command", str(peer), float(str(seconds)), float(str(peer_seconds)))
