"""torch.compile, on the real PyTorch. Eager runs and the programs' own text give the truth."""

import gzip
import json
import os
import shutil

from harness import OPLENS, ProgramTest

MODEL = """
    import torch
    from torch import nn

    def ripple(x):
        y = torch.sin(x)
        return torch.cos(y) * x

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Linear(8, 16, bias=False)
            self.rest = nn.ModuleList(nn.Linear(16, 16, bias=False) for _ in range(2))

        def forward(self, x):
            layers = list(self.rest)
            x = self.first(x)
            x = layers.pop()(x)
            x = ripple(x)
            x = layers.pop()(x)
            return x

    class Other(Net):
        def forward(self, x):
            layers = list(self.rest)
            hidden = layers.pop()(self.first(x))
            return layers.pop()(ripple(hidden))
"""
LOOP = """
    import os, torch
    from model import Net, Other

    torch.manual_seed(0)
    nets = [Net(), Other()] if "BOTH" in os.environ else [Net()]
    models = nets if "EAGER" in os.environ else list(map(torch.compile, nets))
    optimizer = torch.optim.SGD(nets[0].parameters(), lr=0.01)
    for step in range(8):
        loss = models[0](torch.ones(4, 8)).sum()
        for other in models[1:]:
            loss = loss + other(torch.ones(4, 8)).sum()
        loss.backward()
        each_step()
        optimizer.step()
        optimizer.zero_grad()
    print(loss.item())
"""
PLAIN = "\ndef each_step(): pass\n"
# What mode="reduce-overhead" does on a GPU, as far as it can be had without one.
REPLAYING = """
    from types import SimpleNamespace
    import time
    from torch._inductor.codecache import PyCodeCache
    from torch._inductor.cudagraph_trees import CUDAGraphNode
    from torch._inductor.scheduler import Scheduler

    Scheduler.should_partition = lambda *_, **__: None

    def each_step():
        forward = next(each for each in PyCodeCache.modules if hasattr(each, "call"))
        function = SimpleNamespace(model=getattr(forward, "partition_0", forward.call))
        graph = SimpleNamespace(replay=lambda: time.sleep(0.002))
        CUDAGraphNode.run_graph(SimpleNamespace(graph=graph, wrapped_function=function))
"""
GUARDED = """
    import os, torch
    from torch import nn

    CASE, SCALE = os.environ["CASE"], ""

    class Block(nn.Module):
        def __init__(self, name):
            super().__init__()
            self.name, self.linear = name, nn.Linear(8, 8)

        def forward(self, x, label):
            x = self.linear(x) * len(label)
            if CASE == "attribute" and self.name == "3":
                x = x + 1
            return x * len(SCALE)

    blocks = [Block(str(number)) for number in range(12 if CASE == "attribute" else 2)]
    compiled = [torch.compile(each, backend="aot_eager", dynamic=False) for each in blocks]
    optimizer = torch.optim.SGD(blocks[0].parameters(), lr=1e-3)
    for step in range(12):
        varying = "a" * (step // 3 + 1)
        SCALE = varying if CASE == "global" else "a"
        x = torch.ones(len(varying) if CASE == "shape" else 4, 8)
        for block in compiled:
            x = block(x, varying if CASE == "argument" else "a")
        x.sum().backward()
        optimizer.step()
"""


class CompilingTest(ProgramTest):
    prefix = os.environ["OPLENS_TORCH_PREFIX"]

    @property
    def python(self):
        return self.prefix + "/bin/python"

    def record_anew(self, **variables):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        cache = {"TORCHINDUCTOR_CACHE_DIR": str(self.folder / "cache"), "CONDA_PREFIX": self.prefix}
        return self.record(env=cache | variables)

    def products(self):
        rows = self.table("lp", "out", "--by", "line,phase", "--filter", "op=aten::mm step:0-")
        return {(row["file"], row["line"], row["phase"]): row["execs"] for row in rows}


