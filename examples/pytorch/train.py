"""Trains on random tokens. It was recorded with: oplens record -O recording -- python train.py"""

import torch
from model import Transformer
from torch.nn import functional
from torch.utils.data import DataLoader

TOKENS = 512


def train_step(model: Transformer, optimizer: torch.optim.Optimizer, batch: torch.Tensor) -> None:
    optimizer.zero_grad()
    logits = model(batch[:, :-1])
    loss = functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
    loss.backward()
    optimizer.step()


def main() -> None:
    model = Transformer(TOKENS, width=128)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for batch in DataLoader(torch.randint(TOKENS, (64, 129)), batch_size=8):
        train_step(model, optimizer, batch)


main()
