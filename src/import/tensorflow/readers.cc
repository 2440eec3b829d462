#include "src/import/tensorflow/readers.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <climits>

#include "analysis/text/strings.h"
#include "proto/tensorflow_run.pb.h"
#include "src/import/tensorflow/marks.h"
#include "src/import/tensorflow/profile_proto.h"
#include "src/import/tensorflow/run_metadata.h"

namespace oplens::tensorflow {
namespace {

// Keeps the first error, and keeps the parser from writing to standard error.
class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (text_.empty()) text_ = fmt::format(" (line {}: {})", line + 1, message);
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void Parse(Input& input, const Format& format, google::protobuf::Message& message) {
  const bool is_text = !FirstTextField(input.head()).empty();
  const std::string bytes = input.ReadUpTo(INT_MAX);
  if (bytes.size() == INT_MAX) {
    throw InputError(
        "{}: over 2 GB, which is more than a protobuf message can hold. Save each step "
        "in a file of its own",
        input.name());
  }

  FirstError error;
  google::protobuf::TextFormat::Parser text_parser;
  text_parser.AllowUnknownField(true);
  constexpr int kDeepestNesting = 100;
  text_parser.SetRecursionLimit(kDeepestNesting);
  text_parser.RecordErrorsTo(&error);
  const bool parsed =
      is_text ? text_parser.ParseFromString(std::string(WithoutByteOrderMark(bytes)), &message)
              : message.ParseFromString(bytes);
  if (!parsed || input.ending() != Ending::kClean) {
    throw InputError(
        "{}: this {} file is truncated or damaged{}. Was the job still writing it? "
        "Copy or save it again",
        input.name(), format.name, error.text());
  }
}

void AddRun(const proto::RunMetadata& run, const Input& input, Import& import,
            const Format& format) {
  FaultLog faults;
  AddRunMetadata(run, import.builder.AddFile(input.name(), format.name, kRecorder), {}, import,
                 faults);
  faults.Report(input.name(), import.builder);
}

// `part` picks what describes the nodes out of the message.
template <typename Message>
Format::Deferred ReadCompanion(Input& input, Import& import, const Format& format,
                               const auto& part) {
  Message message;
  Parse(input, format, message);
  import.companions.Add(std::invoke(part, message));
  import.builder.AddFile(input.name(), format.name, kRecorder);
  return {};
}

}  // namespace

void ReadRunMetadata(Input& input, Import& import, const Format& format) {
  proto::RunMetadata run;
  Parse(input, format, run);
  AddRun(run, input, import, format);
}

void ReadStepStats(Input& input, Import& import, const Format& format) {
  proto::RunMetadata run;
  Parse(input, format, *run.mutable_step_stats());
  AddRun(run, input, import, format);
}

Format::Deferred ReadGraph(Input& input, Import& import, const Format& format) {
  return ReadCompanion<proto::GraphDef>(input, import, format, std::identity());
}

Format::Deferred ReadMetaGraph(Input& input, Import& import, const Format& format) {
  return ReadCompanion<proto::MetaGraphDef>(input, import, format, std::identity());
}

Format::Deferred ReadSavedModel(Input& input, Import& import, const Format& format) {
  const auto first_graph = [](const proto::SavedModel& model) -> const proto::MetaGraphDef& {
    if (model.meta_graphs().empty()) return proto::MetaGraphDef::default_instance();
    return model.meta_graphs(0);
  };
  return ReadCompanion<proto::SavedModel>(input, import, format, first_graph);
}

Format::Deferred ReadProfileProto(Input& input, Import& import, const Format& format) {
  const auto profile = std::make_shared<proto::ProfileProto>();
  Parse(input, format, *profile);
  DefineProfiledGraph(*profile, import);
  const FileId file = import.builder.AddFile(input.name(), format.name, kRecorder);
  return [profile, file, &import, name = input.name()] {
    FaultLog faults;
    AddProfiledSteps(*profile, file, import, faults);
    faults.Report(name, import.builder);
  };
}

Format::Deferred ReadOpLog(Input& input, Import& import, const Format& format) {
  return ReadCompanion<proto::OpLogProto>(input, import, format, std::identity());
}

Format::Deferred ReadDebugInfo(Input& input, Import& import, const Format& format) {
  return ReadCompanion<proto::GraphDebugInfo>(input, import, format, std::identity());
}

}  // namespace oplens::tensorflow
