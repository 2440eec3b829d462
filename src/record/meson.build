embedded_python = custom_target(
  input: 'embed.py',
  output: 'embedded.cc',
  depfile: 'embedded.d',
  command: [find_program('python3'), '@INPUT@', meson.current_source_dir() / 'python', '@OUTPUT@', '@DEPFILE@'],
)

# A library of its own, so that an edit of the Python recompiles nothing else.
recorder = declare_dependency(
  link_with: static_library('recorder', embedded_python, include_directories: root),
)
