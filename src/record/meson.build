# Each part comes after those that it imports.
recorder_parts = []
foreach part : [
  '__init__', 'launcher', 'threads', 'compiler', 'patching', 'user_code', 'folder', 'accelerators',
  'memory_history', 'activities', 'sampler', 'light_log', 'pauses', 'job', 'call_log', 'line_log', 'interrupts',
  'recording', 'main_thread', 'window', 'torch_trace', 'torch_capture', 'xplane_capture',
  'session_capture', 'optimizers', 'loop_calls', 'named_steps', 'traced_steps', 'stalls',
  'snaps', 'watch', 'step_keeper', 'automatic', 'entry',
]
  recorder_parts += files('python' / 'oplens_record' / part + '.py')
endforeach

embedded_python = custom_target(
  input: ['embed.py', 'python/sitecustomize.py', recorder_parts],
  output: 'embedded.cc',
  command: [find_program('python3'), '@INPUT0@', '@OUTPUT@', files('python/sitecustomize.py'), recorder_parts],
)

# A library of its own, so that an edit of the Python recompiles nothing else.
recorder = declare_dependency(
  link_with: static_library('recorder', embedded_python, include_directories: root),
)
