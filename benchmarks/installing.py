"""Install the last commit as a user would, in new environments outside the checkout, and try it.

python -m benchmarks.installing                              # Python 3.11 and 3.13, every extra
python -m benchmarks.installing --python 3.11 --extra images --with TORCH.whl

Each Python installs a built wheel and a local git URL, without constraints.txt, and runs the demo and an
audit of real data. Each extra's job must then be refused, and must run after the command that the refusal
gives. uv stands in for pip. The cuda extra is only resolved.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import tables

STUDY = 'task = "PMObstacle-v0"\nepisodes = [2]\nsystem_noise = [0]\nseeds = 1\n'
JOBS = {
    "mujoco": "train ppo --env Hopper-v4 --steps 1 --out run",
    "square": "collect --env Square-v0 --episodes 1 --out nuts",
    "atari": "collect --env ALE/Pong-v5 --episodes 1 --out games",
    "ray": "study study.toml --steps 10 --workers 1 --ray local",
    "images": "audit {real}/lerobot20-gr00t-picknplace --camera ego_view --out filmed",
}


def run(folder, *command, status=0):
    """What a command wrote to standard error. Only the environment in `folder` is active."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    variables |= {"VIRTUAL_ENV": str(folder / "env"), "UV_PYTHON_DOWNLOADS": "never"}
    words = list(map(str, command))
    result = subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)
    if result.returncode != status:
        raise RuntimeError(f"{shlex.join(words)} exited with {result.returncode}:\n{result.stderr[-3000:]}")
    return result.stderr


def demoweigh(folder, line, status=0):
    words = (word.format(real=tables.real_data()) for word in line.split())
    return run(folder, folder / "env" / "bin" / "demoweigh", *words, status=status)


def try_plain(folder, python, source):
    folder.mkdir()
    run(folder, "uv", "venv", "--no-project", "--python", python, "env")
    run(folder, "uv", "pip", "install", source)
    demoweigh(folder, "demo")
    demoweigh(folder, "audit {real}/lerobot21-cr5 --out audit")


def try_extra(folder, extra, source, also):
    """The advice must be enough, and must leave nothing for the extra itself to install."""
    (folder / "study.toml").write_text(STUDY)
    refusal = demoweigh(folder, JOBS[extra], status=2)
    run(folder, "uv", *shlex.split(refusal.rpartition("anywhere: ")[2].splitlines()[0]), *also)
    run(folder, "uv", "pip", "install", "--check", f"demoweigh[{extra}] @ {source}")
    demoweigh(folder, JOBS[extra])


def passes(name, step, *arguments):
    try:
        step(*arguments)
    except RuntimeError as error:
        print(f"FAILED  {name}: {error}", flush=True)
        return False
    print(f"ok      {name}", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", nargs="+", default=["3.11", "3.13"], help="versions or interpreters")
    parser.add_argument("--extra", nargs="*", default=list(JOBS), choices=JOBS)
    parser.add_argument("--with", dest="also", nargs="+", default=[], help="for images, such as a CPU torch")
    given, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(scratch, "git", "clone", "--quiet", tables.ROOT, "clone")
        run(scratch, "uv", "build", "--out-dir", "dist", "clone")  # the wheel is built from the sdist
        sources = {
            "git": f"git+{(scratch / 'clone').as_uri()}",
            "wheel": next(scratch.glob("dist/*.whl")).as_uri(),
        }
        for number, python in enumerate(given.python):
            for kind, source in sources.items():
                folder = scratch / f"{kind}-{number}"
                results.append(passes(f"{python}, {kind}", try_plain, folder, python, source))
            for extra in given.extra:  # added to the wheel's environment, one after another
                also = given.also * (extra == "images")
                results.append(passes(f"{python}, {extra}", try_extra, folder, extra, source, also))
            resolving = "uv", "pip", "install", "--dry-run", f"demoweigh[cuda] @ {source}"
            results.append(passes(f"{python}, cuda resolves", run, folder, *resolving))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
