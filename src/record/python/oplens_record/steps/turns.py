"""Says which calls of a loop's optimizers end a turn of the loop."""

from __future__ import annotations

import weakref
from collections.abc import Hashable
from typing import Any

MOST_REPEATS_ON_SAME_WEIGHTS = 8


class StepCycle:
    """A step ends once every optimizer of the loop has stepped."""

    def __init__(self) -> None:
        # By id, since an optimizer need not be hashable, and must not be kept alive.
        self.expected: dict[int, weakref.ref[Any]] = {}
        self.stepped: dict[int, weakref.ref[Any]] = {}

    def expect(self, optimizer: Any) -> None:
        self.expected[id(optimizer)] = weakref.ref(optimizer)
        self.stepped.pop(id(optimizer), None)  # One that is gone may have had its id.

    def excuse(self, optimizer: Any) -> None:
        self.expected.pop(id(optimizer), None)

    def optimizers(self) -> list[Any]:
        """Those that are expected, and still alive."""
        alive = [reference() for reference in list(self.expected.values())]
        return [each for each in alive if each is not None]

    def ends_after(self, optimizer: Any) -> int:
        """How many steps have ended, now that `optimizer` has stepped."""
        ended = 0
        if id(optimizer) in self.stepped:
            # It came round again before some others, so the loop does not have those.
            self.expected, self.stepped = self.stepped, {}
            ended += 1
        self.stepped[id(optimizer)] = weakref.ref(optimizer)
        expected = list(self.expected.items())
        if all(key in self.stepped or reference() is None for key, reference in expected):
            self.expected = {key: each for key, each in expected if key in self.stepped}
            self.stepped = {}
            ended += 1
        return ended


class Repeats:
    """DeepSpeed steps an optimizer once for each group of parameters. Those are all one turn.

    A pass through the model begins a new turn. The replay of a graph shows no pass, so a turn also
    begins when the last one is complete and the same weights are updated again.
    """

    def __init__(self) -> None:
        self.passes: int | None = None  # As they were at the last call, like the next.
        self.nodes: int | None = None
        self.updated: set[Hashable] = set()  # The weights, in this turn.
        self.count = 0  # Of this turn's calls.
        self.usual = 1
        self.is_usual_known = False

    def turns_ended(self, passes: int, nodes: int | None, weights: Hashable) -> int:
        """Now that the optimizer has stepped. Autograd's `nodes` grow in a forward pass, and
        also when a norm is logged between two groups."""
        is_again = weights in self.updated
        missed = 0
        if passes != self.passes or (is_again and nodes != self.nodes):
            missed = int(0 < self.count < self.usual)
            self.begin_turn(self.count)
        elif is_again and self.count >= self.usual and (self.is_usual_known or passes == 0):
            self.begin_turn(self.count)
        elif is_again and self.count >= MOST_REPEATS_ON_SAME_WEIGHTS:
            missed = self.count - len(self.updated) if len(self.updated) == 1 else 0
            self.begin_turn(len(self.updated))
        self.passes, self.nodes = passes, nodes
        self.updated.add(weights)
        self.count += 1
        return missed + (self.count == self.usual)

    def begin_turn(self, calls_of_last: int) -> None:
        if calls_of_last > 0:
            self.usual, self.is_usual_known = calls_of_last, True
        self.count = 0
        self.updated.clear()
