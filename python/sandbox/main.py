"""The first code of every sandboxed process. It reads a job from descriptor 3, limits itself, and plays its role."""

import _thread
import json
import os
import resource
import sys

LEAST_STACK = 1 << 20


def limit(seconds, memory):
    for kind, most in [
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_FSIZE, 1 << 24),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
        # Outside a sandbox, this would count all the user's processes.
        *[(resource.RLIMIT_NPROC, 4096)] * (os.getpid() == 1),
    ]:
        ceiling = resource.getrlimit(kind)[1]
        if ceiling != resource.RLIM_INFINITY:
            most = min(most, ceiling)
        try:
            resource.setrlimit(kind, (most, most))
        except ValueError:
            # macOS has no limit on memory.
            if sys.platform == "linux":
                raise


def limit_stacks(memory):
    """Programs ask for stacks that they never fill, and very small ones would allow a flood of threads."""
    resize = _thread.stack_size
    _thread.stack_size = lambda size=0: resize(size and max(LEAST_STACK, min(size, memory // 2)))


def report(value):
    os.write(3, json.dumps(value).encode() + b"\n")


def main():
    with open(3, "rb", closefd=False) as control:
        job = json.loads(control.readline())
    limit(job["seconds"], job["memory"])
    limit_stacks(job["memory"])
    if sys.flags.no_site:
        import site

        site.setquit()
    role = __import__(job["role"])
    report("ready")
    if job["role"] == "run_tests":
        role.run(job, report)
    else:
        # A model's code never holds the descriptor that results go to.
        os.close(3)
        role.run(job)


main()
