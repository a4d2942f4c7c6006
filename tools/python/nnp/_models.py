"""The sessions in which the samplers run. Starting one takes longer than sampling a small model, so they are kept."""

import operator
import secrets
import threading
from pathlib import Path
from typing import Any

from nnp._session import Device, Session, check_seed

_of_this_thread = threading.local()


class KeptSession(Session):
    """Its names never change, so each is looked up once."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, super().__getattr__(name))


def kept_session(threads: int | None, device: Device) -> Session:
    sessions: dict[tuple[int | None, Device], Session] = vars(_of_this_thread).setdefault("sessions", {})
    if (threads, device) not in sessions:
        sessions[threads, device] = KeptSession(Path(__file__).with_name("models.nnp"), threads=threads, device=device)
    return sessions[threads, device]


def checked_seed(given: int | None) -> int:
    seed = secrets.randbits(64) if given is None else operator.index(given)
    check_seed(seed)
    return seed


def script_seed(seed: int, part: int = 0) -> int:
    """A script's numbers have 53 bits, so the seed is folded into those."""
    return (seed + part * 0x9E3779B97F4A7C15) % (2**53 - 111)
