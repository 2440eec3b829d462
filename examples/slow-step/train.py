"""A small training run with a fault planted in it, or with none.

python train.py healthy
python train.py slow-input
torchrun --nproc_per_node 3 train.py slow-rank
"""

import os
import sys
import time

import torch
from torch import distributed, nn
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader, Dataset

FAULT = sys.argv[1]
RANK = int(os.environ.get("RANK", "0"))
BATCHES = 7


class Samples(Dataset[torch.Tensor]):
    def __init__(self) -> None:
        self.blocks = torch.randn(BATCHES, 512, 512)

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, index: int) -> torch.Tensor:
        if FAULT == "slow-input":
            time.sleep(0.03)  # As if each sample came from a slow disk.
        return self.blocks[index]


def write_log(loss: torch.Tensor) -> None:
    if FAULT == "slow-rank" and RANK == 1:
        time.sleep(0.06)  # As if one rank wrote to a slow server.
    print(f"rank {RANK}: loss {loss.item():.3f}")


def train_step(model: nn.Module, optimizer: torch.optim.Optimizer, batch: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    write_log(loss)
    loss.backward()
    optimizer.step()


def main() -> None:
    torch.set_num_threads(1)
    model: nn.Module = nn.Sequential(nn.Linear(512, 512), nn.ReLU(), nn.Linear(512, 512))
    name = "trace"
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
        model = nn.parallel.DistributedDataParallel(model)
        name = f"rank{RANK}"
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    os.makedirs(FAULT, exist_ok=True)
    with profile(
        schedule=schedule(wait=1, warmup=1, active=4, repeat=1),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace(f"{FAULT}/{name}.json.gz"),
        with_stack=True,
    ) as profiler:
        for batch in DataLoader(Samples(), batch_size=None):
            train_step(model, optimizer, batch)
            profiler.step()


main()
