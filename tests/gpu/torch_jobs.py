"""Small PyTorch jobs for an NVIDIA GPU, each with one known trait. Usage: torch_jobs.py JOB"""

import sys
import time

import torch
from torch import nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x):
        batch, length, width = x.shape
        heads = self.qkv(self.norm(x)).view(batch, length, 3, width // 64, 64)
        q, k, v = heads.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + mixed.transpose(1, 2).reshape(batch, length, width)
        return x + self.down(functional.gelu(self.up(x)))


class SlowData(torch.utils.data.Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        time.sleep(0.02)
        return torch.zeros(4)


def setup(width, batch, length, **optimizer_options):
    model = Block(width).to("cuda", torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True, **optimizer_options)
    return model, optimizer, torch.randn(batch, length, width, device="cuda", dtype=torch.bfloat16)


def large():
    return setup(4096, 16, 2048)


def train_step(model, optimizer, x):
    optimizer.zero_grad()
    loss = model(x).float().square().mean()
    loss.backward()
    optimizer.step()
    return loss


def repeat(model, optimizer, x):
    for _ in range(12):
        train_step(model, optimizer, x)


def healthy():
    repeat(*large())


def tiny():
    repeat(*setup(128, 2, 32))


def syncing():
    model, optimizer, x = setup(2048, 8, 2048)
    for _ in range(12):
        loss = train_step(model, optimizer, x).item()
        time.sleep(0.01 if loss else 0)


def loading(workers=0):
    model, optimizer, x = setup(2048, 8, 2048)
    for _, _batch in zip(range(12), torch.utils.data.DataLoader(SlowData(), num_workers=workers)):
        train_step(model, optimizer, x)


def workers():
    loading(workers=4)


def compiled(mode=None):
    model, optimizer, x = large()
    repeat(torch.compile(model, mode=mode), optimizer, x)


def compiled_graphs():
    compiled("reduce-overhead")


def graph(warm_steps=3):
    """The optimizer steps inside the capture, and then never again from Python."""
    model, optimizer, x = setup(1024, 8, 512, capturable=True)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(warm_steps):
            train_step(model, optimizer, x)
    torch.cuda.current_stream().wait_stream(side)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        train_step(model, optimizer, x)
    for _ in range(200):
        captured.replay()


def graph_early():
    graph(warm_steps=1)


def graph_late():
    graph(warm_steps=4)


def out_of_memory():
    model, optimizer, x = setup(1024, 8, 512)
    kept = []
    for _ in range(12):
        kept.append(torch.empty(11 << 30, device="cuda", dtype=torch.uint8))
        train_step(model, optimizer, x)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    torch.cuda.synchronize()
    print("finished")
