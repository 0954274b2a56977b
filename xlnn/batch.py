"""Run one job on many workbooks, through joblib. One bad file does not stop the rest."""

import os
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

from joblib import Parallel, delayed

from xlnn.errors import OptionError, XlnnError
from xlnn.jobs import Job
from xlnn.report.results import Result
from xlnn.settings import Settings, parse_options

_FILE_OPTIONS = ("output", "model_from")
Paths = Iterable[str | os.PathLike[str]]
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class BatchItem(Generic[R]):
    """How the job went on one workbook."""

    path: str
    result: R | None = None
    error: str | None = None
    status: Literal[0, 1, 2] = 0  # as the command's exit status: 2 is a mistake, 1 a fault in xlnn


class BatchFunction(Protocol[R]):
    """The type of `xlnn.<job>_many`."""

    def __call__(self, paths: Paths, **options: Any) -> list[BatchItem[R]]:
        """Do the job on each workbook, `jobs` at a time, on joblib's active back end."""


def batch_function(job: Job) -> BatchFunction[Any]:
    """Make `xlnn.<job>_many`."""

    def many(paths: Paths, **options: Any) -> list[BatchItem[Any]]:
        return list(run_many(job, paths, options))

    many.__module__ = "xlnn"
    many.__name__ = many.__qualname__ = f"{job.name}_many"
    many.__doc__ = f"`{job.name}` each workbook, `jobs` at a time, on joblib's active back end."
    return many


def run_many(
    job: Job, paths: Paths, options: dict[str, Any], *, tables: bool = True
) -> Iterator[BatchItem[Result]]:
    """Yield an item for each of `paths`, in order. Without `tables`, results drop their tables."""
    given = parse_options(options, job.options)
    Settings(**given)  # options at odds with each other would fail once for every file
    unique = {os.path.realpath(path): os.fspath(path) for path in paths}
    if "output" in given and len(unique) > 1:
        raise OptionError("Option output names one file, so it takes one workbook at a time.")
    # joblib's workers outlive a call and keep the folder that they started in.
    options = options | {name: _full(given[name]) for name in _FILE_OPTIONS if name in given}
    calls = (delayed(_run_one)(job, p, _full(p), options, tables) for p in unique.values())
    yield from Parallel(n_jobs=given.get("jobs"), return_as="generator")(calls)


def _full(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _run_one(
    job: Job, path: str, full: str, options: dict[str, Any], tables: bool
) -> BatchItem[Result]:
    try:
        result: Result = job.run(full, **options)
    except XlnnError as error:
        return BatchItem(path, error=str(error), status=2)
    except Exception:
        return BatchItem(path, error=traceback.format_exc(), status=1)
    return BatchItem(path, result if tables else result.without_tables())
