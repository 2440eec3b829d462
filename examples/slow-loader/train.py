"""A small image classifier whose loader adds noise to each picture, one pixel at a time."""

import random

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


def add_noise(picture: torch.Tensor) -> torch.Tensor:
    pixels = [value + random.gauss(0, 0.1) for value in picture.flatten().tolist()]
    return torch.tensor(pixels).view_as(picture)


class Pictures(Dataset):
    def __len__(self) -> int:
        return 1600

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        picture = torch.rand(3, 64, 64)
        return add_noise(picture), index % 10


torch.set_num_threads(1)
model = nn.Sequential(nn.Conv2d(3, 8, 5, stride=2), nn.Flatten(), nn.Linear(7200, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

for pictures, labels in DataLoader(Pictures(), batch_size=16, num_workers=1):
    nn.functional.cross_entropy(model(pictures), labels).backward()
    optimizer.step()
    optimizer.zero_grad()
