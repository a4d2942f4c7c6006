"""Local ranks against one process."""

import os
import subprocess

NNP = os.environ["NNP"]
NNP_WITH_MPI = os.environ["NNP_WITH_MPI"]
MPIRUN = [os.environ["MPIRUN"], "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]

GLASS = """
network Glass(n) {
  units s[n] : spin
  s[i] <-> s[(i + step) % n] = normal() for i in 0..n for step in [1, 7, 19]
}
let net = Glass(150)
"""

WORK = """
schedule Work {
  repeat 3 {
    update all by gibbs at 2
    record
    record m = mean(s)
  }
  until stable { update all by threshold synchronously }
}
let result = run(net, Work, chains = 70)
print(result.energies, result.m, result.periods)
print(ais(Glass(40)).log_partition)
print(solve(net).best)
save(result.states, "states.npy")
print(sum(load("states.npy") * result.states))
"""


def run(folder, *command):
    environment = os.environ | {"UCX_TLS": "sm,self", "FI_PROVIDER": "shm"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


def run_ranks(folder, script, *options, ranks=2):
    (folder / "script.nnp").write_text(script)
    return run(folder, *MPIRUN, "-n", str(ranks), NNP_WITH_MPI, "run", "script.nnp", "--threads", "1", *options)


def test_fixed_work_equals_one_process(tmp_path):
    together = run_ranks(tmp_path, GLASS + WORK)
    saved = (tmp_path / "states.npy").read_bytes()
    alone = run(tmp_path, NNP, "run", "script.nnp")
    assert alone.returncode == 0, alone.stderr
    assert (together.returncode, together.stdout, together.stderr) == (0, alone.stdout, "")
    assert saved == (tmp_path / "states.npy").read_bytes()


def test_ranks_share_the_blocks_of_a_gpu(tmp_path):
    script = GLASS + WORK[: WORK.index("print(ais")]
    script += "network Few { units x[9] : binary; maximize sum(x); require 2 * x[0] + sum(x) <= 4 }\n"
    script += "print(anneal(Few, chains = 21, sweeps = 20).states)"
    options = ["--device", "gpu", "--backend", "interp"]
    together = run_ranks(tmp_path, script, *options)
    alone = run(tmp_path, NNP, "run", "script.nnp", *options)
    assert (together.returncode, together.stdout, together.stderr) == (0, alone.stdout, "")


def test_ranks_agree_after_a_timed_search(tmp_path):
    script = (
        GLASS + 'let best = solve(net, seconds = 0.2).best\nsave(best, "best.npy")\nassert(load("best.npy") == best)'
    )
    assert run_ranks(tmp_path, script).returncode == 0


def test_a_fault_on_every_rank_is_told_once(tmp_path):
    job = run_ranks(tmp_path, 'print("before")\nerror("out of tea")')
    assert job.returncode != 0
    assert job.stdout.count("before") == 1
    assert job.stderr.count("error: out of tea") == 1


def test_one_failing_rank_ends_the_job(tmp_path):
    (tmp_path / "script.nnp").write_text("param ok = true\nassert(ok)" + GLASS + "anneal(net)")
    rank = ["-n", "1", NNP_WITH_MPI, "run", "script.nnp"]
    job = run(tmp_path, *MPIRUN, *rank, ":", *rank, "--set", "ok=false")
    assert job.returncode != 0
    assert "rank 1 failed" in job.stderr
    assert "assert(ok)" in job.stderr
