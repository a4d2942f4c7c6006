import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nnp
import numpy as np
import pytest
from nnp import _core

RING = """
network Ring(n) {
  units side[n] : spin
  hidden take[2, 2] : binary
  side[i] <-> side[(i + 1) % n] = -1 for i in 0..n
}
network Glass {
  units s[100] : spin
  s[i] <-> s[j] = (i * j) % 5 - 2 for i in 0..100 for j in 0..i
}
schedule Heat(sweeps) { repeat sweeps { update all by gibbs } }
"""


@pytest.fixture
def session() -> nnp.Session:
    made = nnp.Session()
    made.eval(RING + "fn same(x) = x")
    return made


def test_no_name_is_cut_short(session: nnp.Session) -> None:
    with pytest.raises(ValueError, match="NUL"):
        session["same\0other"] = 1
    with pytest.raises(ValueError, match="NUL"):
        session.same({"a\0b": 1})


def test_strings_of_every_kind_are_those_of_scripts(session: nnp.Session) -> None:
    session.names = np.array(["e\u0301", "x"], dtype=np.dtypes.StringDType())
    session.gapped = np.ma.array(["a", "b"], mask=[False, True])
    assert session.eval('names[0] == "\u00e9" and gapped[0] == "a" and not known(gapped[1])')


def test_a_path_need_not_be_unicode(tmp_path: Path) -> None:
    script = tmp_path / "caf\udce9.nnp"
    script.write_text("let x = 7")
    assert nnp.Session(script).x == 7


def test_a_script_takes_params_and_prints(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    script = tmp_path / "größe.nnp"
    script.write_text('param n = 1; param file = ""; param xs = [0]; param on = false\nprint(n / 3, file, xs, on)')
    session = nnp.Session(script, {"n": 0.1 + 0.2, "file": Path('a "b" {c}'), "xs": np.arange(3), "on": True})
    assert capsys.readouterr().out == f'{(0.1 + 0.2) / 3} a "b" {{c}} [0, 1, 2] true\n'
    assert session.n == session["n"] == 0.1 + 0.2
    with pytest.raises(nnp.Error, match="no `param m`"):
        nnp.Session(script, {"m": 1})


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">i4", "u8", "f2", "f4", "f8"])
def test_arrays_of_any_type_and_order_come_back(session: nnp.Session, dtype: str) -> None:
    given = (np.arange(24).reshape(2, 3, 4) * 16).astype(dtype)
    for view in (given, given.T, given[::-1, 1:, ::2], given[:0]):
        back = session.same(view)
        assert back.dtype == (bool if dtype == "?" else float)
        np.testing.assert_array_equal(back, view)


def test_other_values_come_back(session: nnp.Session) -> None:
    for value in (2.5, True, "größe\0", ["a", ["b", 1.0]], {"v": 1.0, "w": {"x": "y"}}):
        assert session.same(value) == value
    assert session.same(np.int32(3)) == 3
    assert session.same(np.array([["a"], ["b"]])) == [["a"], ["b"]]
    assert session.same({"v": range(3)}).v.tolist() == [0, 1, 2]
    assert session.same([[1, 2], np.array([3, 4])]).tolist() == [[1, 2], [3, 4]]
    assert session.known(np.ma.masked_equal([1, 2], 2)).tolist() == [True, False]
    np.testing.assert_array_equal(session.eval("[1, ?] == 1"), [1, np.nan])
    assert session.eval("let x = 1") is None


@pytest.mark.parametrize("value", [None, [1, None], 1j, np.array([1j]), b"ab", len, {1}])
def test_values_without_a_counterpart_are_refused(session: nnp.Session, value: object) -> None:
    with pytest.raises(TypeError, match="nnp has no value for"):
        session.same(value)


def test_arrays_are_copied(session: nnp.Session) -> None:
    given = np.zeros(2)
    session.x = given
    given[0] = 1
    session.x[1] = 1
    assert session.eval("sum(x)") == 0


def test_states_know_their_groups(session: nnp.Session) -> None:
    net = session.Ring(6)
    result = session.anneal(net, chains=5, start=None)
    side = result.states.side
    assert side.shape == (5, 6)
    np.testing.assert_array_equal(result.energies, (side * np.roll(side, 1, axis=1)).sum(axis=1))
    np.testing.assert_array_equal(result.states[-1]["take"], result.states[4, 6:].reshape(2, 2))
    np.testing.assert_array_equal(session.eval("(fn(state) = state.side)")(result.best), result.best[:6])
    assert len(list(result.states)) == 5
    assert type(result.states + 1) is np.ndarray
    assert "best" in dir(result)
    with pytest.raises(ValueError, match="read-only"):
        result.best[0] = 1
    with pytest.raises(AttributeError, match="did you mean `side`"):
        _ = result.best.sid


def test_a_seed_fixes_the_result_on_any_threads_and_back_end() -> None:
    text = RING + "run(Ring(9), Heat(5), chains = 600).states"
    states = nnp.Session(seed=7, threads=1, backend="interp").eval(text)
    np.testing.assert_array_equal(nnp.Session(backend="jit").eval("seed(7)" + text), states)
    assert not np.array_equal(nnp.Session(seed=8).eval(text), states)


def test_errors_carry_the_diagnostic(tmp_path: Path, session: nnp.Session) -> None:
    script = tmp_path / "bad.nnp"
    script.write_text("let x = 1\nprint(x + y)\n")
    with pytest.raises(nnp.Error) as caught:
        nnp.Session(script)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file, error.line, error.column) == (str(script), 2, 11)
    assert "`y`" in error.message
    assert "2 | print(x + y)\n  |           ^" in str(error)

    with pytest.raises(nnp.Error, match=r"side\[0\]"):
        session.energy(session.Ring(3), np.zeros(7))
    with pytest.raises(nnp.Error, match="recursion"):
        session.eval("fn f(n) = f(n + 1); f(0)")
    with pytest.raises(AttributeError, match="did you mean `energy`"):
        _ = session.enrgy
    assert session.same(1) == 1


