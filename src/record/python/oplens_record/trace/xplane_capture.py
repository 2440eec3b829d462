"""Drives the profilers of JAX and TensorFlow 2, which both write an XPlane."""

from __future__ import annotations

import gc
import glob
import inspect
import os
import shutil
import sys
import tempfile
from typing import Any

from ..base import private
from ..base.accelerators import has_jax_started
from ..base.folder import Folder
from ..base.guard import Guard
from ..base.launcher import feature
from ..base.user_code import is_installed, is_user_file, name_on_path, user_files_named_in
from .capture import CannotRecord, MarkingCapture


class XPlaneCapture(MarkingCapture):
    """The frameworks choose the file's name, so they write to a folder of their own."""

    def __init__(self) -> None:
        self.logs = ""
        self.profile = b""

    def start_profiler(self) -> None:
        raise NotImplementedError

    def stop_profiler(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        def refuse(error: Exception) -> None:
            self.remove_logs()
            raise CannotRecord(f"the profiler did not start: {error}") from error

        self.logs = tempfile.mkdtemp(prefix="oplens-")
        with Guard(report=refuse):
            self.start_profiler()

    def remove_logs(self) -> None:
        logs, self.logs = self.logs, ""
        shutil.rmtree(logs, ignore_errors=True)

    def stop(self, awaits_device: bool) -> None:
        self.end_step()
        if not self.logs:
            return
        try:
            self.stop_profiler()
            pattern = os.path.join(glob.escape(self.logs), "plugins/profile/*/*.xplane.pb")
            for path in glob.glob(pattern):
                with open(path, "rb") as file:
                    self.profile = file.read()
        finally:
            self.remove_logs()

    def save(self, folder: Folder) -> bool:
        profile, self.profile = self.profile, b""
        if not profile:
            raise CannotRecord("the profiler wrote no XPlane. Is the temporary folder full?")
        folder.write("profile.xplane.pb", profile)
        folder.copy_sources(user_files_named_in(profile))
        return True


class JaxCapture(XPlaneCapture):
    delicate_paths = ("/jax/_src/xla_bridge", "/jax/_src/profiler")

    def is_in_use(self) -> bool:
        # Starting the profiler any earlier would fix the backend before the program configures it.
        return has_jax_started()

    def start_profiler(self) -> None:
        jax = sys.modules["jax"]
        if getattr(jax.config, "jax_enable_pgle", False):
            raise CannotRecord("JAX's profile-guided latency estimation needs the only profiler")
        options = {}
        if not self.traces_python and hasattr(jax.profiler, "ProfileOptions"):
            options["profiler_options"] = jax.profiler.ProfileOptions()
            options["profiler_options"].python_tracer_level = 0
        inspect.unwrap(jax.profiler.start_trace)(self.logs, **options)

    def stop_profiler(self) -> None:
        sys.modules["jax"].profiler.stop_trace()

    def step_marker(self, number: int) -> Any:
        return sys.modules["jax"].profiler.StepTraceAnnotation("step", step_num=number)


class TensorFlowCapture(XPlaneCapture):
    delicate_paths = ("/tensorflow/python/eager/context", "/tensorflow/python/profiler/")

    def is_in_use(self) -> bool:
        context = private.TF_CONTEXT()
        return context is not None and bool(getattr(context, private.TF_CONTEXT_HAS_STARTED, True))

    def start_profiler(self) -> None:
        profiler = sys.modules["tensorflow"].profiler.experimental
        # Eager ops have no source but the Python frames.
        options = profiler.ProfilerOptions(python_tracer_level=int(self.traces_python))
        inspect.unwrap(profiler.start)(self.logs, options)

    def stop_profiler(self) -> None:
        sys.modules["tensorflow"].profiler.experimental.stop()

    def step_marker(self, number: int) -> Any:
        profiler = sys.modules["tensorflow"].profiler.experimental
        return profiler.Trace("step", step_num=number, **private.TF_ROOT_EVENT)

    def save(self, folder: Folder) -> bool:
        super().save(folder)
        with feature("find the lines of a tf.function's ops"):
            info, paths = self.debug_info()
            if paths:
                folder.write("debug_info.pb", info.SerializeToString())
                folder.copy_sources(paths)
        return True

    def debug_info(self) -> tuple[Any, list[str]]:
        """Where each op of each live tf.function was built. The XPlane itself does not say."""
        __import__(private.TF_DEBUG_INFO.module)
        info = private.TF_DEBUG_INFO()
        concrete = sys.modules["tensorflow"].types.experimental.ConcreteFunction
        files: dict[str, int] = {}
        for function in [each for each in gc.get_objects() if concrete in type(each).__mro__]:
            for op in function.graph.get_operations():
                frames = [frame for frame in op.traceback or () if is_user_file(frame.filename)]
                for frame in frames:
                    info.traces[f"{op.name}@{os.fsdecode(function.name)}"].file_line_cols.add(
                        file_index=files.setdefault(frame.filename, len(files)),
                        line=frame.lineno,
                        func=frame.name,
                    )
        # Python frames name a script without its folder, and it must not count as two files.
        info.files.extend(path if is_installed(path) else name_on_path(path) for path in files)
        return info, list(files)
