"""Commands in a process of their own, which has little memory and must obey file permissions."""

import contextlib
import io
import json
import os
import resource
import subprocess
import sys

MEMORY = 2 << 30
# Root may write anywhere, until it gives up these capabilities.
ORDINARY = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]


def run_confined(commands, **environment):
    """The exit status and the error text of each command."""
    script = [*(ORDINARY if os.geteuid() == 0 else []), sys.executable, __file__]
    threads = dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "PJRT_NPROC"], "1"
    )
    given = json.dumps(list(commands), default=str)
    done = subprocess.run(
        script,
        input=given,
        capture_output=True,
        text=True,
        env=os.environ | threads | environment,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    from demoweigh.cli.main import main

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    outcomes = []
    for command in json.load(sys.stdin):
        try:
            with contextlib.redirect_stderr(errors := io.StringIO()):
                main([str(word) for word in command])
        except SystemExit as stop:
            outcomes.append([stop.code or 0, errors.getvalue()])
    print(json.dumps(outcomes))
