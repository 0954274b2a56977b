"""The `xlnn` command: a thin door onto `xlnn.api`. Nothing heavy is imported until a job runs."""

import gc
import io
import os
import sys

from xlnn.cli.commands import main


def run() -> None:
    """Run as a process of its own, which lets us skip work that only a longer life would need."""
    # Importing torch and reading cells make millions of objects that all stay alive, and the
    # collector would walk them again and again. Tearing them down at exit is as slow.
    gc.disable()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a header's letters
    try:
        # On Windows click would expand ~, $ and * in every argument, expressions among them.
        main(prog_name="xlnn", windows_expand_args=False)
    except SystemExit as leaving:
        # joblib's workers, and a user's own module, may have exit handlers that must run.
        if "joblib" in sys.modules or "xlnn.training.own_module.build" in sys.modules:
            raise
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(leaving.code or 0))
