# Each suite links only its own layer and those below it.

test_main = declare_dependency(
  sources: 'support/main.cc',
  dependencies: [dependency('gtest'), meson.get_compiler('cpp').find_library('rapidcheck')],
)

analysis_support = declare_dependency(
  link_with: static_library(
    'analysis_support', 'support/allocations.cc', 'support/profiles.cc', 'support/rows.cc',
    dependencies: analysis,
  ),
  dependencies: analysis,
)

ui_support = declare_dependency(
  link_with: static_library('ui_support', 'support/test_app.cc', dependencies: ui),
  dependencies: [analysis_support, ui],
)

xspace_sources = custom_target(
  input: 'xspace.proto',
  output: ['xspace.pb.cc', 'xspace.pb.h'],
  command: compile_proto,
)
xspace = declare_dependency(
  link_with: static_library(
    'xspace', xspace_sources,
    cpp_args: '-w',
    include_directories: root,
    dependencies: protobuf,
  ),
  sources: xspace_sources[1],
  include_directories: root,
  dependencies: protobuf,
)

program_support = declare_dependency(
  link_with: static_library(
    'program_support',
    'fuzz/deep.cc', 'fuzz/targets.cc',
    'support/files.cc', 'support/kineto_text.cc', 'support/space_writer.cc',
    dependencies: [ui_support, commands, xspace],
  ),
  dependencies: [ui_support, commands, xspace],
)

fuzzer_sources = ['fuzz/main.cc', 'fuzz/mutator.cc']
if get_option('fuzz')
  executable('fuzzer', fuzzer_sources, link_args: '-fsanitize=fuzzer', dependencies: program_support)
else
  static_library('fuzzer', fuzzer_sources, dependencies: program_support)  # For the linters.
endif

suites = {
  'analysis': {
    'needs': [analysis_support],
    'sources': [
      'analysis/alignment_test.cc',
      'analysis/containers_test.cc',
      'analysis/cores_test.cc',
      'analysis/filter_test.cc',
      'analysis/flame_test.cc',
      'analysis/inference_test.cc',
      'analysis/listing_test.cc',
      'analysis/memory_chart_test.cc',
      'analysis/nesting_test.cc',
      'analysis/periods_test.cc',
      'analysis/short_names_test.cc',
      'analysis/source_test.cc',
      'analysis/text_test.cc',
      'analysis/timeline_test.cc',
      'analysis/tree_test.cc',
    ],
  },
  'ui': {
    'needs': [ui_support],
    'sources': [
      'ui/app_test.cc',
      'ui/flame_view_test.cc',
      'ui/memory_view_test.cc',
      'ui/profile_view_test.cc',
      'ui/source_view_test.cc',
      'ui/step_views_test.cc',
      'ui/timeline_view_test.cc',
      'ui/tree_view_test.cc',
    ],
  },
  'program': {
    'needs': [program_support],
    'sources': [
      'program/accelerators_test.cc',
      'program/advice_test.cc',
      'program/archives_test.cc',
      'program/chrome_test.cc',
      'program/collectives_test.cc',
      'program/command_line_test.cc',
      'program/compiled_test.cc',
      'program/critical_path_test.cc',
      'program/damaged_json_test.cc',
      'program/exact_lines_test.cc',
      'program/export_test.cc',
      'program/first_screen_test.cc',
      'program/fuzz_findings_test.cc',
      'program/graph_replays_test.cc',
      'program/interpreter_test.cc',
      'program/kernel_advice_test.cc',
      'program/patterns_test.cc',
      'program/load_test.cc',
      'program/loops_test.cc',
      'program/memory_test.cc',
      'program/model_test.cc',
      'program/nsight_test.cc',
      'program/out_of_memory_test.cc',
      'program/pack_test.cc',
      'program/pytorch_test.cc',
      'program/random_keys_test.cc',
      'program/replay_test.cc',
      'program/roofline_test.cc',
      'program/roofline_view_test.cc',
      'program/savings_test.cc',
      'program/snapshot_test.cc',
      'program/step_kinds_test.cc',
      'program/steps_test.cc',
      'program/tensorflow_test.cc',
      'program/terminal_test.cc',
      'program/tfprof_test.cc',
      'program/watch_view_test.cc',
      'program/windows_test.cc',
      'program/xplane_test.cc',
    ],
  },
}

foreach name, suite : suites
  test(
    name,
    executable(
      name + '_test',
      suite['sources'],
      dependencies: [test_main, suite['needs']],
      override_options: ['optimization=0'],  # They compile twice as fast.
    ),
    depends: program,
    timeout: 300,
  )
endforeach

foreach name : ['key_to_frame', 'pan_and_zoom']
  executable(
    name, 'bench' / name + '.cc',
    dependencies: [ui_support, importers, dependency('benchmark')],
  )
endforeach
executable('refresh_top', 'bench/refresh_top.cc', dependencies: commands)
executable('xspace_tool', 'bench/xspace_tool.cc', dependencies: xspace)
