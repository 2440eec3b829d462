// What a format implements, and what it is given to work with.
#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "analysis/model/builder.h"
#include "src/import/bytes/input.h"
#include "src/import/faults.h"
#include "src/import/tensorflow/companions.h"
#include "src/import/user_code.h"

namespace oplens {

// A file of oplens's own, from a later release. It fails the whole load, even in a folder.
class NewerFormat : public InputError {
 public:
  using InputError::InputError;
};

// The state of one load, shared by all its files.
struct Import {
  Import(const LoadOptions& options, Work allowed)
      : user_code(builder, options),
        companions(builder, user_code),
        work(std::move(allowed)),
        op_span(options.op_span) {}

  ProfileBuilder builder;
  UserCode user_code;
  tensorflow::Companions companions;
  Work work;
  OpSpan op_span;
  std::vector<std::string> source_folders;       // Where the user's code may be.
  std::map<std::string, std::string> line_logs;  // The paths of those among the PATHs, by id.
  // For the file being read, if it states no rank and its place among its neighbours gives one.
  std::optional<int64_t> rank_by_place;
  // How much of a file a thread takes at a time. It stays in that core's cache.
  size_t piece_size = size_t{384} << 10;
};

// Companions apply to every step, so all of them are read before any timings. A reader that throws
// must have added no executions.
struct Format {
  std::string_view name;
  bool (*recognises)(std::string_view head);

  // A format has one of these two. A companion that also holds timings returns the work of adding
  // them, to be done in its turn.
  using Deferred = std::function<void()>;
  Deferred (*read_companion)(Input&, Import&, const Format&) = nullptr;
  void (*read_timings)(Input&, Import&, const Format&) = nullptr;
};

// The format of a file that starts with `head`. Throws NotATrace, saying what the file is instead.
const Format& Recognise(const std::string& name, std::string_view head);

}  // namespace oplens
