# Each part comes after those that it imports.
recorder_parts = []
foreach part : [
  '__init__', 'launcher', 'compiler', 'user_code', 'folder', 'line_log', 'interrupts', 'recording', 'window',
  'patching', 'torch_capture', 'optimizers', 'xplane_capture', 'session_capture', 'automatic', 'entry',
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
