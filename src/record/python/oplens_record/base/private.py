"""Every name that the recorder uses and a framework does not promise to keep.

Any release may drop one. `get` then raises Missing, which ends only the feature that asked, and
`find` gives None for a feature that can do without.
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple


class Missing(Exception):
    def __init__(self, name: Name) -> None:
        super().__init__(f"this version has no {name.module}.{name.path}")


class Name(NamedTuple):
    """An attribute of a module. Looking it up never imports anything."""

    module: str
    path: str

    def find(self) -> Any:
        found: Any = sys.modules.get(self.module)
        for attribute in self.path.split("."):
            found = getattr(found, attribute, None)
        return found

    def get(self) -> Any:
        if (found := self.find()) is None:
            raise Missing(self)
        return found

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.get()(*arguments, **keywords)

    def place(self) -> tuple[Any, str]:
        """What holds it, and under which attribute."""
        self.get()
        holder, _, attribute = self.path.rpartition(".")
        return Name(self.module, holder).get() if holder else sys.modules[self.module], attribute


def first_of(*names: Name) -> Name:
    """For something that has moved. The newest name comes first."""
    return next((name for name in names if name.find() is not None), names[0])


# PyTorch's modules and autograd.
MODULE_CALL = Name("torch", "nn.Module._call_impl")
RUN_BACKWARD = (Name("torch", "autograd._engine_run_backward"), Name("torch", "autograd.backward"))
BACKWARD_TASK = Name("torch", "_C._current_graph_task_id")  # -1 outside a backward pass.
AUTOGRAD_NODES = Name("torch", "_C._autograd._get_sequence_nr")  # Made so far, on this thread.
MODULE_CHILDREN = "_modules"  # Each module has it as an attribute, like the next two.
MODULE_MEMBERS = (MODULE_CHILDREN, "_parameters", "_buffers")

# PyTorch's loaders. Those of torchdata use the same names.
WORKER_BEGINS = Name("torch.utils.data._utils.signal_handling", "_set_worker_signal_handlers")
WORKERS_HAVE_STARTED = Name("torch.utils.data._utils.signal_handling", "_set_worker_pids")
FETCH_BATCH = tuple(
    Name("torch.utils.data._utils.fetch", f"_{kind}DatasetFetcher.fetch")
    for kind in ("Map", "Iterable")
)
WORKER_LOOP = "_worker_loop"  # A function.
# Two methods of a loader's iterator, and then three of its attributes.
LOADER_AWAITS_BATCH, LOADER_STOPS_WORKERS = "_get_data", "_shutdown_workers"
LOADER_DATASET, LOADER_BATCH_COUNT = "_dataset", "_num_yielded"
LOADER_KEEPS_WORKERS = "_persistent_workers"

# PyTorch's compiler.
IS_COMPILING = (Name("torch", "compiler.is_compiling"), Name("torch", "_utils.is_compiling"))
DISABLE_COMPILER = Name("torch._dynamo", "disable")
SKIP_CODE = Name("torch._dynamo", "eval_frame.skip_code")
COMPILED_CODE = Name("torch._dynamo.utils", "orig_code_map")
COMPILE_BEGINS = Name("torch._dynamo.callback", "CompilationCallbackHandler.run_start_callbacks")
COMPILE_ENDS = Name("torch._dynamo.callback", "CompilationCallbackHandler.run_end_callbacks")
COMPILE_ID = Name("torch._guards", "CompileContext.current_compile_id")
TRACED_STACK = Name("torch._guards", "TracingContext.extract_stack")  # Of the user's code.
ADD_GUARD = Name("torch._guards", "GuardsSet.add")
HAND_OVER_GRAPH = Name("torch._dynamo.output_graph", "OutputGraph.call_user_compiler")
LOG_GRAPH_BREAK = (
    Name("torch._dynamo.symbolic_convert", "InstructionTranslatorBase.log_graph_break"),
    Name("torch._dynamo.symbolic_convert", "log_graph_break"),
)
FAILED_GUARDS = Name("torch._dynamo.convert_frame", "get_and_maybe_log_recompilation_reasons")
EXCEEDS_LIMIT = Name("torch._dynamo.convert_frame", "exceeds_recompile_limit")
ENTER_NODE = Name("torch._inductor.scheduler", "Scheduler.enter_context")
MARK_WRAPPER = Name("torch._inductor.codegen.wrapper", "PythonWrapperCodegen.enter_context")
DEFINE_SUBGRAPH = Name(MARK_WRAPPER.module, "PythonWrapperCodegen.define_subgraph_launcher_fn")
LOAD_WRAPPER = Name("torch._inductor.codecache", "PyCodeCache.load_by_key_path")
REPLAY_GRAPH = Name("torch._inductor.cudagraph_trees", "CUDAGraphNode.run_graph")
# Dynamo goes straight to `forward` only while MODULE_CALL is the function that these remember.
REMEMBERED_MODULE_CALLS = (
    Name("torch._dynamo.utils", "unpatched_nn_module_call_impl"),
    Name("torch._dynamo.variables.nn_module", "unpatched_nn_module_call_impl"),
)

# PyTorch's profiler.
PREPARE_TRACE = Name("torch.autograd.profiler", "profile._prepare_trace")
START_TRACE = Name("torch.autograd.profiler", "profile._start_trace")
NOTE_PROFILER_OFF = Name("torch.autograd.profiler", "_run_on_profiler_stop")
IS_PROFILING = Name("torch", "autograd._profiler_enabled")
DISABLE_PROFILER = Name("torch", "autograd._disable_profiler")
ENABLE_OP_HOOKS = Name("torch", "_C._autograd._enable_record_function")
PROFILER_OPTIONS = Name("torch", "_C._profiler._ExperimentalConfig")
ADD_METADATA = Name("torch", "autograd._add_metadata_json")
DISTRIBUTED_INFO = Name("torch", "profiler.profile._get_distributed_info")

# PyTorch's devices and collectives.
HAS_STARTED = {name: Name(f"torch.{name}", "_initialized") for name in ("cuda", "xpu", "mtia")}
HAS_CUDA_CONTEXT = Name("torch", "_C._cuda_hasPrimaryContext")
WHEN_CUDA_STARTS = Name("torch", "cuda._lazy_call")
RECORD_MEMORY_HISTORY = Name("torch", "cuda.memory._record_memory_history")
MEMORY_SNAPSHOT = Name("torch", "cuda.memory._snapshot")
OBSERVE_OUT_OF_MEMORY = Name("torch", "_C._cuda_attach_out_of_memory_observer")
FLIGHT_DUMPS = tuple(
    Name("torch._C._distributed_c10d", name)
    for name in ("_dump_nccl_trace", "_dump_xccl_trace", "_dump_fr_trace")
)

# JAX.
JAX_BACKENDS = Name("jax._src.xla_bridge", "_backends")  # Those that have started.
JAX_CLUSTER = Name("jax._src.distributed", "global_state")
MAKE_JITTED = (Name("jax._src.lib", "_jax.pjit"), Name("jax._src.lib", "xla_extension.pjit"))
JIT_HOOK = Name("jax._src.api", "_post_hook_state")
OLD_JIT_STATE = Name("jax._src.lib", "jax_jit.global_state")  # It has the hook as `post_hook`.
JAX_START_TRACE = Name("jax._src.profiler", "start_trace")
JAX_OWN_PROFILER = Name("jax._src.profiler", "PGLEProfiler.__init__")
JITTED_FUNCTION = "_fun"  # An attribute of what jax.jit returns.

# TensorFlow and Keras.
TF_CONTEXT = Name("tensorflow.python.eager.context", "context_safe")
TF_CONTEXT_HAS_STARTED = "_initialized"  # An attribute of that context.
TF_START_TRACE = Name("tensorflow.python.profiler.profiler_v2", "start")
TF_ROOT_EVENT = {"_r": 1}  # Arguments that make a marker a step.
TF_SESSION_RUN = Name("tensorflow.python.client.session", "BaseSession.run")
TF_OP_LOG = Name("tensorflow.python.profiler.tfprof_logger", "merge_default_with_oplog")
TF_DEBUG_INFO = Name("tensorflow.core.framework.graph_debug_info_pb2", "GraphDebugInfo")
KERAS_NEW_LAYER = Name("keras.src.layers.layer", "Layer.__init__")
KERAS_FIT_BEGINS = Name("keras.src.callbacks.callback_list", "CallbackList.on_train_begin")
KERAS_BATCH_ENDS = Name("keras.src.callbacks.callback_list", "CallbackList.on_train_batch_end")
