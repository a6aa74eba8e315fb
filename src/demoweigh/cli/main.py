"""The `demoweigh` command: the verbs, and the exit status of unusable input."""

import importlib
import pkgutil
import sys

import typer

import demoweigh.cli
from demoweigh.errors import InputError

app = typer.Typer(
    help="Audit, weight and curate imperfect demonstrations, and train policies on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)

for found in pkgutil.iter_modules(demoweigh.cli.__path__):
    if found.name != "main":
        module = importlib.import_module(f"demoweigh.cli.{found.name}")
        if hasattr(module, "command"):
            app.command(found.name.replace("_", "-"))(module.command)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="demoweigh")
    except InputError as error:
        print(f"demoweigh: {error}", file=sys.stderr)
        sys.exit(2)
