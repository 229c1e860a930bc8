"""The `armwise` program: its commands, and how messages and refusals reach the user."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import armwise
from armwise.cli.output import say
from armwise.core.errors import ArmwiseError, ArmwiseWarning

app = App(
    name="armwise",
    help=armwise.__doc__,
    version=armwise.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
    result_action="return_none",
)
# Named by path, so that a command's module is imported only when it runs.
for name, target, summary in (
    (
        "study",
        "armwise.cli.study:app",
        "Size a trial, assign people, compare the arms and learn who gets which.",
    ),
    ("search", "armwise.cli.search:app", "Find the best item from batches of noisy measurements."),
    ("design", "armwise.cli.design:design", "Choose the runs that tell you the most."),
    ("fit", "armwise.cli.design:fit", "Fit a model to a filled run sheet, and find the best setting."),
    ("demo", "armwise.cli.demo:demo", "Run a trial, a prompt search and a lab campaign on simulated data."),
    ("reproduce", "armwise.cli.simulate:reproduce", "Regenerate the experiments of the two papers."),
):
    app.command(target, name=name, help=summary)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. A refusal is one message on standard error, and status 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stdout is None:
        say("Standard output is closed, so the result would be lost. Nothing was done.")
        return 2
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", ArmwiseWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except ArmwiseError as error:
        say(str(error))
        return 2
    except CycloptsError as error:
        say(f"{error} Add --help to see the options.")
        return 2
    except MemoryError:
        say("This job needs more memory than is free. Use a smaller table or model.")
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if error.filename is not None:
            say(f"{error.filename} cannot be used: {error.strerror}.")
            return 2
        # Keep Python's own last flush from complaining again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` may simply have had enough.
        if not isinstance(error, BrokenPipeError):
            say(f"The output could not be written: {error.strerror or error}. What was stored is kept.")
            return 1
    return 0


def program() -> int:
    """`main` in a process of its own, which can be set up for a short life."""
    # Collecting garbage among pandas' freshly imported objects, and again at exit, is a quarter of a small
    # command's time. Idle BLAS threads spin, and the statistics use only one.
    gc.set_threshold(100_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With standard error closed, `print` would put the notes among the results.
    sys.stderr = sys.stderr or io.StringIO()
    status = main()
    gc.freeze()
    return status
