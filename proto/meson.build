protobuf = dependency('protobuf')
compile_proto = [
  find_program('protoc'), '--proto_path=@SOURCE_ROOT@', '--cpp_out=@BUILD_ROOT@', '@INPUT@',
]

proto_sources = []
proto_headers = []
foreach name : ['pprof', 'tensorflow_graph', 'tensorflow_run', 'tensorflow_types', 'tfprof', 'xplane']
  generated = custom_target(
    input: name + '.proto',
    output: [name + '.pb.cc', name + '.pb.h'],
    command: compile_proto,
  )
  proto_sources += generated
  proto_headers += generated[1]
endforeach

protos = declare_dependency(
  link_with: static_library(
    'protos',
    proto_sources,
    cpp_args: ['-w', '-O1'],  # Generated code is long, and none of it is hot.
    override_options: ['unity=off'],  # Every generated file defines the same static names.
    include_directories: root,
    dependencies: protobuf,
  ),
  sources: proto_headers,
  dependencies: protobuf,
)
