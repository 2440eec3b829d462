"""A small text classifier that builds its vocabulary anew in every run."""

import collections
import random
import re

import torch
from torch import nn


def read_corpus() -> list[str]:
    chance = random.Random(0)
    words = [f"word{number}" for number in range(20_000)]
    return [" ".join(chance.choices(words, k=400)) for _ in range(2_000)] * 30


def build_vocabulary(texts: list[str]) -> dict[str, int]:
    counts: collections.Counter[str] = collections.Counter()
    for text in texts:
        counts.update(re.findall(r"\w+", text.lower()))
    return {word: index for index, word in enumerate(counts)}


texts = read_corpus()
vocabulary = build_vocabulary(texts)
model = nn.Sequential(nn.EmbeddingBag(len(vocabulary), 64), nn.Linear(64, 2))
optimizer = torch.optim.Adam(model.parameters())

for step in range(300):
    batch = torch.tensor([[vocabulary[word] for word in texts[step].split()]])
    nn.functional.cross_entropy(model(batch), torch.tensor([step % 2])).backward()
    optimizer.step()
    optimizer.zero_grad()
