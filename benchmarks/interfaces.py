"""The time and peak memory of every command and of its Python call, on small and on large inputs.

python -m benchmarks.interfaces                   # every row; saves, and fills docs/speed.md
python -m benchmarks.interfaces audit:long demo   # these rows again, in place of their saved figures
python -m benchmarks.interfaces --try curate      # the rows that start so, with CPU time; saves nothing

The inputs are written to benchmarks/work/interfaces when first needed. This module imports nothing large,
because a process starts with the peak memory of the one that started it.
"""

import argparse
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import tables

FOLDER = tables.WORK / "interfaces"
TASK = "PMObstacle-v0"
# The format, the episodes, their steps, and the width of both the state and the action.
SETS = {
    "small": ("lerobot-v3.0", 20, 100, 7),
    "small.npz": ("npz", 20, 100, 7),
    "usual": ("lerobot-v3.0", 200, 300, 14),
    "large": ("lerobot-v3.0", 2000, 300, 14),
    "short.hdf5": ("robomimic", 20_000, 30, 14),
    "long": ("zarr", 6, 100_000, 14),
    "wide": ("lerobot-v3.0", 200, 300, 200),
    "files": ("lerobot-v2.1", 10_000, 60, 14),
    **{name: (name, 2000, 300, 14) for name in ("minari", "aloha", "rlds")},
    "d4rl.hdf5": ("d4rl", 2000, 300, 14),
    **{f"large.{name}": (name, 2000, 300, 14) for name in ("npz", "csv", "parquet")},
}
SHAPES = ("small", "usual", "large", "long", "wide")
MANY = ("short.hdf5", "files")  # reading takes most of their time, so only that call is timed
FORMATS = ("minari", "aloha", "rlds", "d4rl.hdf5", "large.npz", "large.csv", "large.parquet")


class Row(NamedTuple):
    """`command` follows `demoweigh`, and `call` follows `demoweigh.`. Both may write to `out`."""

    name: str
    input: str
    command: str | None
    call: str | None
    needs: tuple[str, ...] = ()
    cold: bool = False


def described(name):
    format, episodes, steps, width = SETS[name]
    return f"{episodes:,} × {steps:,} × {width}, {format}"


def on_set(verb, name, command, call, audited=False):
    needs = (name, f"{name}-audit") if audited else (name,)
    command, call = (text and text.replace("@", name) for text in (command, call))
    return Row(f"{verb}:{name}", described(name), command, call, needs)


def training(method, steps, data="points", **options):
    options |= {"env": TASK, "steps": steps, "out": "out"}
    flags = " ".join(f"--{name} {value}" for name, value in options.items())
    command, call = f"train {method} {data or ''} {flags}", f"train({method!r}, {data!r}, **{options})"
    needs = tuple(filter(None, [data, options.get("labels")]))
    return Row(f"train-{method}", f"PMObstacle, {steps:,} steps", command, call, needs)


def rows():
    auditing = "audit @ --out @-audit"
    yield on_set("audit-cold", "small", "audit @ --out out", None)._replace(cold=True)
    yield from (on_set("audit", name, auditing, "audit('@', out='out')") for name in SHAPES)
    yield from (on_set("audit", name, auditing, None) for name in MANY + FORMATS)
    yield from (on_set("load", name, None, "load('@')") for name in SHAPES[2:] + MANY + FORMATS)
    curating = "curate @ --audit @-audit --out out", "curate('@', audit='@-audit', out='out')"
    yield from (on_set("curate", name, *curating, audited=True) for name in SHAPES)
    yield from (on_set("curate", name, curating[0], None, audited=True) for name in MANY)
    for name in ("small", "large"):
        row = on_set("compare", name, "compare @ @.npz", "compare('@', '@.npz')")
        yield row._replace(input=f"Two of {row.input}", needs=(name, f"{name}.npz"))
    scoring = "scores @ --weights @-audit --out out", "export_scores('@', '@-audit', out='out')"
    yield from (on_set("scores", name, *scoring, audited=True) for name in ("small", "large"))
    for name in ("small", "large", "long"):
        epoch = "list(demoweigh.frame_sampler('@', '@-audit', chunk_size=100))"
        yield on_set("frame_sampler", name, None, epoch, audited=True)
    cloning = "train bc @ --weights @-audit --steps 1000 --out out"
    for name in ("small", "large"):
        call = "train('bc', '@', weights='@-audit', steps=1000, out='out')"
        yield on_set("train-bc", name, cloning, call, audited=True)
    yield from (training(method, 20_000) for method in ("gail", "wgail"))
    yield training("2iwil", 20_000, labels="labels.csv")
    yield training("ppo", 20_000, None)
    for count in (20, 2000):
        input, evaluating = f"PMObstacle, {count:,} episodes", f"evaluate run --episodes {count}"
        yield Row(f"evaluate:{count}", input, evaluating, f"evaluate('run', {count})", ("run",))
        collecting = f"collect --env {TASK} --episodes {count} --out out"
        yield Row(f"collect:{count}", input, collecting, f"collect({TASK!r}, episodes={count}, out='out')")
    studying = "study study.toml --out out", "study('study.toml', 'out')"
    yield Row("study", "PMObstacle, 4 clones", *studying, ("study.toml",))
    for trials in (30, 3000):
        old, new = f"{trials * 12 // 30}/{trials}", f"{trials * 12 // 30 + 7}/{trials}"
        yield Row(f"trials:{trials}", f"{old} and {new}", f"trials {old} {new}", f"compare_trials{old, new}")
    for d in (4, 200):
        command, call = f"coverage --dimensions {d}", f"coverage(dimensions={d})"
        yield Row(f"coverage:{d}", f"{d} dimensions", command, call)
    yield Row("demo", "", "demo --out out", "demo('out')")
    yield Row("help", "", "--help", None)


