"""Trains on random tokens, and saves three steps for oplens."""

import torch
from model import Transformer
from torch.nn import functional
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader

TOKENS = 512


def loss_of(model: Transformer, batch: torch.Tensor) -> torch.Tensor:
    logits = model(batch[:, :-1])
    return functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())


def train_step(model: Transformer, optimizer: torch.optim.Optimizer, batch: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss_of(model, batch).backward()
    optimizer.step()


def main() -> None:
    model = Transformer(TOKENS, width=128)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    batches = DataLoader(torch.randint(TOKENS, (40, 129)), batch_size=8)
    with profile(
        schedule=schedule(wait=1, warmup=1, active=3, repeat=1),
        on_trace_ready=lambda profiler: profiler.export_chrome_trace("trace.json.gz"),
        record_shapes=True,
        with_stack=True,
    ) as profiler:
        for batch in batches:
            train_step(model, optimizer, batch)
            profiler.step()


main()
