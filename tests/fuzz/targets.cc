#include "tests/fuzz/targets.h"

#include <isa-l/crc.h>

#include <array>
#include <bit>

#include "analysis/base/error.h"
#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"
#include "analysis/text/strings.h"
#include "src/cli/command.h"
#include "src/cli/prompt_line.h"
#include "src/export/plan.h"
#include "src/import/importer.h"
#include "src/import/load.h"
#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/test_app.h"

namespace oplens::fuzz {
namespace {

using test::Fixture;

// The file is replaced by the next input.
std::string FileOf(std::string_view bytes, const std::string& name = "input") {
  static const test::Scratch kScratch;
  return kScratch.Write(name, bytes);
}

Profile LoadOnOneThread(const std::vector<std::string>& paths) {
  Progress progress;
  return LoadProfile(paths, {}, progress, {});
}

void Print(Analyzer& analyzer, const Query& query) {
  const auto no_source = [](auto&&...) { return std::optional<SourceText>(); };
  const Work work;
  PlanOutputs({analyzer, query, work, no_source}, RowsTarget{"/dev/null", 80}).Write(work);
}

void PrintIfItCan(Analyzer& analyzer, std::string_view line) {
  try {
    const std::vector<std::string_view> words = Split(line, ' ');
    Print(analyzer, ParseCommand({words.begin(), words.end()}).query);
  } catch (const InputError&) {
    return;  // The profile lacks what this view needs.
  }
}

// Each input gets a few of the views, chosen by its bytes. All of them would be several times
// slower, and a mutation that reaches new code gets many more tries.
void ShowInViews(Profile profile, std::string_view bytes) {
  static constexpr std::array kLines = std::to_array<std::string_view>({
      "lp --by op,line,step --python",
      "lp --by exec --limit 20 --format json",
      "lp --by scope,shape,rank --format csv",
      "lp --by line,step --top critical_ns --python",
      "overview",
      "advise",
      "steps",
      "ranks",
      "scope --select micros,bytes,params,float_ops,input_shapes",
      "code --callers",
      "op",
      "graph",
      "summary",
      "memory",
      "model --debug",
      "info",
      "export --to chrome --show_memory -O /dev/null",
      "export --to pprof -O /dev/null",
      "export --to folded -O /dev/null",
  });
  constexpr size_t kViewsOfInput = 2;
  size_t choice = std::hash<std::string_view>()(bytes);
  constexpr size_t kInputsForEachScreenTour = 100;
  if (choice % kInputsForEachScreenTour == 0) {
    test::TestApp app({80, 24}, std::move(profile));
    for (const char* keys : {"1j", "v", "2<Enter>", "3t", "4H", "5wH.e", "6wt<Enter>", "0"}) {
      app.Type(keys);
      app.Draw();
    }
    return;
  }
  Analyzer analyzer(std::move(profile));
  for (size_t view = 0; view < kViewsOfInput; ++view) {
    choice /= kLines.size();
    PrintIfItCan(analyzer, kLines.at(choice % kLines.size()));
  }
}

void AnyFile(std::string_view bytes) { ShowInViews(LoadOnOneThread({FileOf(bytes)}), bytes); }

// Small pieces put a cut at nearly every place.
void CutJson(std::string_view bytes) {
  if (Recognise("trace", bytes).name != "chrome") return;
  constexpr size_t kLeastPiece = 64;
  const test::Reading reading = {.piece_size = kLeastPiece + bytes.size() % 512, .threads = 1};
  ShowInViews(test::ReadBytes(std::string(bytes), reading), bytes);
}

std::string WithChecksum(std::string bytes) {
  auto* const data = reinterpret_cast<unsigned char*>(bytes.data());
  const uint32_t crc = ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
  const auto masked = std::bit_cast<std::array<char, 4>>(std::rotr(crc, 15) + 0xa282ead8);
  return bytes.append(masked.data(), masked.size());
}

// No mutation would pass the checksums, so they are mended wherever a record is whole.
void EventFile(std::string_view bytes) {
  constexpr size_t kHeader = 12;
  constexpr size_t kFrame = 16;
  std::string mended;
  while (bytes.size() >= kFrame) {
    uint64_t length = 0;
    bytes.copy(reinterpret_cast<char*>(&length), sizeof length);
    mended += WithChecksum(std::string(bytes.substr(0, sizeof length)));
    if (length > bytes.size() - kFrame) break;
    mended += WithChecksum(std::string(bytes.substr(kHeader, length)));
    bytes.remove_prefix(kFrame + length);
  }
  AnyFile(mended.append(bytes.substr(std::min(kHeader, bytes.size()))));
}

// Timings, read with the graph and the op log that describe them.
void RunMetadata(std::string_view bytes) {
  ShowInViews(LoadOnOneThread({FileOf(bytes), Fixture("tfprof-seed/graph.pb"),
                               Fixture("tfprof-seed/tfprof_log")}),
              bytes);
}

// A graph, an op log or debug info, read with timings that it describes.
void Companion(std::string_view bytes) {
  ShowInViews(LoadOnOneThread({FileOf(bytes), Fixture("tfprof-seed/run_metadata_0.pb")}), bytes);
}

void Shapes(std::string_view bytes) {
  Analyzer analyzer(LoadOnOneThread({FileOf(bytes)}));
  PrintIfItCan(analyzer, "model --debug");
  PrintIfItCan(analyzer, "scope --select params,float_ops");
}

void SideFile(std::string_view bytes) {
  static const std::string kTrace =
      FileOf(test::KinetoText({{"python_function", "train.py(1): <module>", 0, 9000},
                               {"python_function", "train.py(16): forward", 10, 4000},
                               {"python_function", "train.py(16): forward", 20, 2000},
                               {"cpu_op", "aten::mm", 30, 5},
                               {"cpu_op", "aten::mm", 3000, 5},
                               {"cpu_op", "aten::add", 8000, 5}},
                              R"("oplens_lines": "ab",)"),
             "trace.json");
  Analyzer analyzer(LoadOnOneThread({FileOf(bytes, "ab.oplens-lines"), kTrace}));
  PrintIfItCan(analyzer, "code");
}

void LightLogFile(std::string_view bytes) {
  Analyzer analyzer(LoadOnOneThread({FileOf(bytes), Fixture("faults/healthy/trace.json.gz")}));
  for (const char* view : {"advise", "steps", "overview"}) PrintIfItCan(analyzer, view);
}

void FlightDumpFile(std::string_view bytes) {
  Analyzer analyzer(LoadOnOneThread(
      {FileOf(bytes, "dump_1"), Fixture("hang-chain/rank_0"), Fixture("hang-chain/rank_3")}));
  PrintIfItCan(analyzer, "hang --limit 20");
}

// No mutation would pass the checksums or zstd, so the input is a list of changes to the columns of
// a sound pack. Each has four bytes: which column, where in it, and the new byte.
void PackColumns(std::string_view changes) {
  static const pack::Columns kSound =
      test::ColumnsOfPack(Fixture("pack-v1/rank0.json.oplens-pack"));
  pack::Columns columns = kSound;
  const auto byte = [&](size_t at) -> size_t { return static_cast<uint8_t>(changes[at]); };
  for (size_t at = 0; at + 4 <= changes.size(); at += 4) {
    std::string& stored =
        std::next(columns.begin(), static_cast<ptrdiff_t>(byte(at) % columns.size()))->second;
    std::string plain = pack::Expand(stored);
    const size_t place = (byte(at + 1) << 8 | byte(at + 2)) % (plain.size() + 1);
    plain.replace(place, 1, 1, changes[at + 3]);
    stored = pack::Compress(plain, 1);
  }
  AnyFile(test::PackOfColumns(columns));
}

Analyzer& SampleRun() {
  static Analyzer analyzer(LoadOnOneThread({Fixture("tfprof-gpu")}));
  return analyzer;
}

void FilterText(std::string_view bytes) {
  Query query;
  query.filter = WithWindow(OnlyStepTerms(bytes), {0, 1});
  query.filter = WithoutTermsOn(bytes, Field::kStep);
  Print(SampleRun(), query);
}

// Any text at all must come back from the term that names it.
void FilterTerm(std::string_view bytes) {
  const std::string name(bytes);
  const Filter filter = ParseFilter(ExactTerm(Field::kNode, name));
  if (filter.field_terms.size() != 1 || filter.field_terms.front().text != name) {
    throw std::logic_error("a name did not survive its filter term");
  }
  FilterText(bytes);
}

void PromptLine(std::string_view bytes) {
  CompletePromptLine(bytes, SampleRun().profile());
  const ui::PromptCommand command = ParsePromptLine(bytes, {});
  if (!WritesOutfile(command.query)) Print(SampleRun(), command.query);
}

}  // namespace

std::span<const Target> Targets() {
  static constexpr std::array kTargets = std::to_array<Target>({
      {"recognise", AnyFile},
      {"json", CutJson},
      {"events", EventFile},
      {"run-metadata", RunMetadata},
      {"companions", Companion},
      {"profile-proto", AnyFile},
      {"xplane", AnyFile},
      {"pack", PackColumns},
      {"shapes", Shapes},
      {"side-file", SideFile},
      {"light-log", LightLogFile},
      {"flight", FlightDumpFile},
      {"nsight", AnyFile},
      {"snapshot", AnyFile},
      {"filter", FilterTerm},
      {"prompt", PromptLine},
  });
  return kTargets;
}

void RunTarget(const Target& target, std::string_view bytes) {
  try {
    target.run(bytes);
  } catch (const Error&) {
    return;
  }
}

}  // namespace oplens::fuzz
