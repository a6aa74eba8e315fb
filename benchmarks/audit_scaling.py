"""The time and memory of a whole audit, from 100,000 steps to a million, and of the command on real data.

python -m benchmarks.audit_scaling            # saves and fills docs/metrics.md
python -m benchmarks.audit_scaling --quick    # a tenth of the steps; saves nothing
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import demoweigh
from benchmarks import tables, trajectories

SIZES = (100_000, 300_000, 1_000_000)
DIMENSIONS = 14
REAL_SET = "lerobot21-g1-inspire"


def audit_once(steps):
    """In a process of its own, so that the peak memory, which includes the data, is this size's alone."""
    demoweigh.audit(trajectories.reaching(5000, DIMENSIONS, DIMENSIONS))  # imports and compiled kernels
    dataset = trajectories.reaching(steps, DIMENSIONS, DIMENSIONS)
    start = time.perf_counter()
    demoweigh.audit(dataset)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"steps": steps, "seconds": seconds, "gigabytes": peak / 1e9}


def command_seconds(runs):
    """The whole command, interpreter and report included. The first run starts from an empty kernel cache."""
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "demoweigh", "audit", tables.real_data() / REAL_SET]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch) / "cache")}
        for run in range(runs):
            start = time.perf_counter()
            out = ["--out", Path(scratch) / str(run)]
            subprocess.run(command + out, env=environment, check=True, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - start)
    return {"first": times[0], "later": sorted(times[1:])[(runs - 1) // 2]}


def report(results):
    sizes, command = results["sizes"], results["command"]
    rows = [
        [
            f"{r['steps']:,}",
            f"{r['seconds']:.2f}",
            f"{r['seconds'] / sizes[0]['seconds']:.1f}×",
            f"{r['gigabytes']:.2f}",
        ]
        for r in sizes
    ]
    return (
        f"{tables.markdown(['Steps', 'Whole audit, s', 'Against the smallest', 'Peak memory, GB'], rows)}\n\n"
        f"`demoweigh audit` on the 35,965 G1 steps takes {command['later']:.2f} s from start to exit, "
        f"and {command['first']:.1f} s the first time, when the kernels compile. On {tables.hardware()}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        sizes = list(pool.map(audit_once, [steps // 10 if quick else steps for steps in SIZES]))
    results = {"sizes": sizes, "command": command_seconds(2 if quick else 6)}
    print(report(results))
    if not quick:
        tables.save("audit_scaling", results)
        tables.publish("metrics.md", "audit_scaling", report(results))


if __name__ == "__main__":
    main()
