"""The user's own `nn.Module`: build it, check it before training, and store it as a `Graph`."""

import copy
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from xlnn.common.wording import counted, suggestion
from xlnn.errors import OptionError, StoredModelError, TrainingError, XlnnError
from xlnn.model.graph import Graph
from xlnn.training.own_module.rules import UnstorableError
from xlnn.training.own_module.trace import trace

M = TypeVar("M", bound=nn.Module)
Ending = Literal["scores", "sigmoid", "softmax"]
_NOT_THE_USERS = (str(Path(torch.__file__).parent), str(Path(__file__).parents[2]), "<frozen")
_TRIAL_ROWS, _COMPARED_ROWS = 7, 33
_WEIGHT_DRAWS = 24  # that must all give outputs between 0 and 1


def build(
    model: str | Callable[..., Any], inputs: int, outputs: int, *, classify: bool = False
) -> nn.Module:
    """Return a new module from [rows, inputs] to [rows, outputs] of raw scores.

    `model` is "package.module:Class", a class, a factory, or an instance, which is copied. New
    weights come from torch's global generator, and nothing else here draws from it.
    """
    name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
    made = _made(_imported(model) if isinstance(model, str) else model, name, inputs, outputs)
    module = _Scores(made.cpu().float(), name, outputs, classify)
    rows = _rows(_TRIAL_ROWS, inputs)
    if any(map(nn.parameter.is_lazy, made.parameters())):
        module.eval().raw(rows)
    with torch.random.fork_rng(devices=[]):
        _check_training(_copied(module, name), rows)
        if classify:
            module.ending = _ending(_copied(module, name), rows)
        export(module, inputs)
    return module.train()


def export(module: nn.Module, inputs: int) -> Graph:
    """Return what the module does in eval mode, checked against torch on other rows."""
    name = module.name if isinstance(module, _Scores) else type(module).__name__
    module = _copied(module, name).cpu().eval()
    # Scores recovered from probabilities near 1 are too coarse to compare, so compare before that.
    checked = module.raw if isinstance(module, _Scores) else module
    rows = _rows(_COMPARED_ROWS, inputs)
    try:
        with torch.random.fork_rng(devices=[]), _blamed(name, "on a single row"):
            _compare(trace(checked, rows[:1]), checked, rows[1:])
            return trace(module, rows[:1])
    except UnstorableError as reason:
        raise OptionError(
            f"The model {name} cannot be stored in a workbook: {reason}. "
            "Rewrite that part of forward; docs/own-module.md lists what can be stored."
        ) from None
    except StoredModelError as error:
        raise OptionError(f"The model {name} cannot be used. {error}") from None


class _Scores(nn.Module):
    """Gives every module the same outputs, so that training treats them all alike."""

    def __init__(self, module: nn.Module, name: str, outputs: int, classify: bool) -> None:
        super().__init__()
        self.module, self.name, self.outputs = module, name, outputs
        # Two classes may have one output or two, as the tutorial had it.
        self.widths = (1, 2) if classify and outputs <= 2 else (outputs,)
        self.ending: Ending = "scores"

    def raw(self, x: Tensor) -> Tensor:
        """The module's own answer, as [rows, width]."""
        given = f"on {counted(len(x), 'row')} of {counted(x.shape[1], 'input')}"
        hint = (
            " A text column, a date or a column with blanks gives several inputs. A class that "
            "takes (inputs, outputs) is told how many there are."
        )
        with _blamed(self.name, given, hint):
            answer = self.module(x.clone())  # the module may edit its input in place
        if not isinstance(answer, Tensor) or not answer.is_floating_point():
            found = answer.dtype if isinstance(answer, Tensor) else type(answer).__name__
            raise OptionError(f"The model {self.name} must return one float tensor, not {found}.")
        by_row = len(x) == 1 or answer.shape[:1] == x.shape[:1]
        if not by_row or answer.numel() // len(x) not in self.widths:
            raise OptionError(
                f"The model {self.name} returns the shape {list(answer.shape)} {given}, but this "
                f"target needs {[len(x), self.outputs]}. Change the width of its last layer."
            )
        return answer.reshape(len(x), -1).float()

    def forward(self, x: Tensor) -> Tensor:
        scores = self.raw(x)
        if self.ending == "softmax":
            scores = scores.clamp(min=1e-30).log()
        elif self.ending == "sigmoid":
            scores = scores.clamp(min=1e-30).log() - (1 - scores).clamp(min=1e-7).log()
        if scores.shape[1] > self.outputs:
            return scores[:, 1:] - scores[:, :1]
        if scores.shape[1] < self.outputs:
            return torch.cat([torch.zeros_like(scores), scores], 1)
        return scores


@contextmanager
def _blamed(name: str, when: str, shape_hint: str = "") -> Iterator[None]:
    """Report what the user's code raises as theirs to mend, with the line that raised it."""
    try:
        yield
    except (XlnnError, UnstorableError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames[1:] if not f.filename.startswith(_NOT_THE_USERS)]
        own = [f for f in own if f.filename != importlib.__file__]
        line = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        hint = shape_hint if "shape" in str(error) else ""
        said = f"{type(error).__name__}: {error}".rstrip(".: ")
        raise TrainingError(f"The model {name} failed {when}{line}: {said}.{hint}") from error


