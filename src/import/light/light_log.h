// Reads the light log, in which `oplens record` notes every step of a job.
#pragma once

#include <memory>

#include "src/import/importer.h"

namespace oplens::light {

// Eight times what the recorder writes.
inline constexpr size_t kLargestLightLog = 32 << 20;

// Takes a log's lines one by one, so that one that is still growing can be followed.
class LogReader {
 public:
  // `name` is the file's, for messages.
  LogReader(std::string name, UserCode& user_code);
  ~LogReader();

  // False for a line that is damaged, which changes nothing. Throws NewerFormat.
  bool Take(std::string_view line);

  const JobLog& log() const { return log_; }

 private:
  class Parser;

  JobLog log_;
  std::unique_ptr<Parser> parser_;
};

bool IsLightLog(std::string_view head);

void ReadLightLog(Input& input, const LoadContext& load, const ShardSink& sink);

}  // namespace oplens::light
