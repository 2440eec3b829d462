"""Holds the flops of `roofline` against PyTorch's own count, on whole models."""

import json
import os

from harness import OPLENS, ProgramTest

# FlopCounterMode has no formula for the CPU's fused attention, so it is lent the GPU's.
COUNT_AND_RECORD = """
    import json, torch
    from torch.profiler import profile
    from torch.utils import flop_counter

    aten = torch.ops.aten
    lent = {
        aten._scaled_dot_product_flash_attention_for_cpu:
            lambda q, k, v, *_, **__: flop_counter.sdpa_flop_count(q, k, v),
        aten._scaled_dot_product_flash_attention_for_cpu_backward:
            lambda grad, q, k, v, *_, **__: flop_counter.sdpa_backward_flop_count(grad, q, k, v),
    }
    with flop_counter.FlopCounterMode(display=False, custom_mapping=lent) as counter:
        model(batch).sum().backward()
    with profile(record_shapes=True) as profiler:
        model(batch).sum().backward()
    profiler.export_chrome_trace("trace.json")
    counts = counter.get_flop_counts()["Global"]
    print(json.dumps({str(op).replace(".", "::"): flops for op, flops in counts.items()}))
"""

TRANSFORMER = """
    import torch
    from torch import nn

    layer = nn.TransformerEncoderLayer(64, 4, 160, dropout=0.0, batch_first=True)
    model = nn.Sequential(nn.Embedding(99, 64), nn.TransformerEncoder(layer, 2), nn.Linear(64, 99))
    batch = torch.randint(99, (3, 20))
"""

CONVOLUTIONAL = """
    import torch
    from torch import nn

    model = nn.Sequential(
        nn.Conv2d(3, 16, 7, stride=2, padding=3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(16, 24, (3, 5), padding=(2, 1), dilation=2, bias=False), nn.ReLU(),
        nn.ConvTranspose2d(24, 8, 3, stride=2, output_padding=1),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 10),
    )
    batch = torch.randn(2, 3, 64, 56)
"""


class Flops(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def check(self, model, *ops):
        self.write("count.py", model, COUNT_AND_RECORD)
        counted = self.run_command(self.python, "count.py")
        self.assertEqual(counted.returncode, 0, counted.stderr)
        theirs = json.loads(counted.stdout)
        flags = "--by", "op", "--filter", "category:gemm|conv|attention", "--format", "json"
        rows = json.loads(self.run_command(OPLENS, "roofline", "trace.json", *flags).stdout)
        self.assertEqual({row["op_type"]: row["flops"] for row in rows if row["flops"]}, theirs)
        self.assertLessEqual({f"aten::{op}" for op in ops}, set(theirs))

    def test_a_transformer(self):
        attention = "_scaled_dot_product_flash_attention_for_cpu"
        self.check(TRANSFORMER, "mm", "addmm", attention, attention + "_backward")

    def test_a_convolutional_net(self):
        self.check(CONVOLUTIONAL, "convolution", "convolution_backward")
