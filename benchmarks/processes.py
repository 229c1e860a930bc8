"""CPU time and peak memory of a fresh Python process. Linux only."""

import resource
import subprocess
import sys

# A child's own ru_maxrss starts from its parent's, so the child reports its high-water mark itself.
_REPORT_PEAK = """
import atexit, sys
peak = lambda: open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
atexit.register(lambda: print(peak(), file=sys.stderr))
"""


def run_python(script, *arguments):
    """What the script printed, its CPU seconds and its peak memory in MB."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-c", _REPORT_PEAK + script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return done.stdout, seconds, int(done.stderr.split()[-1]) / 1024


def run_armwise(arguments):
    """A command's CPU seconds and peak memory in MB."""
    return run_python("from armwise.cli import program; sys.exit(program())", *arguments)[1:]
