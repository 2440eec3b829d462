"""Small inputs for each fuzz target to start from, out of the fixtures and the manual."""

import gzip
import json
import pickle
import re
import subprocess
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
    for last in ("aten::argmax", "Optimizer.step"):  # Loops with no markers.
        turn = ("aten::embedding", "aten::mm", "autograd::engine::evaluate_function", last)
        loop = [event("cpu_op", name, 10 * place) for place, name in enumerate(4 * turn)]
        yield json.dumps({"schemaVersion": 1, "traceEvents": loop}).encode()
    yield json.dumps([event("Session", "model_run", 0), event("Node", "a_kernel_time", 1)]).encode()
    yield json.dumps([{"ph": ph, "name": "a", "ts": 1, "id": 1} for ph in "BEbeCM"]).encode()
    timeline = json.loads((FIXTURES / "tf-devices-timeline/step1.json").read_text())["traceEvents"]
    yield json.dumps({"traceEvents": timeline[:4] + timeline[4::8]}).encode()


def graphs() -> Iterator[bytes]:
    """A tiny graph for each op type that has a shape rule, since mutation cannot spell those."""
    rules = "".join(
        path.read_text() for path in ROOT.glob("analysis/tensorflow/inference/rules_*.cc")
    )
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
    text = "".join(path.read_text() for path in sorted(ROOT.glob("docs/**/*.md")))
    return [found.encode() for found in re.findall(pattern, text, re.MULTILINE)]


def side_files() -> Iterator[bytes]:
    for log in files("recording-v1/*.oplens-lines"):
        log = re.sub(rb'"id": "\w+", "start_ns": \d+', b'"id": "ab", "start_ns": 0', log)
        yield re.sub(rb"^(\[\d+),\d+", rb"\1,1", log, flags=re.MULTILINE)


def small_traces() -> Iterator[bytes]:
    """Each has a single event, so that the parser is soon done with it."""
    for trace in kineto_traces():
        for event in re.findall(rb"\n  \{\n.*?\n  \}", trace, re.DOTALL)[:12]:
            yield b'{"schemaVersion": 1, "traceEvents": [' + event + b"\n  ]}"
    yield b'[{"ph":"B","name":"a","ts":1e3,"id2":{"local":"0x1"}},{"ph":"E","ts":2.5},'
    yield b'{"distributedInfo":{"rank":1},"deviceProperties":[{"id":0}],"traceEvents":[]}{"a":1}'


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    """A protobuf message, from the number and the value of each field."""
    return b"".join(
        varint(number << 3) + varint(value)
        if isinstance(value, int)
        else varint(number << 3 | 2) + varint(len(value)) + value
        for number, value in fields
    )


def small_planes() -> Iterator[bytes]:
    """One event with a few stats, on each sort of line. A real XPlane is too long to be quick."""
    # A stat holds an unsigned or a signed number, a text, or a reference to a name.
    values: list[tuple[int, int | bytes]] = [(3, 7), (4, 7), (5, b"a:b"), (7, 1)]
    for plane, line, event, stat_names in (
        (b"/host:CPU", b"main", b"train#step_num=1#", b"step_num hlo_op is_func program_id"),
        (b"/host:CPU", b"main", b"MemoryAllocation", b"allocator_name bytes_allocated addr shape"),
        (b"/device:GPU:0", b"Stream #1", b"gemm", b"correlation_id tf_op memcpy_details name"),
        (b"/device:TPU:0", b"XLA Ops", b"jit_f(7)", b"device_offset_ps device_duration_ps flops"),
        (b"/device:TPU:0", b"Steps", b"1", b"profile_start_time memory_size gpu_device_name"),
    ):
        names = list(enumerate(stat_names.split(), 1))
        for value in values:
            stats = [message((1, key), value) for key, _ in names]
            one = message((1, 1), (2, 1000), (3, 2000), *((4, stat) for stat in stats))
            fields = message(
                (2, plane),
                (3, message((1, 1), (2, line), (3, 5), (4, one), (4, one))),
                (4, message((1, 1), (2, message((1, 1), (2, event), (5, stats[0]))))),
                *((5, message((1, key), (2, message((1, key), (2, name))))) for key, name in names),
                *((6, stat) for stat in stats),
            )
            yield message((1, fields), (3, b"dropped"))


