"""Times steps of 50 ms with the light log on and off, by turns within one process.

usage: PYTHON light_log_overhead.py [PAIRS [record | watch]], with a Python that has PyTorch

Each step takes a batch from a loader with four workers, whose samplers are switched too.
"""

import gc
import math
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

from measure import OPLENS

STEP_SECONDS = 0.05
STEPS_OF_TURN = 4
DENSE_SAMPLES = 1000  # Those at the start of a job are left out.


WORKERS = 4
SWITCHES = [multiprocessing.Pipe(duplex=False) for _ in range(WORKERS)]


def obey_switch(number: int) -> None:
    """In a worker, as it starts."""
    package: Any = sys.modules["oplens_record"]
    (worker,) = (each for each in gc.get_objects() if type(each) is package.log.worker.Worker)

    worker.sampler.samples = DENSE_SAMPLES

    def obey() -> None:
        while True:
            (worker.sampler.start if SWITCHES[number][0].recv() else worker.sampler.stop)()

    threading.Thread(target=obey, daemon=True).start()


def make_batch(_: object) -> int:
    return sum(each * each for each in range(50_000))


def switch_log(is_on: bool) -> None:
    for _, switch in SWITCHES:
        switch.send(is_on)
    package: Any = sys.modules["oplens_record"]
    keeper, on_collection = package.entry.AUTOMATIC.keeper, package.log.pauses.COLLECTIONS.callback
    keeper.is_off = not is_on
    gc.callbacks[:] = [each for each in gc.callbacks if each != on_collection]
    if is_on:
        gc.callbacks.append(on_collection)
        keeper.job.sampler.start()
        keeper.job.clock.change(package.log.step_clock.State.IN_STEP)
    else:
        keeper.job.sampler.stop()
    time.sleep(0.16)  # The sampler's thread ends, or settles.


def compare(
    name: str, work: Callable[[], object], end_step: Callable[[], object], pairs: int
) -> None:
    began, repeats = time.perf_counter(), 0
    while time.perf_counter() - began < 20 * STEP_SECONDS:
        work()
        repeats += 1

    def turn(is_on: bool) -> tuple[float, float]:
        """Its seconds, and the CPU seconds of other threads."""
        switch_log(is_on)
        wall, process, own = time.perf_counter(), time.process_time(), time.thread_time()
        for _ in range(STEPS_OF_TURN):
            for _ in range(repeats // 20):
                work()
            end_step()
        wall, own = time.perf_counter() - wall, time.thread_time() - own
        return wall, time.process_time() - process - own

    turns = [
        {is_on: turn(is_on) for is_on in (pair % 2 == 0, pair % 2 == 1)} for pair in range(pairs)
    ]
    ratios = sorted(each[True][0] / each[False][0] for each in turns)
    spread = math.ceil(math.sqrt(pairs))  # The median is within that many places, 95 times in 100.
    low, high = ratios[max(pairs // 2 - spread, 0)], ratios[min(pairs // 2 + spread, pairs - 1)]
    sampler = statistics.mean((each[True][1] - each[False][1]) / each[True][0] for each in turns)
    print(
        f"{name}: {statistics.median(ratios):.4f} times as long ({low:.4f} to {high:.4f}); "
        f"the sampler's own CPU time is {sampler:.2%} of the step"
    )


def measure(pairs: int) -> None:
    torch: Any = __import__("torch")
    torch.set_num_threads(1)
    small, large = torch.ones(16, 16), torch.ones(384, 384)
    optimizer = torch.optim.SGD([torch.nn.Parameter(small)], lr=0.01)
    loader = torch.utils.data.DataLoader(
        range(10**6), num_workers=WORKERS, collate_fn=make_batch, worker_init_fn=obey_switch
    )
    batches = iter(loader)

    def end_step() -> None:
        next(batches)
        optimizer.step()

    while sys.modules["oplens_record"].entry.AUTOMATIC.keeper.job.sampler.samples < DENSE_SAMPLES:
        time.sleep(STEP_SECONDS)
        end_step()
    compare("large ops", lambda: large @ large, end_step, pairs)
    compare("small ops", lambda: small @ small, end_step, pairs)
    compare("Python", lambda: sum(each * each for each in range(999)), end_step, pairs)


if __name__ == "__main__":
    if "oplens_record" in sys.modules:
        measure(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
    else:
        with tempfile.TemporaryDirectory() as folder:
            tool = ["watch"] if "watch" in sys.argv[2:] else ["record", "--skip", "999999999"]
            subprocess.run(
                [OPLENS, *tool, "-O", folder, "--", sys.executable, *sys.argv], check=True
            )
