"""Time by stack, activity and phase, and the stretches of steps that hold it."""

from __future__ import annotations

from .activities import WORKER, Place

# Of one record. The smaller ones lose their stacks.
MOST_COSTS = 32
MOST_COSTS_OF_WORKERS = 12

Costs = dict[Place, list[int]]  # Nanoseconds, and a count.


def add_cost(costs: Costs, place: Place, nanos: int, count: int = 1) -> None:
    cost = costs.setdefault(place, [0, 0])
    cost[0] += nanos
    cost[1] += count


def add_costs(costs: Costs, more: Costs) -> None:
    for place, (nanos, count) in more.items():
        add_cost(costs, place, nanos, count)


def trim_costs(costs: Costs, most: int = MOST_COSTS) -> None:
    """Workers have a share of their own, since many of them would crowd out the loop's lines."""
    if len(costs) <= MOST_COSTS_OF_WORKERS:
        return
    for is_workers, limit in ((False, most), (True, MOST_COSTS_OF_WORKERS)):
        places = [place for place in costs if place[0] and (place[1] == WORKER) == is_workers]
        places.sort(key=lambda place: -costs[place][0])
        for place in places[limit:]:
            add_cost(costs, ((), place[1], place[2]), *costs.pop(place))


class Stretch:
    """One step, or several that are near each other in the job and took about as long."""

    def __init__(self, step: int, nanos: int, role: str, costs: Costs, end_ns: int) -> None:
        self.first = self.last = step
        self.count = 1
        self.nanos = nanos
        self.role = role
        self.costs = costs
        self.end_ns = end_ns  # Since 1970.
        self.memory: dict[str, int] = {}

    def absorb(self, later: Stretch) -> None:
        self.last, self.end_ns = later.last, later.end_ns
        self.count += later.count
        self.nanos += later.nanos
        self.memory = later.memory or self.memory
        add_costs(self.costs, later.costs)


def merged(stretches: list[Stretch], most: int) -> list[Stretch]:
    """Slow steps stay apart from quick ones, so that what made them slow is not lost in a mean.

    So does the first step, which has the end of the program's start.
    """
    width = 1
    while len(stretches) > most and width <= 2 * stretches[-1].last:
        width *= 2
        kept: dict[tuple[int, str, int], Stretch] = {}
        for stretch in stretches:
            key = (
                stretch.first // width if stretch.first > 0 else -1,
                stretch.role,
                (stretch.nanos // stretch.count).bit_length(),
            )
            if kept.setdefault(key, stretch) is not stretch:
                kept[key].absorb(stretch)
        stretches = list(kept.values())
    return stretches
