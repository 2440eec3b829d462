// Reads the light log, in which `oplens record` notes every step of a job.
#pragma once

#include <memory>

#include "src/import/importer.h"

namespace oplens::light {

// Takes a log's lines one by one, so that one that is still growing can be followed.
class LogReader {
 public:
  // `name` is the file's, for messages.
  LogReader(std::string name, SymbolTable& symbols);
  ~LogReader();

  // False for a line that is damaged, which changes nothing. Throws NewerFormat.
  bool Take(std::string_view line);

  JobLog& log() { return log_; }

 private:
  class Parser;

  JobLog log_;
  std::unique_ptr<Parser> parser_;
};

bool IsLightLog(std::string_view head);

Format::Deferred NoteLightLog(Input& input, LoadContext& load, const Format& format);

}  // namespace oplens::light
