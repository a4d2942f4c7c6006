import re

import pytest
from kernels import HERE, NNP, run


@pytest.fixture(scope="session")
def expected() -> list[list[float]]:
    lines = run(NNP, "run", HERE / "expected.nnp").splitlines()
    assert len(lines) > 20
    return [[float(word.replace("?", "nan")) for word in re.split(r"[\[\], ]+", line) if word] for line in lines]