def time_command(row):
    with tempfile.TemporaryDirectory() as empty:
        variables = os.environ | ({"NUMBA_CACHE_DIR": empty} if row.cold else {})
        start = time.perf_counter()
        command = [sys.executable, "-m", "demoweigh", *row.command.split()]
        process = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"demoweigh {row.command} failed.")
    return {"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss / 1024}


def time_call(row):
    """The process has made its imports, and has audited a few steps if the call will need the kernels."""
    import demoweigh
    from benchmarks.interface_inputs import arm

    if row.call.startswith(("audit", "compare(", "demo")):
        demoweigh.audit(demoweigh.Dataset.from_arrays(*arm(4, 20, 2)))
    before, start, cpu = peak(), time.perf_counter(), time.process_time()
    eval(row.call, {"demoweigh": demoweigh} | {name: getattr(demoweigh, name) for name in demoweigh.__all__})
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "cpu": time.process_time() - cpu, "megabytes": peak() - before}


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def make_input(name):
    from benchmarks.interface_inputs import make

    make(name, SETS.get(name))


def apart(function, argument):
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(function, argument).result()


def measure(row, kinds):
    for name in row.needs:
        if not Path(name).exists():
            apart(make_input, name)
    figures = {}
    if row.command and "command" in kinds:
        shutil.rmtree(row.command.partition("--out ")[2] or "out", ignore_errors=True)
        figures["command"] = time_command(row)
    if row.call and "call" in kinds:
        shutil.rmtree("out", ignore_errors=True)
        figures["call"] = apart(time_call, row)
    return figures


def table(results):
    def cells(figures):
        return (f"{figures['seconds']:.2f}", f"{figures['megabytes']:,.0f}") if figures else ("", "")

    lines = [
        (f"`{row.name}`", row.input, *cells(figures.get("command")), *cells(figures.get("call")))
        for row in rows()
        if (figures := results.get(row.name))
    ]
    return tables.markdown(("Row", "Input", "Command, s", "Peak, MB", "Call, s", "Added, MB"), lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", help="names from the table, or their parts before the colon")
    parser.add_argument("--try", dest="trial", action="store_true", help="save nothing")
    parser.add_argument("--only", choices=("command", "call"), help="with --try: time only this")
    given = parser.parse_args()
    chosen = [r for r in rows() if not given.rows or {r.name, r.name.partition(":")[0]} & set(given.rows)]
    if not chosen or (given.only and not given.trial):
        parser.error("name rows of the table, and give --only with --try")
    saved = given.rows and not given.trial
    results = tables.load("interfaces")["rows"] if saved else {}
    FOLDER.mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER)
    os.environ["PYTHONPATH"] = str(tables.ROOT)
    modules = sorted((tables.ROOT / "src" / "demoweigh" / "api").glob("[!_]*.py"))
    multiprocessing.set_forkserver_preload([f"demoweigh.api.{module.stem}" for module in modules])
    for row in chosen:
        results[row.name] = measure(row, [given.only] if given.only else ["command", "call"])
        shown = "{}: {seconds:.2f} s, {cpu:.2f} s of CPU, {megabytes:,.0f} MB"
        print(row.name, *(shown.format(k, **v) for k, v in results[row.name].items()), sep="  ", flush=True)
    if not given.trial:
        tables.save("interfaces", {"hardware": tables.hardware(), "rows": results})
        tables.publish("speed.md", "interfaces", f"{table(results)}\n\nOne run each, on {tables.hardware()}.")


if __name__ == "__main__":
    main()
