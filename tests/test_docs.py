"""Each example in the docs runs on stand-ins for the files that it names, or is listed as run elsewhere."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import demoweigh
from tests.doc_stand_ins import provide, python_names

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# How an example begins, and the file that runs it.
ELSEWHERE = {
    "make demo": "tests/cli/test_demo.py",
    "make test": ".ci/run",
    "pip install": "benchmarks/installing.py",
    "demoweigh study pmobstacle": "benchmarks/study_speed.py",
    "demoweigh study square": "benchmarks/study_results.py",
    "lerobot.datasets.load_scores": "tests/official/scripts/use_lerobot_library.py",
}
BENCHMARK = re.compile(r"(?:DEMOWEIGH_REAL_DATA=\S+ )?python -m benchmarks\.(\w+)")


def examples(page):
    """(language, text, shown output) for each Python block and each line of a shell block."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            yield language, block, None
        elif block.startswith("$ "):
            yield "sh", *block[2:].split("\n", 1)
        elif language in ("sh", "bash") or (not language and re.match(r"[a-z]|[A-Z_]+=", block)):
            yield from (("sh", line, None) for line in block.replace("\\\n", " ").splitlines() if line)


@pytest.fixture
def brief(monkeypatch, tmp_path):
    """Training is cut short, and `train-with` stops where tests/official takes over: at the other trainer."""
    from demoweigh.api import studying, training

    def short(env):
        return {"env_options": {"max_num_frames_per_episode": 200}} if "ALE" in str(env) else {}

    def train(method, data=None, *, train=training.train, settings=None, **options):
        shutil.rmtree(options.get("out") or "demoweigh-out", ignore_errors=True)
        small = {} if method == "bc" else {"agent.copies": 2, "agent.length": 8}
        small |= {} if method in ("bc", "ppo") else {"start.steps": 0}
        return train(
            method,
            data,
            settings=small | (settings or {}),
            **options | short(options.get("env")) | {"steps": 1},
        )

    def collect(env=None, policy="scripted", episodes=10, *, collect=training.collect, **options):
        return collect(env, policy, episodes, **options | short(env))

    def study(source, out, study=studying.study, **options):
        return study(source, out, **options | {"workers": 0})

    for module, call in ((training, train), (training, collect), (studying, study)):
        for owner in (demoweigh, module):  # in this order, or the lazy name would keep the stand-in
            monkeypatch.setattr(owner, call.__name__, call)
    monkeypatch.setattr(demoweigh, "audit_many", functools.partial(demoweigh.audit_many, workers=0))
    monkeypatch.setattr(os, "execv", lambda *_: sys.exit(0))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    jax.config.update("jax_disable_most_optimizations", True)  # compiling is most of so short a run
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()


@each_page
def test_the_examples_run(page, cli, brief):
    for language, text, shown in examples(page):
        if text.startswith(tuple(ELSEWHERE)) or BENCHMARK.match(text):
            continue
        assert not re.search(r"hf://|\bray\b", text), f"This would reach other machines: {text}"
        if language == "python":
            provide(re.findall(r'"([^"]+)"', text), text)
            exec(text, {"demoweigh": demoweigh, "np": np} | python_names(text))
            continue
        program, *words = (os.path.expanduser(word) for word in shlex.split(text, comments=True))  # noqa: PTH111
        if "[--" in text:  # a synopsis, whose options the next test checks
            continue
        provide(words, text)
        if program != "demoweigh":
            assert program in ("cp", "ls"), f"Nothing runs {text}"
            subprocess.run([program, *words], check=True, capture_output=True)
            continue
        result = cli(*words)
        assert result.status == 0, f"{text}\n{result.err}"
        assert shown in (None, result.out)


@each_page
def test_what_is_mentioned_exists(page, cli):
    text = page.read_text()
    for verb, rest in re.findall(
        r"(?:`|^)demoweigh ([a-z-]+)((?: [^`\n]*)?)(?:`|(?<=\])$)", text, re.MULTILINE
    ):
        usage = cli(verb, "--help")
        assert usage.status == 0, verb
        assert [
            flag for flag in re.findall(r"--[a-z-]+", rest.split(" -- ")[0]) if flag not in usage.out
        ] == []
    assert [name for name in BENCHMARK.findall(text) if not (ROOT / f"benchmarks/{name}.py").exists()] == []
    makefile = (ROOT / "Makefile").read_text()
    assert [name for name in re.findall(r"`make ([a-z-]+)", text) if f"\n{name}:" not in makefile] == []


def test_the_list_of_examples_that_run_elsewhere_is_current():
    texts = [text for page in PAGES for _, text, _ in examples(page)]
    for start, runner in ELSEWHERE.items():
        assert (ROOT / runner).exists() and any(text.startswith(start) for text in texts), start


def test_the_python_page_lists_every_public_name():
    text = (ROOT / "docs" / "python.md").read_text()
    assert [name for name in demoweigh.__all__ if not re.search(rf"`(demoweigh\.)?{name}\b", text)] == []


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], target
