importers_needs = [
  analysis,
  protos,
  dependency('libisal'),
  dependency('libzstd'),
]

importers = declare_dependency(
  link_with: static_library(
    'importers',
    'import/bytes/byte_source.cc',
    'import/bytes/decompress.cc',
    'import/bytes/input.cc',
    'import/bytes/wire_message.cc',
    'import/find_files.cc',
    'import/formats.cc',
    'import/load.cc',
    'import/source_files.cc',
    'import/tensorflow/companions.cc',
    'import/tensorflow/event_file.cc',
    'import/tensorflow/marks.cc',
    'import/tensorflow/readers.cc',
    'import/tensorflow/run_metadata.cc',
    'import/tensorflow/step.cc',
    'import/user_code.cc',
    implicit_include_directories: false,
    include_directories: root,
    dependencies: importers_needs,
  ),
  include_directories: root,
  dependencies: importers_needs,
)

commands_needs = [importers, ui, dependency('CLI11')]

commands = declare_dependency(
  link_with: static_library(
    'commands',
    'cli/command.cc',
    'cli/flag_parser.cc',
    'cli/help.cc',
    'cli/progress_line.cc',
    'cli/prompt_line.cc',
    'export/output.cc',
    'export/print_table.cc',
    'file_host.cc',
    implicit_include_directories: false,
    include_directories: root,
    dependencies: commands_needs,
  ),
  include_directories: root,
  dependencies: commands_needs,
)
