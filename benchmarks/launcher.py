"""Runs a command, and prints its exit status, its seconds and the peak kilobytes of its largest process.

Linux starts a child's peak at the size of its parent, so the parent must be this small process, not a benchmark.
"""

import ctypes
import os
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36

# Workers that outlive the command become our children, so that their memory counts too.
ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
seconds, kilobytes = time.perf_counter() - start, usage.ru_maxrss
try:
    while True:
        kilobytes = max(kilobytes, os.wait4(-1, 0)[2].ru_maxrss)
except ChildProcessError:
    print(status, seconds, kilobytes)
