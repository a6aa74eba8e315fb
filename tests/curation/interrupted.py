"""FAULT PLACE ARGUMENT...: run the command line again and again under a fault, in real processes.

`kill` and `interrupt` send the process a signal just before its nth change to a file, for growing n. `fill`
mounts a file system of growing size on PLACE, and so needs a mount namespace of its own. Both go on until a
run succeeds. Each run's exit status, and whether it left PLACE/new or anything else, is printed as JSON.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow.compute  # noqa: F401

import demoweigh.api.curating
import demoweigh.curation.lerobot
import demoweigh.curation.minari
import demoweigh.curation.robomimic
import demoweigh.curation.zarr
from demoweigh.cli.main import main


def signal_at(number, sent):
    changes = itertools.count(1)

    def hook(event, details):
        changing = event in ("os.mkdir", "os.rename") or (event == "open" and "w" in str(details[1]))
        if changing and next(changes) == number:
            os.kill(os.getpid(), sent)

    sys.addaudithook(hook)


fault, place, *arguments = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
runs = []
for size in (round(2.2**power) for power in itertools.count()):
    if fault == "fill":
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={4 * size}k", "tmpfs", place], check=True)
    if (child := os.fork()) == 0:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if fault != "fill":
            signal_at(size, signal.SIGKILL if fault == "kill" else signal.SIGINT)
        sys.argv[1:] = [*arguments, "--out", f"{place}/new"]
        main()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    runs.append({"status": status, "left": [entry.name for entry in Path(place).iterdir()]})
    if status == 0 or "new" in runs[-1]["left"] or len(runs) > 15:
        break
new = Path(place, "new")
print(json.dumps({"runs": runs, "steps": demoweigh.load(new).steps}))
