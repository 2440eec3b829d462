"""Writes a folder of small seeds for each fuzz target, from the fixtures and the examples.

usage: seeds.py FOLDER
"""

import gzip
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
LARGEST = 40_000  # Bytes. A fuzzer gets little done with more.


def files(*patterns: str) -> list[bytes]:
    paths = [path for pattern in patterns for path in sorted(FIXTURES.glob(pattern))]
    return [path.read_bytes() for path in paths if 0 < path.stat().st_size <= LARGEST]


def kineto_traces() -> Iterator[bytes]:
    """A few events of each kind, in Kineto's layout, with and without work on a device."""
    for path in sorted(FIXTURES.glob("*/*.json.gz")):
        text = gzip.decompress(path.read_bytes()).decode()
        events = re.findall(r"\n  \{\n.*?\n  \}", text, re.DOTALL)
        kinds = ("ProfilerStep#", "gloo:", "aten::mm", "Backward", "[memory]", "train.py", "Module")
        chosen = [each for kind in kinds for each in [e for e in events if kind in e][:2]]
        head = text[: text.index('"traceEvents"')] + '"traceEvents": ['
        yield (head + ",".join(chosen) + "\n  ]}").encode()

    def event(category: str, name: str, start: int, **arguments: int) -> dict[str, object]:
        times = {"ts": start, "dur": 9}
        return {"ph": "X", "cat": category, "name": name, "tid": 1, **times, "args": arguments}

    on_device = [
        event("cpu_op", "aten::mm", 1),
        event("cuda_runtime", "cudaLaunchKernel", 2, correlation=1),
        event("kernel", "ncclKernel", 30, correlation=1, device=0),
        event("cuda_runtime", "cudaMemcpyAsync", 41, correlation=2),
        event("gpu_memcpy", "Memcpy", 41, correlation=2, device=0),
        event("cuda_runtime", "cudaStreamSynchronize", 60, correlation=3),
    ]
    yield json.dumps({"schemaVersion": 1, "traceEvents": on_device}).encode()
    yield json.dumps([event("Session", "model_run", 0), event("Node", "a_kernel_time", 1)]).encode()
    yield json.dumps([{"ph": ph, "name": "a", "ts": 1, "id": 1} for ph in "BEbeCM"]).encode()
    timeline = json.loads((FIXTURES / "tf-devices-timeline/step1.json").read_text())["traceEvents"]
    yield json.dumps({"traceEvents": timeline[:4] + timeline[4::8]}).encode()


def graphs() -> Iterator[bytes]:
    """A tiny graph for each op type that has a shape rule, since mutation cannot spell those."""
    rules = "".join(path.read_text() for path in ROOT.glob("analysis/inference/rules_*.cc"))
    words = {word for text in re.findall(r'"([^"\n]*)"', rules) for word in text.split()}

    def node(name: str, op: str, attributes: dict[str, str], inputs: str = "") -> str:
        lines = [f'input: "{each}"' for each in inputs]
        lines += [f'attr {{ key: "{key}" value {{ {v} }} }}' for key, v in attributes.items()]
        return f'node {{ name: "{name}" op: "{op}" {" ".join(lines)} }}\n'

    image = "shape { dim { size: 2 } dim { size: 4 } dim { size: 4 } dim { size: 2 } }"
    vector = "tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: 1 int_val: 2 }"
    scalar = "tensor { dtype: DT_INT32 tensor_shape { } int_val: 1 }"
    sources = node("x", "Placeholder", {"shape": image}) + node("v", "Const", {"value": vector})
    sources += node("s", "Const", {"value": scalar})
    window = "list { i: 1 i: 2 i: 2 i: 1 }"
    attributes = dict.fromkeys(("axis", "num", "num_split", "N", "block_size"), "i: 2")
    attributes |= {"strides": window, "ksize": window, "padding": 's: "VALID"'}
    for op in sorted(word for word in words if re.fullmatch(r"[A-Z]\w+", word)):
        uses = [node(f"o{at}", op, attributes, inputs) for at, inputs in enumerate(("xx", "xvvv"))]
        uses += [node(inputs, op, {}, inputs) for inputs in ("xs", "vs", "sss", "vxx")]
        yield (sources + "".join(uses)).encode()


def documented(pattern: str) -> list[bytes]:
    text = "".join(path.read_text() for path in sorted(ROOT.glob("docs/*.md")))
    return [found.encode() for found in re.findall(pattern, text, re.MULTILINE)]


def side_files() -> Iterator[bytes]:
    for log in files("recording-v1/*.oplens-lines"):
        log = re.sub(rb'"id": "\w+", "start_ns": \d+', b'"id": "ab", "start_ns": 0', log)
        yield re.sub(rb"^(\[\d+),\d+", rb"\1,1", log, flags=re.MULTILINE)


def seeds() -> dict[str, list[bytes]]:
    traces = list(kineto_traces())
    runs = files("tfprof-*/run_metadata*", "tf-devices/*.pb", "tf-aggregate/t*.pbtxt", "summary*")
    companions = files("tfprof-*/graph.pb", "*/tfprof_log", "*/*debug_info.pb", "model-*/*")
    packed = [gzip.compress(traces[0]), subprocess.check_output(["zstd", "-c"], input=runs[0])]
    packed += files("pack-v1/*.oplens-pack")
    tar = ["tar", "-c", "-C", str(FIXTURES), "summary-constant.pbtxt"]
    packed.append(subprocess.check_output(tar))
    return {
        "recognise": [*packed, *(each[:2000] for each in files("*/*.pb*", "*/events*", "*/*log"))],
        "json": traces,
        "events": files("*/events*"),
        "run-metadata": runs,
        "companions": companions + files("*/graph.pbtxt"),
        "profile-proto": files("*/profile.pb"),
        "xplane": files("*/*.xplane.pb"),
        "pack": [bytes([column, 0, 0, 1]) for column in range(100)],
        "shapes": [*graphs(), *files("model-*/*")],
        "side-file": list(side_files()),
        "light-log": files("faults/*/*.oplens-light"),
        "flight": files("hang-*/*rank_*"),
        "nsight": files("nsight-edges/*"),
        "snapshot": files("snapshots/*.pickle"),
        "filter": documented(r"`([^`\n]*[:=<>][^`\n]*)`"),
        "prompt": [
            re.sub(rb" examples/\S+", b"", line) for line in documented(r"^oplens (\w+ .*)$")
        ],
    }


def main() -> None:
    for target, inputs in seeds().items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
