"""Traces the calls of a TensorFlow Session, each of which is a step."""

from __future__ import annotations

import contextlib
import io
import sys
from collections.abc import Callable
from typing import Any

from ..base import private
from ..base.folder import Folder
from ..base.launcher import feature
from ..base.user_code import user_files_named_in
from .capture import Capture


class SessionCapture(Capture):
    def __init__(self) -> None:
        self.step = 0
        self.runs: list[tuple[int, bytes]] = []
        self.graphs: list[Any] = []

    def start(self) -> None:
        """Each call is traced by itself."""

    def begin_step(self, number: int) -> None:
        self.step = number

    def stop(self, awaits_device: bool) -> None:
        """Nothing runs between the calls."""

    def trace(self, graph: Any, run: Callable[[Any, Any], Any], options: Any, metadata: Any) -> Any:
        """Calls `run` with the program's options, which are left as they were, and full tracing."""
        v1 = sys.modules["tensorflow"].compat.v1
        traced = v1.RunOptions()
        if options is not None:
            traced.CopyFrom(options)
        traced.trace_level = v1.RunOptions.FULL_TRACE
        metadata = v1.RunMetadata() if metadata is None else metadata

        result = run(traced, metadata)
        self.runs.append((self.step, metadata.SerializeToString()))
        if graph not in self.graphs:
            self.graphs.append(graph)
        return result

    def save(self, folder: Folder) -> bool:
        runs, self.runs = self.runs, []
        graphs, self.graphs = self.graphs, []
        for step, metadata in runs:
            folder.write(f"step_{step}.pb", metadata)

        for graph in graphs:
            folder.write("graph.pb", graph.as_graph_def(add_shapes=True).SerializeToString())
            with feature("find the lines that built the graph"):
                self.save_op_log(graph, folder)
        return bool(runs)

    def save_op_log(self, graph: Any, folder: Folder) -> None:
        __import__(private.TF_OP_LOG.module)
        # Given a RunMetadata, this would fix the shapes of the program's own tensors.
        with contextlib.redirect_stderr(io.StringIO()):
            log = private.TF_OP_LOG(graph).SerializeToString()
        folder.write("tfprof_log", log)
        folder.copy_sources(user_files_named_in(log))
