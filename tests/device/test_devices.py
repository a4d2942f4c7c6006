"""--device, through a driver of OpenCL that runs on the CPU."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

NNP = os.environ["NNP"]
RING = "network Ring(n) { units s[n] : spin; s[i] <-> s[(i + 1) % n] = 1 for i in 0..n }\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nnp(script, *options, **environment):
    Path("a.nnp").write_text(RING + script)
    command = [NNP, "run", "a.nnp", *options]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=200)


def test_the_driver_has_the_bits_of_the_interpreter_and_not_of_the_cpu():
    script = "print(anneal(Ring(200), chains = 70, sweeps = 5).energies)"
    driven = nnp(script, "--device", "opencl")
    assert (driven.returncode, driven.stderr) == (0, "")
    assert driven.stdout == nnp(script, "--device", "cuda", "--backend", "interp").stdout != nnp(script).stdout


def test_the_methods_that_are_built_on_chains_are_right_on_a_gpu():
    script = """
        let net = Ring(40)
        let energy_per_link = -(tanh(0.5) + tanh(0.5) ** 39) / (1 + tanh(0.5) ** 40)
        assert(abs(mean(sample(net, 2000, temperature = 2).energies) / 40 - energy_per_link) < 0.02)
        let log_z = log((2 * cosh(0.5)) ** 40 + (2 * sinh(0.5)) ** 40)
        assert(abs(ais(net, temperature = 2, steps = 100).log_partition - log_z) < 0.2)
        assert(min(anneal(net, chains = 64).energies) == -40)
    """
    done = nnp(script, "--device", "gpu", "--backend", "interp")
    assert (done.returncode, done.stderr) == (0, "")


def test_solve_anneals_on_the_device():
    script = """
        let planted = choice([-1, 1], 60)
        network Hidden {
          units s[60] : spin
          s[i] <-> s[(i + k) % 60] = planted[i] * planted[(i + k) % 60] for i in 0..60 for k in [1, 5, 11, 23]
        }
        assert(abs(solve(Hidden, target = -240).best.s @ planted) == 60)
        network Nothing { }
        assert(solve(Nothing).objective == 0)
    """
    done = nnp(script, "--device", "opencl", "--dump", "kernel")
    assert done.returncode == 0, done.stderr[-500:]
    assert "\n  threads " in done.stderr


def test_what_stays_on_the_cpu_is_said_once():
    script = "schedule Flip { update all by cluster at 2 }\nfor n in [5, 6] { print(run(Ring(n), Flip).states) }"
    done = nnp(script, "--device", "opencl")
    assert done.stderr.count("the rule `cluster` has no GPU layout, so it runs on the CPU") == 1
    assert done.stdout == nnp(script).stdout


def test_the_solve_command_says_so_too():
    clauses = "".join(f"{i} -{i % 40 + 1} {(i + 6) % 40 + 1} 0\n" for i in range(1, 41))
    Path("a.cnf").write_text(f"p cnf 40 40\n{clauses}")
    done = subprocess.run([NNP, "solve", "a.cnf", "--device", "opencl"], capture_output=True, text=True, check=True)
    assert "has no GPU layout" in done.stderr


def test_the_list_has_the_driver():
    listed = subprocess.check_output([NNP, "devices"], text=True)
    assert listed.startswith("cpu: ")
    assert any(line.startswith("opencl: ") and "no GPU" in line and "PoCL" in line for line in listed.splitlines())


@pytest.mark.parametrize(
    ("device", "environment", "message"),
    [
        ("opencl", {"OCL_ICD_VENDORS": "nothing.icd"}, "opencl: no installed driver has a device"),
        ("gpu", {"CUDA_VISIBLE_DEVICES": ""}, "will not do: it is no GPU"),
        ("cuda", {"CUDA_VISIBLE_DEVICES": ""}, "there is no CUDA device that nnp can use"),
        ("opencl", {"POCL_EXTRA_BUILD_FLAGS": "-cl-fast-relaxed-math"}, "disagrees with the interpreter"),
    ],
)
def test_a_device_that_will_not_do_is_refused(device, environment, message):
    done = nnp("print(anneal(Ring(5)))", "--device", device, **environment)
    assert done.returncode == 1
    assert message in done.stderr


def test_every_call_is_found_in_nvidias_own_stub():
    Path("libcuda.so.1").symlink_to(os.environ["CUDA_STUB"])
    done = nnp("print(anneal(Ring(5)))", "--device", "cuda", LD_LIBRARY_PATH=str(Path.cwd()))
    assert "NVIDIA's driver does not start" in done.stderr


def test_too_little_memory_is_an_error():
    script = """network Wide { units s[2000] : gaussian }
        schedule Settle { until stable { update all by threshold } }
        let result = run(Wide, Settle, chains = 30000)"""
    done = nnp(script, "--device", "opencl", POCL_MEMORY_LIMIT="1")
    assert done.returncode == 1
    assert "has no room for" in done.stderr


def test_ctrl_c_stops_a_long_run():
    Path("a.nnp").write_text(f"""{RING}schedule Long(n) {{ repeat n {{ update all by gibbs }} }}
        let short = run(Ring(50), Long(2))
        warn("begun")
        let long = run(Ring(50), Long(10 ** 12))""")
    with subprocess.Popen([NNP, "run", "a.nnp", "--device", "opencl"], stderr=subprocess.PIPE) as process:
        try:
            assert b"begun" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
