#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/rows.h"
#include "tests/support/space_writer.h"

namespace oplens::test {
namespace {

std::string NodeRecord(const char* label, int start, int length, int bytes) {
  return fmt::format(
      R"(node_stats {{ node_name: "{}" timeline_label: "{}" all_start_micros: {} all_end_rel_micros: {}
           output {{ tensor_description {{ allocation_description {{ requested_bytes: {} allocator_name: "cpu" }} }} }} }})",
      label[0], label, start, length, bytes);
}

// `a` is freed 1 us before `b` ends, and so is gone when `c` starts.
std::vector<std::string> ThreeRecords() {
  return {NodeRecord("a = Fill()", 100, 10, 1000), NodeRecord("b = Neg(a)", 110, 11, 200),
          NodeRecord("c = Neg(b, ^a)", 120, 10, 900)};
}

Profile LoadRecords(const std::vector<std::string>& records, const std::string& more = "",
                    OpSpan span = OpSpan::kSchedule) {
  const Scratch scratch;
  LoadOptions options;
  options.op_span = span;
  const std::string text =
      "dev_stats { device: \"/device:GPU:0\" " + Join(records, "\n") + " }" + more;
  return Load({scratch.Write("step.pbtxt", text)}, options);
}

TEST(TensorFlowMemory, RecordsInShuffledOrderGiveTheSamePeak) {
  std::vector<std::string> records = ThreeRecords();
  do {
    Analyzer analyzer(LoadRecords(records));
    EXPECT_EQ(Rows(analyzer, "memory", {}, "allocator peak_bytes peak_ns untracked_bytes estimate"),
              Lines{"cpu 1200 10000 0 yes"});
    EXPECT_EQ(
        Rows(analyzer, "memory", {{"allocator", "cpu"}}, "tensor op_type bytes alloc_ns free_ns"),
        (Lines{"a Fill 1000 0 20000", "b Neg 200 10000 29000"}));
  } while (std::ranges::next_permutation(records).found);
}

TEST(TensorFlowMemory, OpSpanKeepsAnInputAliveUntilTheKernelEnds) {
  const std::string kernel = R"(dev_stats { device: "/device:GPU:0/stream:all"
      node_stats { node_name: "b:Neg" all_start_micros: 115 all_end_rel_micros: 10 } })";
  for (const auto& [span, peak] :
       {std::pair(OpSpan::kSchedule, "1200 10000"), {OpSpan::kAll, "2100 20000"}}) {
    Analyzer analyzer(LoadRecords(ThreeRecords(), kernel, span));
    EXPECT_EQ(Rows(analyzer, "memory", {}, "peak_bytes peak_ns"), Lines{peak});
  }
}

std::string MemoryInstant(int time, int address, int bytes, int total) {
  return fmt::format(
      R"({{"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": {}, "args": {{"Device Type": 1, "Device Id": 0,
      "Addr": {}, "Bytes": {}, "Total Allocated": {}, "Total Reserved": 4096}}}})",
      time, address, bytes, total);
}

std::string HostSpan(const char* category, const char* name, int start, int length) {
  return fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 1, "tid": 1, "ts": {}, "dur": {}}})",
      category, name, start, length);
}

// 50 bytes were held before the recording began.
Profile ShuffledTorchMemory(uint32_t seed) {
  std::vector<std::string> events = {HostSpan("user_annotation", "ProfilerStep#1", 0, 50),
                                     HostSpan("user_annotation", "ProfilerStep#2", 50, 50),
                                     HostSpan("python_function", "model.py(7): forward", 5, 30),
                                     HostSpan("cpu_op", "aten::linear", 10, 20),
                                     HostSpan("cpu_op", "aten::empty", 12, 2),
                                     MemoryInstant(12, 16, 300, 350),
                                     MemoryInstant(20, 32, 100, 450),
                                     MemoryInstant(40, 16, -300, 150),
                                     MemoryInstant(45, 99, -50, 100),
                                     MemoryInstant(60, 16, 70, 170)};
  std::ranges::shuffle(events, std::mt19937(seed));
  return ReadBytes(
      R"({"deviceProperties": [{"name": "A", "id": 0, "totalGlobalMem": 8192}], "traceEvents": [)" +
          Join(events, ",") + "]}",
      {.piece_size = 256});
}

