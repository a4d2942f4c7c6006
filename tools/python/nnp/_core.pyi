import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

version: str

def is_whole(text: str, /) -> bool: ...
def view(value: Value, /) -> Value: ...
def signature(function: Value, /) -> Value: ...

class Backend(enum.Enum):
    auto = 0
    interp = 1
    jit = 2

class Device(enum.Enum):
    cpu = 0
    gpu = 1
    cuda = 2
    opencl = 3

class Kind(enum.Enum):
    nothing = 0
    number = 1
    boolean = 2
    string = 3
    array = 4
    list = 5
    record = 6
    function = 7
    graph = 8
    network = 9
    schedule = 10
    object = 11

class Answer(enum.Enum):
    fields = 0
    means = 1
    draws = 2
    scores = 3

def answer_layer(
    answer: Answer,
    out: NDArray[Any],
    data: NDArray[Any],
    starts: NDArray[np.int64] | None,
    columns: NDArray[np.int32] | None,
    weights: NDArray[Any],
    is_transposed: bool,
    biases: NDArray[Any] | None,
    input_biases: NDArray[Any] | None,
    seed: int,
    threads: int,
    /,
) -> None: ...

class Value:
    @staticmethod
    def from_array(array: NDArray[Any], /) -> Value: ...
    @staticmethod
    def from_boolean(truth: bool, /) -> Value: ...
    @staticmethod
    def from_number(number: float, /) -> Value: ...
    @staticmethod
    def from_string(text: str, /) -> Value: ...
    @staticmethod
    def from_items(items: Sequence[Value], /) -> Value: ...
    @staticmethod
    def from_fields(fields: Sequence[tuple[str, Value]], /) -> Value: ...
    def kind(self) -> Kind: ...
    def shape(self) -> list[int]: ...
    def holds_booleans(self) -> bool: ...
    def number(self) -> float: ...
    def copy_to(self, out: NDArray[np.float64], /) -> None: ...
    def item(self, index: int, /) -> Value: ...
    def field(self, name: str, /) -> Value: ...
    def field_names(self) -> list[str]: ...
    def text(self) -> str: ...

class Session:
    def __init__(
        self,
        seed: int | None,
        threads: int,
        backend: Backend,
        device: Device,
        params: Mapping[str, str],
        write: Callable[[str], None],
        warn: Callable[[str], None],
        show: Callable[[Value], None] | None,
        progress: Callable[[str, float], None] | None,
    ) -> None: ...
    def run_cell(self, text: str, name: str, /) -> Value: ...
    def complete(self, text: str, /) -> Value: ...
    def help(self, name: str, /) -> str: ...
    def run_file(self, path: str, /) -> None: ...
    def evaluate(self, text: str, /) -> Value: ...
    def find(self, name: str, /) -> Value: ...
    def bind(self, name: str, value: Value, /) -> None: ...
    def names(self) -> list[str]: ...
    def call(self, function: Value, arguments: Sequence[tuple[str, Value]], /) -> Value: ...
