"""The whole audit of the G1 set beside two other tools, each as a command, from start to exit.

python -m benchmarks.audit_peers
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import tables
from benchmarks.environments import interpreter, run_offline

RUNS = 3


def commands(data, scratch):
    """Each writes its report. democlean reads bare Parquet files, so it is given their folder."""
    kalanos, democlean = (interpreter(name).with_name(name) for name in ("kalanos", "democlean"))
    return {
        "demoweigh": [sys.executable, "-m", "demoweigh", "audit", data, "--out", scratch / "audit"],
        "kalanos 0.8.2": [kalanos, "grade", data, "--report", scratch / "kalanos.html"],
        "democlean 0.1.5": [
            democlean,
            "analyze",
            data / "data" / "chunk-000",
            "-r",
            scratch / "democlean.json",
        ],
    }


def seconds(command):
    start = time.perf_counter()
    result = run_offline(*command)
    if result.returncode:
        raise SystemExit(
            f"{command[0]} exited with {result.returncode}:\n{result.stdout[-1000:]}{result.stderr}"
        )
    return round(time.perf_counter() - start, 2)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        tools = commands(tables.real_data() / "lerobot21-g1-inspire", Path(scratch))
        # The first round fills every tool's caches, and is not counted.
        rounds = [{name: seconds(command) for name, command in tools.items()} for _ in range(RUNS + 1)][1:]
    tables.save("audit_peers", {"hardware": tables.hardware(), "rounds": rounds})
    median = {name: statistics.median(times[name] for times in rounds) for name in tools}
    rows = [[name, f"{taken:.2f}", f"{taken / median['demoweigh']:.1f}×"] for name, taken in median.items()]
    text = tables.markdown(["Tool", "Seconds", "Against demoweigh"], rows)
    print(text)
    tables.publish(
        "score-results.md", "audit-peers", f"{text}\n\nMedian of {RUNS} runs on {tables.hardware()}."
    )


if __name__ == "__main__":
    main()