TEST(PyTorchMemory, EventsInShuffledOrderGiveTheSamePeakAndBlocks) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    Analyzer analyzer(ShuffledTorchMemory(seed));
    EXPECT_EQ(
        Rows(analyzer, "memory", {},
             "allocator peak_bytes peak_ns step untracked_bytes reserved_bytes capacity_bytes"),
        Lines{"gpu:0 450 20000 1 50 4096 8192"});
    EXPECT_EQ(
        Rows(analyzer, "memory", {{"allocator", "gpu:0"}}, "bytes free_ns node top_op file line"),
        (Lines{"300 40000 aten::empty aten::linear model.py 7",
               "100 null aten::linear aten::linear model.py 7"}));
  }
}

TEST(PyTorchMemory, StepsAndWindowsPickThePeakAndOtherTermsTheBlocks) {
  Analyzer analyzer(ShuffledTorchMemory(0));
  EXPECT_EQ(Rows(analyzer, "memory", {{"step", "2"}, {"allocator", "gpu:0"}}, "bytes step node"),
            (Lines{"100 1 aten::linear", "70 2 null"}));
  EXPECT_EQ(Rows(analyzer, "memory", {{"filter", "at:0-15us"}}, "peak_bytes"), Lines{"350"});
  EXPECT_EQ(Rows(analyzer, "memory", {{"filter", "empty"}, {"allocator", "gpu:0"}}, "bytes"),
            Lines{"300"});
  EXPECT_EQ(ErrorOf([&] { Rows(analyzer, "memory", {{"allocator", "gpu:1"}}, "bytes"); }),
            "no allocator 'gpu:1'; did you mean 'gpu:0'?");
}

TEST(PyTorchMemory, OnlyTheHostsAllocatorLeavesOutEarlierBlocks) {
  EXPECT_TRUE(Contains(Shell("oplens memory examples/pytorch").out, "before the recording"));
  EXPECT_FALSE(ShuffledTorchMemory(0).allocators.at(0).omits_earlier_blocks);
}

TEST(PyTorchMemory, ATraceWithoutItSaysHowToRecordIt) {
  Analyzer analyzer(ReadBytes(KinetoText({{"cpu_op", "aten::mm", 1, 2}})));
  EXPECT_TRUE(Contains(ErrorOf([&] { Rows(analyzer, "memory", {}, ""); }),
                       "no allocations. Record with profile_memory=True"));
}

TEST(XPlaneMemory, EventsOfAllLinesAreReplayedInTimeOrder) {
  const auto event = [](const char* name, int64_t time, int64_t address, int64_t bytes,
                        int64_t level, const char* node) {
    return XSpan{name,
                 time,
                 0,
                 {{"allocator_name", "bfc"},
                  {"addr", address},
                  {"allocation_bytes", bytes},
                  {"bytes_allocated", level},
                  {"bytes_reserved", 5},
                  {"peak_bytes_in_use", 900},
                  {"tf_op", node}}};
  };
  const Scratch scratch;
  const std::string bytes =
      SpaceBytes({{"/host:CPU",
                   {{"one",
                     {event("MemoryDeallocation", 30, 1, 100, 40, ""),
                      event("MemoryAllocation", 10, 1, 100, 100, "net/mm"),
                      {"net/mm:MatMul", 0, 15}},
                     1},
                    {"two", {event("MemoryAllocation", 20, 2, 40, 140, "(null)")}, 2}}}});
  Analyzer analyzer(Load({scratch.Write("host.xplane.pb", bytes)}));
  EXPECT_EQ(Rows(analyzer, "memory", {},
                 "allocator peak_bytes peak_ns untracked_bytes lifetime_peak_bytes"),
            Lines{"bfc 145 20 5 900"});
  EXPECT_EQ(Rows(analyzer, "memory", {{"allocator", "bfc"}}, "bytes free_ns node op_type scope"),
            (Lines{"100 30 net/mm MatMul net", "40 null null null null"}));
}

}  // namespace
}  // namespace oplens::test
