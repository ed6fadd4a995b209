"""The `kinloom` command. Subcommands import their work on use, so that `--help` stays quick."""

import atexit
import gc
import logging
import os
import signal
import sys
import traceback
from typing import Annotated, NoReturn

import typer

from kinloom import __version__
from kinloom.cli import assemble, graph, init, orthology, search, step, store, workflow
from kinloom.errors import KinloomError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"kinloom {__version__}")
        raise typer.Exit


@app.callback()
def kinloom(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Keep a growing genome collection compared with itself."""


app.command()(init.init)
app.command(context_settings=workflow.PASS_ON)(workflow.run)
for command in (
    *(workflow.plan, search.hits, assemble.assemble, search.search, workflow.doctor),
    *(store.verify, store.prune),
    *(orthology.group, orthology.compare, orthology.orthologues, orthology.alignments),
):
    app.command()(command)
app.add_typer(graph.app, name="graph")
app.command(hidden=True)(step.step)


class _WithoutExtras:
    """Arrow loads pandas, and Numba SciPy, if installed; that doubles a short command's time."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(f"Kinloom's commands run without {name}", name=name)


def _fail(message: str, exit_code: int, on_every_rank: bool = False) -> NoReturn:
    mpi = sys.modules.get("mpi4py.MPI")
    comm = mpi.COMM_WORLD if mpi and mpi.COMM_WORLD.size > 1 else None
    if not (comm and on_every_rank and comm.rank > 0):
        print(message, file=sys.stderr, flush=True)
    if comm and on_every_rank:
        comm.Barrier()  # a launcher may kill rank 0 before it has spoken once another rank exits
    elif comm:
        comm.Abort(exit_code)  # the other ranks would wait for this one for ever
    sys.exit(exit_code)


def main() -> None:
    # No kernel uses BLAS, whose idle threads cost start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects and little garbage; collecting costs a tenth of start-up.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _WithoutExtras())
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("kinloom").setLevel(logging.INFO)
    # Slurm cancels with SIGTERM; leaving by exception removes drafts and scratch folders.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="kinloom")
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code > 128:
            _fail("kinloom: interrupted", stop.code)
        raise
    except KinloomError as error:
        _fail(f"kinloom: {error}", error.exit_code, error.on_every_rank)
    except OSError as error:
        _fail(f"kinloom: {error}", 1)
    except Exception:
        _fail(traceback.format_exc(), 1)
