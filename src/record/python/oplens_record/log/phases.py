"""Says which part of the job a sample is in: a pass, the optimizer, evaluation or a checkpoint."""

from __future__ import annotations

import functools
import re
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..base import private
from ..base.compiler import is_compiling, uncompiled
from ..base.launcher import feature
from ..base.patching import wrap
from ..base.user_code import frames_from

# The phases. A sample that is in none of them has "".
FORWARD, BACKWARD, OPTIMIZER = "forward", "backward", "optimizer"
EVAL, CHECKPOINT = "eval", "checkpoint"

MODULE_CALL = private.MODULE_CALL.path.rpartition(".")[2]
# A frame marks the first of these phases whose patterns match its path and its whole name.
MARKS = tuple(
    (phase, re.compile(path), re.compile(function))
    for phase, path, function in (
        (FORWARD, r"/torch/nn/modules/module\.py", MODULE_CALL),
        (BACKWARD, r"/torch/autograd/__init__\.py", "backward|grad"),
        (FORWARD, "", r"(_wrap_)?closure"),  # An optimizer runs the whole step in it.
        (OPTIMIZER, "/torch/optim/", ".*"),
        (EVAL, "/keras/", "evaluate"),
        (CHECKPOINT, "/torch/serialization|/torch/distributed/checkpoint/", r"(async_)?save\w*"),
        (CHECKPOINT, "/safetensors/|/orbax/|/keras/|/tensorflow/python/checkpoint/", r"save\w*"),
        (CHECKPOINT, "", r"\w*(save|write|dump)_?\w*(checkpoint|ckpt)\w*"),
        (CHECKPOINT, "", "_?save_(model|weights|state|snapshot|pretrained)"),
    )
)
# This goes only for the user's own functions, since libraries validate all sorts of things.
EVALUATES = re.compile(
    r"_?(run_|do_)?(eval|evaluate|evaluation|validate|validation)(_(model|step|loop|(one_)?epoch))?"
)


@functools.cache
def is_evaluation(function: str) -> bool:
    return EVALUATES.fullmatch(function) is not None


def mark_of(path: str, function: str, is_users_own: bool) -> str:
    for phase, paths, functions in MARKS:
        if functions.fullmatch(function) and paths.search(path):
            return phase
    return EVAL if is_users_own and is_evaluation(function) else ""


class EvalMode:
    """Sees the model that is being trained change to eval mode.

    A module's mode alone says little, since teachers and frozen layers are always in that one.
    """

    def __init__(self) -> None:
        self.model: weakref.ref[Any] | None = None  # The one that changed in the step at hand.
        self.optimizers: Callable[[], list[Any]] = list
        self.guard = feature("tell evaluation from training")

    def install(self) -> None:
        def wrapper_of(train: Callable[..., Any]) -> Callable[..., Any]:
            def watched_train(module: Any, mode: bool = True) -> Any:
                if mode is False and not is_compiling() and not self.is_on():
                    self.before_eval(module)
                return train(module, mode)

            return watched_train

        wrap(sys.modules["torch"].nn.Module, "train", wrapper_of)

    def is_on(self) -> bool:
        model = self.model
        return model is not None and not getattr(model(), "training", True)

    @uncompiled
    def before_eval(self, module: Any) -> None:
        """A layer or two may be switched in order to freeze them, so it takes half the weights."""
        with self.guard:
            if not module.training:
                return
            weights = sys.modules["torch"].nn.Module.parameters(module)
            own = sum(each.requires_grad for each in weights)
            groups = [getattr(optimizer, "param_groups", ()) for optimizer in self.optimizers()]
            trained = [sum(len(group["params"]) for group in each) for each in groups]
            if own > 0 and 2 * own > min(trained, default=0):
                self.model = weakref.ref(module)

    def end_step(self) -> None:
        self.model = None


EVAL_MODE = EvalMode()


def is_in_training_module(marks: list[tuple[str, FrameType]]) -> bool:
    """A function that is named as an evaluation may only work out a step's loss."""
    modules = [frame for _, frame in marks if frame.f_code.co_name == MODULE_CALL]
    return bool(modules) and getattr(modules[-1].f_locals.get("self"), "training", False) is True


class Phases:
    def __init__(self) -> None:
        self.trains = False  # The job is known to update weights.
        self.may_train = True
        self.around_loop: frozenset[str] = frozenset()  # Functions in which steps have ended.

    def note_loop(self) -> None:
        """On the thread that trains, as a step ends. A function that holds a step says nothing."""
        self.around_loop |= {each.f_code.co_name for each in frames_from(sys._getframe())}

    def of(self, marks: list[tuple[str, FrameType]]) -> str:
        """`marks` has each frame that has one, innermost first."""
        phases = [
            phase
            for phase, frame in marks
            if phase not in (EVAL, CHECKPOINT) or frame.f_code.co_name not in self.around_loop
        ]
        if BACKWARD in phases:
            self.trains = self.may_train
            return BACKWARD
        if CHECKPOINT in phases:
            return CHECKPOINT
        evaluates = EVAL_MODE.is_on() or (EVAL in phases and not is_in_training_module(marks))
        if evaluates and self.may_train and OPTIMIZER not in phases[:1]:
            return EVAL
        return next((phase for phase in phases if phase != EVAL), "")