def test_warnings_are_pythons(session: nnp.Session) -> None:
    with pytest.warns(nnp.ScriptWarning, match="mind the gap"):
        session.eval('warn("mind the gap")')


def test_values_outlive_their_session() -> None:
    assert nnp.Session().eval("let k = 2; (fn(x) = k * x)")(4) == 8


def test_threads_take_turns_at_a_session(session: nnp.Session) -> None:
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(session.same, range(100))) == list(range(100))


def test_the_sessions_of_several_threads_may_share_a_function() -> None:
    maker = nnp.Session()
    shared = maker.eval("fn twice(x) { let y = x; return x + y }; twice")

    def total(count: int) -> float:
        session = nnp.Session(threads=1)
        session.twice = shared
        return session.eval(f"sum(twice(i) for i in 0..{count})")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, [30_000] * 8)) == [30_000 * 29_999] * 8


def test_a_hook_may_use_another_session(session: nnp.Session, monkeypatch: pytest.MonkeyPatch) -> None:
    other, answers = nnp.Session(), []
    monkeypatch.setattr("nnp._session.print", lambda text, **_: answers.append(other.eval(text)), raising=False)
    assert session.eval('print("1 + 1"); print("2 + 2"); 5') == 5
    assert answers == [2, 4]


def test_a_session_goes_on_in_the_child_of_a_fork() -> None:
    program = (
        "import os, nnp; session = nnp.Session(threads=1); session.eval('let x = 20')\n"
        "if os.fork() != 0: os.wait()\n"
        "print(session.eval('x + 1'))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120) == "21.0\n21.0\n"


@pytest.mark.parametrize("dtype", ["float32", ">f8", "int32", "int64", "uint16"])
def test_any_layout_of_an_array_gives_its_numbers(session: nnp.Session, dtype: str) -> None:
    whole = np.arange(24).reshape(4, 6).astype(dtype)
    for array in (whole, whole.T, whole[::2, 1:], whole[:0]):
        np.testing.assert_array_equal(session.same(array), array)


@pytest.fixture
def ctrl_c_after_print(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """So it cannot come before the work. The timer's thread can run only if the GIL is free."""
    monkeypatch.setattr(
        "nnp._session.print",
        lambda *_, **__: threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start(),
        raising=False,
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_after_print")
@pytest.mark.parametrize(
    "endless", ["while true { }", "run(Ring(99), Heat(1e15), chains = 2000)", "solve(Glass, seconds = 1e6)"]
)
def test_ctrl_c_stops_the_work_and_the_session_goes_on(session: nnp.Session, endless: str) -> None:
    with pytest.raises(KeyboardInterrupt):
        session.eval(f"print(); {endless}")
    assert session.eval("len(anneal(Glass, chains = 2, sweeps = 2).states)") == 2


@pytest.mark.usefixtures("ctrl_c_after_print")
def test_ctrl_c_in_training_saves_the_checkpoint(session: nnp.Session, tmp_path: Path) -> None:
    session.file = tmp_path / "checkpoint.npz"
    training = "train(RBM(20, 5), random([50, 20]) < 0.3, pcd(1), epochs = epochs, rate = 0.01, checkpoint = {})"
    session.epochs = 1
    session.eval("let warm = " + training.format('file + ".first.npz"'))
    session.epochs = 1e7
    with pytest.raises(KeyboardInterrupt):
        session.eval("print(); let net = " + training.format("file"))
    assert np.load(tmp_path / "checkpoint.npz")["checkpoint/step"] > 0


@pytest.mark.usefixtures("ctrl_c_after_print")
def test_ctrl_c_leaves_another_threads_session_alone(session: nnp.Session, tmp_path: Path) -> None:
    flag = tmp_path / "flag.npy"
    np.save(flag, [0])
    other = nnp.Session()
    other.flag = flag
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other.eval, "while load(flag)[0] == 0 { }; 42")
        try:
            with pytest.raises(KeyboardInterrupt):
                session.eval("print(); while true { }")
        finally:
            session.save([1], flag)
        assert waiting.result() == 42


def test_the_extras_are_optional() -> None:
    program = (
        "import sys; sys.modules.update(dimod=None, sklearn=None); import nnp; print(nnp.Session().eval('1')); nnp.RBM"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.stdout == "1.0\n"
    assert "ImportError: nnp.RBM needs scikit-learn" in done.stderr


def test_the_stubs_match_the_module() -> None:
    namespace: dict[str, object] = {}
    exec("from __future__ import annotations\n" + Path(nnp.__file__).with_name("_core.pyi").read_text(), namespace)
    for name in ("Backend", "Kind", "Value", "Session"):
        stubbed, real = ({n for n in dir(made) if n[0] != "_"} for made in (namespace[name], getattr(_core, name)))
        assert stubbed == real


def test_a_session_takes_a_device() -> None:
    text = RING + "anneal(Glass, chains = 3, sweeps = 2).states"
    on_cpu, on_gpu, on_cuda = (
        nnp.Session(seed=1, backend="interp", device=d).eval(text) for d in ("cpu", "gpu", "cuda")
    )
    np.testing.assert_array_equal(on_gpu, on_cuda)
    assert not np.array_equal(on_gpu, on_cpu)
    with pytest.raises(ValueError, match="device must be"):
        nnp.Session(device="tpu")