class Compiled(CompilingTest):
    def trace(self):
        return json.loads(gzip.decompress((self.folder / "out/trace.json.gz").read_bytes()))

    def finding(self, rule):
        (row,) = (row for row in self.table("advise", "out") if row["rule"] == rule)
        return row

    def test_work_is_on_the_lines_of_an_eager_run_whatever_the_cache_holds(self):
        self.write("train.py", PLAIN, LOOP)
        for comments in (0, 0, 2):  # After two, one line is where its look-alike was.
            self.write("model.py", "# A comment.\n" * comments, MODEL)
            self.record_anew(EAGER="1")
            eager = self.products()
            is_cold = not (self.folder / "cache/fxgraph").exists()
            self.record_anew()
            self.assertEqual(self.products(), eager)
            cosine = self.line_of("torch.cos", "model.py")
            kernels = self.rows("line", "op:^cpp_fused.*cos phase=forward")
            self.assertEqual([(row["line"], row["execs"]) for row in kernels], [(cosine, 3)])
            fused = {
                each.get("args", {}).get("Fused lines") for each in self.trace()["traceEvents"]
            }
            whole, partial = f"{cosine - 1}-{cosine}", f"{cosine}, and maybe more"
            self.assertIn(f"model.py:{whole if is_cold else partial}", fused)

        # The second class has the first's graph, and so its cached lines.
        self.record_anew(BOTH="1")
        others = {key: count for key, count in self.products().items() if key not in eager}
        self.assertEqual({key: self.products()[key] for key in eager}, eager)
        self.assertEqual({key[:2] for key in others}, {("train.py", self.line_of("other(torch"))})
        self.assertIn("lacks its lines", self.run_command(OPLENS, "lp", "out").stderr)

    def test_a_replay_takes_the_lines_of_the_calls_that_were_captured(self):
        self.write("model.py", MODEL)
        self.write("train.py", REPLAYING, LOOP)
        for is_cold in (True, False):
            self.record_anew()
            trace = self.trace()
            ((frame, calls),) = trace["oplens_record"]["graphs"].items()
            kernels = ["a_gemm" if name == "aten::mm" else name for name, _, _ in calls]
            replay = next(each for each in trace["traceEvents"] if each["name"] == frame)
            launch = replay | {"ts": replay["ts"] + 500, "dur": 5, "args": {"correlation": 7}}
            trace["traceEvents"].append(launch | {"cat": "cuda_runtime", "name": "cudaGraphLaunch"})
            for place, name in enumerate(kernels, 1):
                kernel = {"cat": "kernel", "name": name, "ts": launch["ts"] + 10 * place}
                trace["traceEvents"].append(launch | kernel | {"pid": 0, "tid": 7})
            (self.folder / "out/trace.json.gz").write_text(json.dumps(trace))

            rows = self.table("lp", "out", "--by", "exec", "--filter", "dev:gpu")
            first = self.line_of("x = self.first(x)", "model.py")
            expected = [first, first + 1, self.line_of("torch.cos", "model.py"), first + 3]
            lines = [row["line"] for row in sorted(rows, key=lambda row: row["start_ns"])]
            if not is_cold:  # A cached partition has only comments, and a C++ kernel has none.
                self.assertIn(lines.pop(2), (expected.pop(2), self.line_of("time.sleep")))
            self.assertEqual(lines, expected)

    def test_the_guard_that_is_named_is_on_the_value_that_keeps_changing(self):
        self.write("train.py", GUARDED)
        call = self.line_of("x = block(")
        for case, line, words in (
            ("attribute", self.line_of('self.name == "3"'), "limit.*guard on self.name at"),
            ("global", self.line_of("len(SCALE)"), "guard on SCALE at"),
            ("argument", call, "guard on label fails"),
            ("shape", call, "shape of x changes: pad"),
        ):
            self.record_anew(CASE=case)
            finding = self.finding("recompilation")
            self.assertRegex(finding["message"], words)
            self.assertEqual(finding["line"], line, case)
            self.assertEqual("pad" in finding["message"], case == "shape")
            self.assertEqual("limit" in finding["message"], case == "attribute")

    def test_each_break_is_named_once_and_marked_in_the_source(self):
        main = """
            import torch

            def inner(x):
                print(end="")
                return x + 1

            @torch.compile(backend="aot_eager")
            def outer(x):
                x = inner(x * 2)
                return x.sin() if x.sum() > 0 else x

            weight = torch.ones(4, requires_grad=True)
            optimizer = torch.optim.SGD([weight], lr=1e-3)
            for step in range(8):
                outer(weight).sum().backward()
                optimizer.step()
        """
        self.write("train.py", main)
        self.record_anew()
        printing, branch = self.line_of("print("), self.line_of("x.sum() > 0")
        self.assertRegex(
            self.finding("graph-breaks")["message"],
            rf"at 2 lines: train.py:{printing}, [^;]*print[^;]*; train.py:{branch}, data-dependent",
        )
        self.assertRegex(self.output("ps", "train.py", "out"), rf"\b{printing} +! +print")
