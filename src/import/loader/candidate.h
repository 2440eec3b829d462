// A file that may be read, and what is known of it beforehand.
#pragma once

#include <exception>

#include "src/import/files/find_files.h"
#include "src/import/formats/pack/pack.h"
#include "src/import/importer/importer.h"

namespace oplens {

// Which file a shard is from, and which of that file's it is.
using ShardKey = std::pair<size_t, size_t>;

struct Candidate : FoundFile {
  Opener opener = {};
  std::unique_ptr<Input> pipe = {};  // Stays open, since it cannot be opened again.
  size_t turn = 0;                   // Reading in this order goes through each archive once.
  // Of a file in an archive, when the archive was written, and the file's mode there.
  std::optional<int64_t> archive_modified_ns = {};
  mode_t archived_mode = 0;

  const Format* format = nullptr;
  uint32_t head_checksum = 0;
  uint32_t start_checksum = 0;  // Of the part that tells a compressed copy.
  std::optional<pack::PackLabel> pack = {};
  std::optional<int64_t> rank = {};  // From its name, or its place among the files beside it.

  bool is_taken = false;  // By the reader of a watched job.
  Format::Deferred deferred = {};
  std::exception_ptr failure = {};  // An InputError.

  bool is_trace() const { return format != nullptr && format->read_trace != nullptr; }
  pack::Provenance AsOrigin() const;

  std::unique_ptr<Input> Open(Progress& progress, const Work& work);
  // Sets `format` and the checksums. It may read on through `input`, unless that is a pipe.
  void Identify(Input& input, const Work& work);
  // Gives the file's shards, once the companions have been read.
  void ReadShards(const LoadContext& load, Progress& progress, const ShardSink& sink);

  // Does nothing after a failure, and keeps any new one.
  void Attempt(const std::function<void()>& stage);
};

}  // namespace oplens
