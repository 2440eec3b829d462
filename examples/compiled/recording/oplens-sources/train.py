"""Trains a compiled model that has one graph break."""

import torch
from torch import Tensor, nn


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(256, 1024, bias=False)
        self.down = nn.Linear(1024, 16, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.up(x)
        gate = torch.sigmoid(x)
        x = torch.tanh(x) * gate
        if x.isnan().any():
            raise ValueError("the model has diverged")
        return self.down(x)


net = Net()
model = torch.compile(net)
optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
batch = torch.randn(1024, 256)
for _ in range(8):
    model(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