def small_pickles() -> Iterator[bytes]:
    frames = [{"filename": "a.py", "line": 1, "name": "f"}]
    block: dict[str, object] = {
        "size": 512,
        "state": "active_allocated",
        "history": [{"frames": frames}],
    }
    segment = {"device": 0, "address": 2**63, "total_size": 1024, "blocks": [block]}
    for actions in ("alloc oom segment_map", "free_completed oom segment_unmap segment_free"):
        common: dict[str, object] = {
            "addr": 2**63,
            "size": 9,
            "time_us": 1,
            "device_free": 0,
            "frames": frames,
        }
        trace = [common | {"action": action} for action in actions.split()]
        for protocol in (2, 4):
            yield pickle.dumps({"segments": [segment], "device_traces": [trace]}, protocol)
    for whole in files("hang-chain/rank_0"):
        dump = pickle.loads(whole)
        dump["entries"] = [dump["entries"][-1] | {"frames": frames}]
        yield pickle.dumps(dump, 2)
        yield json.dumps(dump).encode()


def names() -> Iterator[bytes]:
    yield b"raten::mm, seq = 0, op_id = 5, sizes = [[32, 64], [64, 16]], input_op_ids = [(0,-1)]"
    yield b"rThunk:#name=jit(f)/a,hlo_op=fusion.1#"
    yield b"rXlaModule:#hlo_module=jit_f,program_id=3#"
    yield b"kvoid at::native::kernel<4, at::Functor<float>, std::array<char*, 2ul> >(int, T2)"
    yield b"k_ZN2ck6kernelIfEEv"
    yield b"pdef f(x):  # A comment.\n    return f\"{x}\" + '''text"
    yield b"n-8.3859999e+2"
    formulas = (ROOT / "src/import/vocabularies/pytorch/formulas.cc").read_bytes()
    inputs = b'\n[[2,4,8,8],[4,4,3,3],[4],[]]\n["float","float","float","Scalar"]\n[[0]]\n'
    for op in re.findall(rb'[" ](?:aten::)?(\w+)(?=[" ])', formulas):
        yield b"oaten::" + op + inputs + b'["","","","[1, 1]","[1]","[1]","False","[0]","1"]'


def seeds() -> dict[str, list[bytes]]:
    traces = list(kineto_traces())
    tensorflow = files("tf*/*.pb*", "summary*", "*/tfprof_log", "model-*/*", "*/events*")
    planes = files("*/*.xplane.pb")
    logs = [*side_files(), *files("faults/*/*.oplens-light", "watch-v1/*.oplens-*")]
    logs += files("light-v2/*.oplens-light")
    packed = [gzip.compress(traces[0]), subprocess.check_output(["zstd", "-c"], input=traces[0])]
    packed.append(subprocess.check_output(["tar", "-c", "-C", FIXTURES, "summary-constant.pbtxt"]))
    others = files("pack-v1/*", "nsight-edges/*", "snapshots/*.pickle", "hang-*/*rank_*")
    every_kind = [*traces, *tensorflow, *planes, *logs, *packed, *others]
    return {
        "recognise": every_kind,
        "json": list(small_traces()),
        "xplane": list(small_planes()),
        "nsight": files("nsight-edges/*"),
        "pickle": list(small_pickles()),
        "logs": [
            *logs,
            b'Thread 0x0000000000000001 (most recent call first):\n  File "a.py", line 1 in f\n',
        ],
        "pack": [bytes([column, 0, 0, 1]) + b" " * (column % 2) for column in range(200)],
        "typed": documented(r"`([^`\n]*[:=<>][^`\n]*)`"),
        "names": list(names()),
        "deep": [*every_kind, *graphs()],
    }
