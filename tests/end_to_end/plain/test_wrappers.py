"""The recorder's reading of Inductor's wrappers, on forms that only a GPU would give."""

import textwrap
import types
import unittest
from unittest import mock

from made_up_logs import recorder

Inductor = recorder("compiled.inductor")
TracedGraph = recorder("compiled.stacks").TracedGraph
WrapperLog = recorder("trace.wrapper_log").WrapperLog
notes = recorder("log.compiler_notes")

MODEL = {3: "x = self.up(x)", 4: "y = x.sin()", 5: "x = y * x", 6: "x = self.down(x)"}
NAMES = {3: "x", 4: "y", 5: "x_1", 6: "x_2"}
WRAPPER = """\
    # AOT ID: ['0_forward']
    def call(args):
        with device_guard(0):
            buf0 = empty_strided_cuda((8, 8))
            # Topologically Sorted Source Nodes: [x], Original ATen: [aten.mm]
            extern_kernels.mm(args[0], out=buf0)
            buf1 = buf0; del buf0  # reuse
            # Topologically Sorted Source Nodes: [y, x_1], Original ATen: [aten.sin, aten.mul]
            stream0 = get_raw_stream(0)
            triton_poi_fused_mul_sin_0.run(buf1, 64, stream=stream0)
            # Topologically Sorted Source Nodes: [x_2], Original ATen: [aten.linear]
            buf2 = torch.ops.mine.linear.default(buf1)
            del buf1
        return (buf2, )
"""
MARKS = {4: 3, 7: 5, 11: 6}  # The line of the model, by that of the wrapper.
TUNING = 'r"""\nCompile-time auto-tuning block: \ntriton_poi_fused_mul_sin_0.run(buf1)\n"""\n'


def trace(line, text, function="forward"):
    return f'  File "/job/model.py", line {line}, in {function}\n    {text}\n'


def graph_of(traces):
    nodes = [types.SimpleNamespace(name=name, stack_trace=each) for name, each in traces.items()]
    module = types.SimpleNamespace(graph=types.SimpleNamespace(nodes=nodes))
    return TracedGraph(types.SimpleNamespace(modules=lambda: [module]))


class Wrappers(unittest.TestCase):
    def load(self, today=MODEL, names=NAMES, marks=MARKS, head="", function="forward"):
        """Gives the name, the line and the fused lines of each call. The cache has MODEL."""
        text = head + textwrap.dedent(WRAPPER)
        self.module = types.ModuleType("wrapper")
        self.module.__file__ = "wrapper.py"
        exec(compile(text, "wrapper.py", "exec"), vars(self.module))
        traces = {names.get(line, line): trace(line, today[line], function) for line in today}
        self.inductor = Inductor.Inductor()
        self.inductor.graphs["0/0"] = graph_of(traces)
        cached = [(place, trace(line, MODEL[line])) for place, line in marks.items()]
        with (
            mock.patch.object(Inductor, "compile_id", lambda: "0/0"),
            mock.patch("builtins.open", mock.mock_open(read_data=text)),
        ):
            self.inductor.on_load(self.module, (), {"linemap": cached})
        ((_, self.wrapper),) = self.inductor.alive()
        return [
            (call.name, call.frames[-1].line if call.frames else None, call.fused)
            for call in self.wrapper.calls
        ]

    def lines(self, **changes):
        return [line for _, line, _ in self.load(**changes)]

    def test_a_triton_kernel_has_its_mark_and_fuses_what_its_comment_names(self):
        expected = [
            ("aten::mm", 3, ""),
            ("triton_poi_fused_mul_sin_0", 5, "model.py:4-5"),
            ("mine::linear", 6, ""),
        ]
        self.assertEqual(self.load(), expected)
        self.assertEqual(self.load(head=TUNING), expected)
        self.assertEqual(self.load(marks={}), expected)

    def test_comments_are_not_believed_once_a_name_is_gone(self):
        renamed = NAMES | {4: "sin"}
        self.assertEqual(self.load(names=renamed)[1][1:], (5, "model.py:5, and maybe more"))
        self.assertEqual(self.lines(names=renamed, marks={}), [None] * 3)
        self.assertTrue(self.wrapper.cache_lacks_lines)

    def test_a_stale_line_is_renewed_only_where_that_is_sure(self):
        moved = {line + 10: text for line, text in MODEL.items()}
        self.assertEqual(self.lines(today=moved), [13, 15, 16])
        self.assertEqual(self.lines(today=MODEL | {5: "x = x * y"}), [3, None, 6])
        self.assertEqual(self.lines(today=MODEL | {3: MODEL[6], 6: MODEL[3]}), [None] * 3)
        self.assertEqual(self.lines(function="another", names={}), [None] * 3)

    def test_timing_changes_no_result_and_is_undone(self):
        self.load()
        calls = mock.MagicMock()
        for name in self.module.call.__code__.co_names:
            setattr(self.module, name, getattr(calls, name))
        plain, result = self.module.call.__code__, self.module.call([1])
        plain_calls = list(calls.mock_calls)
        calls.reset_mock()

        log = WrapperLog()
        log.add(self.module.call, self.wrapper)
        self.assertEqual((self.module.call([1]), calls.mock_calls), (result, plain_calls))
        calls.triton_poi_fused_mul_sin_0.run.side_effect = KeyError
        calls.device_guard.return_value.__exit__.return_value = False
        for _ in range(2):
            self.assertRaises(KeyError, self.module.call, [1])
        log.stop()
        self.assertIs(self.module.call.__code__, plain)
        lines = [span.name.partition("(")[2] for span in log.spans()]
        self.assertEqual(lines, [f"{line}): forward" for line in (3, 5, 6, 3, 3)])


class Branches(unittest.TestCase):
    def test_each_branch_reads_the_clock_before_its_call(self):
        text = """\
            def call(args):
                extern_kernels.bmm(a, b, out=buf0)
                if predicate.item():
                    buf1 = true_graph_0(true_graph_0_args)
                else:
                    buf1 = false_graph_0(false_graph_0_args)
                return (buf1, )
        """
        module, frames_in = recorder("compiled.wrapper"), recorder("compiled.stacks").frames_in
        marks = [module.Mark(line, frames_in(trace(10 * line, "x")), None) for line in (2, 3)]
        wrapper = module.Wrapper(1, textwrap.dedent(text).splitlines(), marks, None)
        stretches = wrapper.stretches.items()
        lines = {line: each.call and each.call.frames[-1].line for line, each in stretches}
        self.assertEqual(lines, {2: 20, 4: 30, 6: 30, 7: None})


class Guards(unittest.TestCase):
    def test_a_guard_gives_its_subject_and_never_its_value(self):
        for text, subject in {
            "L['self']._modules['a'].key == 'secret'  # x # m.py:3 in f": ("self.a.key", False),
            "___check_obj_id(G['hook'], 140)": ("hook", False),
            "len(items) == 3": ("len(items)", False),
            "tensor 'L['x']' size mismatch at index 0. expected 4, actual 5": ("x", True),
            "2 <= x.size()[0]  # a comment": ("x", True),
            "tensor 'x' dtype mismatch. expected Float, actual Half": ("the dtype of x", False),
            "GLOBAL_STATE changed: grad_mode ": ("grad_mode", False),
        }.items():
            self.assertEqual(notes.subject_of(text), subject)
