"""Caps for a process of its own. Past either of them, it fails."""

# Each thread's stack counts as data, so the number of cores must not decide how many there are.
CAPPED = """
import os, resource
os.environ |= dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "2")
resource.setrlimit(resource.RLIMIT_DATA, ({megabytes} << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({seconds},) * 2)
"""


def capped(megabytes, seconds):
    """Python to run first."""
    return CAPPED.format(megabytes=megabytes, seconds=seconds)
