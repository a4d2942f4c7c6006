"""What only a whole process shows: the kernel cache, threads and dumps."""

import ctypes
import os
import resource
import subprocess

import pytest

NNP = os.environ["NNP"]

SCRIPT = """
network Ring {
  units s[50] : spin
  s[i] <-> s[(i + 1) % 50] = 1 for i in 0..50
}
schedule Warm { repeat 20 { update all by gibbs at 2 } }
print(run(Ring, Warm, chains = 700).energies)
"""


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "ring.nnp"
    path.write_text(SCRIPT)
    return path


def start(script, *flags, cache="", prepare=None):
    environment = os.environ | {"NNP_CACHE": str(cache)}
    return subprocess.Popen(
        [NNP, "run", script, *flags],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=prepare,
    )


def output(process):
    out, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")
    return out


def test_the_cache_changes_nothing_whatever_its_state(script, tmp_path):
    expected = output(start(script, "--backend", "interp", "--threads", "1"))
    cache = tmp_path / "cache"
    racing = [start(script, "--backend", "jit", cache=cache) for _ in range(3)]
    assert [output(process) for process in racing] == [expected] * 3

    (entry,) = cache.glob("llvmcache-*")
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    assert output(start(script, "--backend", "jit", cache=cache)) == expected
    assert entry.stat().st_ino == inode

    for damaged in (b"", whole[:500], whole[:-900] + bytes(900)):
        entry.write_bytes(damaged)
        assert output(start(script, "--backend", "jit", cache=cache)) == expected
        assert entry.read_bytes() == whole
    assert output(start(script, "--backend", "jit", cache=script / "not a folder")) == expected


def test_a_limit_on_file_size_stops_a_save_but_not_the_cache(script, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert output(start(script, "--backend", "jit", cache=tmp_path / "cache", prepare=limit)) == output(start(script))
    script.write_text('save(0..100, here("a.csv"))')
    process = start(script, prepare=limit)
    assert "ulimit -f" in process.communicate(timeout=60)[1]
    assert process.returncode == 1


def test_auto_interprets_where_executable_memory_is_denied(script):
    set_mdwe, get_mdwe = 65, 66
    prctl = ctypes.CDLL(None).prctl
    zero = ctypes.c_ulong(0)
    if prctl(get_mdwe, zero, zero, zero, zero) < 0:
        pytest.skip("this kernel cannot deny executable memory")

    def deny():
        prctl(set_mdwe, ctypes.c_ulong(1), zero, zero, zero)

    script.write_text(SCRIPT.replace("repeat 20", "repeat 5000"))
    assert output(start(script, prepare=deny)) == output(start(script))
    assert "--backend interp" in start(script, "--backend", "jit", prepare=deny).communicate(timeout=60)[1]


@pytest.mark.parametrize(
    ("stage", "sign"),
    [
        ("model", "s[0] <-> s[1] = 1"),
        ("kernel", "argument @shapes: i64[]"),
        ("llvm", "define void @"),
        ("asm", ".globl"),
    ],
)
def test_each_stage_prints(script, stage, sign):
    assert sign in start(script, "--dump", stage).communicate(timeout=60)[1]
