"""Writes light logs whose truth is known, with the recorder's own code."""

import importlib
import os
import sys
from unittest import mock

from harness import ROOT

sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "src/record/python"))


def recorder(module):
    return importlib.import_module(f"oplens_record.{module}")


Stretch, add_cost = recorder("log.costs").Stretch, recorder("log.costs").add_cost
LightLog, Reading = recorder("log.light_log").LightLog, recorder("log.machine").Reading

MS = 1_000_000
SECOND = 1000 * MS
MODEL_LINE = 10
UNSAMPLED = "unsampled"  # As an activity, it is time in which no sample fell.


def cost(line, millis, activity="framework", phase="forward"):
    return ((("train.py", "train", line),) if line else (), activity, phase), int(millis * MS)


def model(millis):
    return cost(MODEL_LINE, millis)


def costs_of(items):
    costs = {}
    for place, nanos in items:
        if nanos > 0:
            add_cost(costs, place, nanos)
    return costs


def gpu(busy=100, slowed=0, reasons=0):
    return {"index": 3, "busy": busy, "slowed": slowed, "reasons": reasons}


def write_log(folder, steps, *, rank="", traced=(), outside=None, machine=None, **facts):
    """Each of `steps` is a list of costs. `machine` gives a step's part of a reading."""
    log = LightLog(str(folder))
    log.facts |= {"steps_from": "optimizer", "ended": "exited"} | facts
    for name, items in (outside or {}).items():
        log.add_outside(name, costs_of(items))
    stretches, now = [], log.start_ns
    for number, items in enumerate(steps):
        nanos = sum(nanos for place, nanos in items if place[1] != "worker")
        now += nanos
        role = "traced" if number in traced else "plain"
        sampled = [each for each in items if each[0][1] != UNSAMPLED]
        stretches.append(Stretch(number, nanos, role, costs_of(sampled), now))
        if machine is not None:
            fields = {"cpu": 50, "quota": None, "throttled_ns": 0, "gpus": []} | machine(number)
            log.add_reading(Reading(number, number + 1, nanos, **fields))
    with mock.patch.dict(os.environ, {"RANK": str(rank)}):
        for first in range(0, max(len(stretches), 1), 100):
            log.add(stretches[first : first + 100])
    log.file.close()
