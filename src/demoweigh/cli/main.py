"""The `demoweigh` command: the verbs, and the exit status of unusable input."""

import _thread
import gc
import io
import sys
import threading
from typing import Any, NoReturn

import typer

from demoweigh.cli import (
    audit,
    collect,
    compare,
    coverage,
    curate,
    demo,
    evaluate,
    scores,
    study,
    train,
    train_with,
    trials,
)
from demoweigh.errors import InputError

VERBS = (demo, audit, compare, curate, train_with, scores, trials, train, evaluate, collect, study, coverage)

app = typer.Typer(
    help="Audit, weight and curate imperfect demonstrations, and train policies on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in VERBS:
    app.command(verb.__name__.rpartition(".")[2].replace("_", "-"))(verb.command)


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # collecting garbage all through the imports takes a tenth of an audit
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for names that the terminal cannot spell
    usual, sys.unraisablehook = sys.unraisablehook, _keep_interrupt
    try:
        app(arguments, prog_name="demoweigh")
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error}. Check the path, its permissions and the room on its disk.")
    except MemoryError as error:
        _refuse(f"There is not enough memory for this job ({error}). Give it less data, or smaller sizes.")
    finally:
        sys.unraisablehook = usual


def _keep_interrupt(lost: Any) -> None:
    """Python drops a Ctrl-C that lands in a callback, such as JAX's on every garbage collection."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def _refuse(message: str) -> NoReturn:
    print(f"demoweigh: {message}", file=sys.stderr)
    sys.exit(2)