def _imported(name: str) -> Any:
    path, _, attribute = name.partition(":")
    # Last, so that a file beside a workbook can never stand in for an installed package.
    sys.path.append(folder := str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        with _blamed(name, "while it was imported"):
            try:
                module = importlib.import_module(path)
            except ModuleNotFoundError as error:
                if not f"{path}.".startswith(f"{error.name}."):
                    raise
                raise OptionError(
                    f"There is no Python module '{path}' in the current folder or among the "
                    "installed packages. For class Net in the file nets.py, give nets:Net."
                ) from None
    finally:
        sys.path.remove(folder)
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        known = (key for key, item in vars(module).items() if callable(item) and key[0] != "_")
        where = getattr(module, "__file__", None) or path
        raise OptionError(f"{where} has no '{attribute}'. {suggestion(attribute, known)}") from None


def _made(model: Any, name: str, inputs: int, outputs: int) -> nn.Module:
    made = model
    if callable(model) and not isinstance(model, nn.Module):
        with _blamed(name, "while it was built"):
            positional, named = _arguments(model, name, inputs, outputs)
            made = model(*positional, **named)
    if not isinstance(made, nn.Module):
        raise OptionError(
            f"The model {name} gives a {type(made).__name__}, not a torch.nn.Module. "
            "Name a subclass of nn.Module, or a function that returns one."
        )
    return _copied(made, name)  # even a factory may hand out the same instance each time


def _arguments(
    model: Callable[..., Any], name: str, inputs: int, outputs: int
) -> tuple[list[int], dict[str, int]]:
    """Give the two sizes to the parameters that are named for them, or else in order."""
    signature = inspect.signature(model)
    offered = [p for p in signature.parameters.values() if not p.kind.name.startswith("VAR")]
    sizes, left = {}, {"inputs": inputs, "outputs": outputs}
    for parameter in offered:
        if (meaning := _meaning(parameter.name)) in left:
            sizes[parameter.name] = left.pop(meaning)
    unfilled = [p.name for p in offered if p.default is p.empty and p.name not in sizes]
    if len(unfilled) > len(left) or any(_meaning(key) == "other" for key in unfilled):
        raise OptionError(
            f"The model {name} takes ({', '.join(p.name for p in offered)}), but xlnn gives only "
            "the numbers of inputs and outputs. Give the other parameters default values."
        )
    sizes |= zip(unfilled, left.values(), strict=False)
    by_place = [p.name for p in offered if p.kind is p.POSITIONAL_ONLY and p.name in sizes]
    return [sizes.pop(key) for key in by_place], sizes


_SIZE = r"(n|num|d|dim)?_?({})(_?(size|dim|features|feats|units|shape))?"
_MEANINGS = {
    "other": r".*(hid|layer|width|depth|drop).*|h\d?",
    "inputs": _SIZE.format("in|inputs?|features"),
    "outputs": _SIZE.format("out|outputs?|class|classes|labels|targets"),
}


def _meaning(parameter: str) -> str:
    return next((m for m, rule in _MEANINGS.items() if re.fullmatch(rule, parameter.lower())), "")


def _copied(module: M, name: str) -> M:
    with _blamed(name, "while it was copied"):
        # Modules often keep their last activations, which deepcopy refuses while they hold a graph.
        kept = (item for part in module.modules() for item in tree_leaves(vars(part)))
        memo = {id(t): t.detach().clone() for t in kept if isinstance(t, Tensor) and not t.is_leaf}
        return copy.deepcopy(module, memo)


def _rows(count: int, inputs: int) -> Tensor:
    return torch.randn(count, inputs, generator=torch.Generator().manual_seed(0))


def _check_training(module: _Scores, rows: Tensor) -> None:
    with torch.enable_grad():
        answer = module.train().raw(rows)
        if not answer.requires_grad:
            raise OptionError(
                f"The model {module.name} has no weights to train. Make its layers in __init__, "
                "and keep a list of layers in an nn.ModuleList."
            )
        with _blamed(module.name, "while its gradients were worked out"):
            answer.sum().backward()  # type: ignore[no-untyped-call]


def _ending(module: _Scores, rows: Tensor) -> Ending:
    """Find a final sigmoid or softmax by its effect, so that it is found however it is spelt.

    Only probabilities stay between 0 and 1 whatever the weights are.
    """
    generator, answers = torch.Generator().manual_seed(0), []
    with torch.no_grad():
        for _ in range(_WEIGHT_DRAWS):
            for weight in module.parameters():
                weight.normal_(generator=generator)
            answers.append(module.eval().raw(rows))
            if ((answers[-1] < 0) | (answers[-1] > 1 + 1e-6)).any():
                return "scores"
    seen = torch.cat(answers)
    if not (seen := seen[~seen.isnan().any(1)]).numel():
        return "scores"
    sums_to_one = seen.shape[1] > 1 and bool(((seen.sum(1) - 1).abs() < 1e-4).all())
    return "softmax" if sums_to_one else "sigmoid"


def _compare(graph: Graph, forward: Callable[[Tensor], Tensor], rows: Tensor) -> None:
    def answers(batch: Tensor) -> np.ndarray[Any, Any]:
        with torch.no_grad():
            return forward(batch.clone()).reshape(len(batch), -1).double().numpy()

    together = answers(rows)

    def agrees(other: np.ndarray[Any, Any]) -> bool:
        # torch rounds to float32, which costs in step with the largest numbers that it meets.
        slack = 1e-5 + 1e-3 * np.abs(together[np.isfinite(together)]).max(initial=0)
        same_shape = other.shape == together.shape
        return same_shape and np.allclose(other, together, rtol=0, atol=slack, equal_nan=True)

    if not agrees(answers(rows)):
        raise UnstorableError(
            "its answers change from call to call, as they do when F.dropout is not given "
            "training=self.training"
        )
    if agrees(graph(rows.numpy())):
        return
    if not agrees(np.vstack([answers(row[None]) for row in rows])):
        raise UnstorableError("a row's answer depends on the other rows in its batch")
    raise UnstorableError("part of its work is done outside torch, such as in numpy or in lists")
