"""Runs a command, then prints its CPU seconds, wall seconds and peak megabytes on a line of their own.

A process's peak memory starts from its parent's, so nnp is started from this small one, not from beside the peers.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\n{usage.ru_utime + usage.ru_stime} {time.perf_counter() - start} {usage.ru_maxrss / 1024}", end="")
sys.exit(status)
