"""torch.compile on the other versions of PyTorch, and on a model of the transformers package."""

import os

from pytorch import test_compiled

LLAMA = """
    import os, torch, transformers

    torch.manual_seed(0)
    sizes = {"vocab_size": 2000, "hidden_size": 512, "intermediate_size": 1024}
    config = transformers.LlamaConfig(
        **sizes, num_hidden_layers=2, num_attention_heads=4, use_cache=False
    )
    net = transformers.LlamaForCausalLM(config)
    model = net if "EAGER" in os.environ else torch.compile(net)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
    tokens = torch.randint(2000, (4, 128))
    for step in range(8):
        model(input_ids=tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
"""


class OnOldPython(test_compiled.Compiled):
    prefix = os.environ["OPLENS_OLD_TORCH_PREFIX"]


class OnNewPython(test_compiled.Compiled):
    prefix = os.environ["OPLENS_NEW_TORCH_PREFIX"]


class Transformer(test_compiled.CompilingTest):
    prefix = os.environ["OPLENS_TRANSFORMERS_PREFIX"]

    def test_nearly_all_compiled_time_is_on_the_lines_of_the_model(self):
        self.write("train.py", LLAMA)
        self.record_anew(EAGER="1")
        eager = self.products()
        for _ in ("cold", "warm"):
            self.record_anew()
            self.assertEqual(self.products(), eager)
            rows = self.rows("file", "phase:forward|backward step:0-")
            own = [row for row in rows if (row["file"] or "").startswith("transformers/")]
            share = sum(row["op_ns"] for row in own) / sum(row["op_ns"] for row in rows)
            self.assertGreater(share, 0.9)


class TransformerOnOldPyTorch(Transformer):
    prefix = os.environ["OPLENS_OLD_TRANSFORMERS_PREFIX"]
