from pathlib import Path

import nnp
import pytest


def test_the_diagnostic_has_every_error_and_the_fields_the_first(tmp_path: Path) -> None:
    script = tmp_path / "slips.nnp"
    script.write_text("print(1)\nlet x = 1 2\nprint(x, y)\n")
    with pytest.raises(nnp.Error) as caught:
        nnp.Session(script)
    assert (caught.value.line, caught.value.message) == (2, "expected the end of the statement, but found `2`")
    assert caught.value.diagnostic.count("error: ") == 2
    assert "`y` is not defined" in str(caught.value)
