// Exports and reports of Nsight Systems, and --step_marker.
#include <fmt/format.h>

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/made_up_export.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Nsight : public testing::Test {
 protected:
  std::string Save(const MadeUpExport& made, const std::string& name = "a.sqlite") const {
    return made.Save(scratch_.Path(name));
  }
  Lines LpOf(const std::string& path, const Flags& flags, std::string_view columns,
             const std::string& marker = "") const {
    Analyzer analyzer(Load({path}, {.step_marker = marker}));
    return Lp(analyzer, flags, columns);
  }
  static MadeUpExport Worker(int64_t pid, int64_t device, int64_t from, MadeUpExport made = {}) {
    return made.On(pid)
        .Range("step 1", from, from + 100)
        .Kernel("k", from + 1, from + 10, from + 10 + pid, device);
  }

  Scratch scratch_;
};

TEST_F(Nsight, BackwardThreadsTakeTheMainThreadsScope) {
  MadeUpExport made;
  made.Range("backward", 0, 100).On(1, 2, "pt_autograd_0");
  made.Range("MmBackward0, seq = 3, op_id = 9, sizes = [[2, 3]]", 10, 30)
      .Kernel("gemm", 12, 40, 50);
  EXPECT_EQ(LpOf(Save(made), {{"by", "op,scope,phase,shape"}, {"filter", "kind:kernel"}},
                 "op_type scope phase shapes"),
            Lines{"MmBackward0 backward backward [[2,3]]"});
}

TEST_F(Nsight, ThunksAreNamedByTheirModuleAndScopedByTheirPath) {
  MadeUpExport made;
  made.Range("XlaModule:#prefix=a,hlo_module=jit_f,program_id=1#", 0, 100);
  made.Range("Thunk:#name=jit(f)/transpose(jvp(a,b)),hlo_op=fusion.1.2#", 10, 20);
  made.Range("Thunk:#hlo_op=copy#", 200, 205);
  EXPECT_EQ(LpOf(Save(made), {{"by", "node,op,scope,phase"}, {"filter", "kind:op"}},
                 "node op_type scope phase"),
            (Lines{"jit_f/fusion.1.2 fusion jit_f/jit(f)/transpose(jvp(a,b)) backward",
                   "copy copy null forward"}));
}

TEST_F(Nsight, ACorrelationCountsOnlyWithinItsProcess) {
  MadeUpExport made;
  made.On(1).Range("other", 0, 9).Call("cudaLaunchKernel", 1, 2, 1);
  made.On(2).Range("own", 4, 9).Kernel("k", 5, 20, 30);
  EXPECT_EQ(LpOf(Save(made), {{"by", "scope,rank,step"}, {"filter", "kind:annotation|kernel"}},
                 "scope rank step"),
            (Lines{"own null 0", "other null null"}));
}

TEST_F(Nsight, RanksGoByFileAndThenByDevice) {
  Save(Worker(11, 1, 0, Worker(12, 0, 0)), "a.sqlite");
  Save(Worker(13, 0, 50), "b.sqlite");
  const Lines expected = {"2 13000", "0 12000", "1 11000"};
  EXPECT_EQ(LpOf(scratch_.Path(), {{"by", "rank"}, {"filter", "kind:kernel"}}, "rank op_ns"),
            expected);

  const Scratch packs;
  ASSERT_EQ(Shell(fmt::format("oplens pack {} -O {}", scratch_.Path(), packs.Path())).status, 0);
  EXPECT_EQ(LpOf(packs.Path(), {{"by", "rank"}, {"filter", "kind:kernel"}}, "rank op_ns"),
            expected);
  Analyzer packed(Load({packs.Path()}));
  EXPECT_EQ(Rows(packed, "info", {}, "rank steps"), (Lines{"null 2", "2 1"}));
}

TEST_F(Nsight, ExportsThatShareNoInstantAreJobsOfTheirOwn) {
  Save(Worker(11, 0, 0), "a.sqlite");
  Save(Worker(12, 0, 500), "b.sqlite");
  EXPECT_EQ(LpOf(scratch_.Path(), {{"by", "rank"}}, "rank"), Lines{"null"});
}

TEST_F(Nsight, AStoredPackKeepsItsRanksAndSteps) {
  EXPECT_EQ(LpOf(Fixture("pack-v1-processes"), {{"by", "rank,step"}}, "rank step execs op_ns"),
            LpOf(Fixture("nsight-training"), {{"by", "rank,step"}}, "rank step execs op_ns"));
}

TEST_F(Nsight, AMatchInsideAMarkerKeepsItsNameAndIsNoStep) {
  MadeUpExport made;
  made.Range("iter #7", 0, 100).Range("step 1", 10, 20).Range("iter #9", 100, 150);
  const std::string path = Save(made);
  EXPECT_EQ(LpOf(path, {{"by", "node,step,scope"}}, "node step scope"),
            (Lines{"iter * 7 null", "iter * 9 null", "step 1 7 step 1"}));
  EXPECT_EQ(LpOf(path, {{"by", "node,step,scope"}, {"filter", "step:0-"}}, "node step scope",
                 R"(^step (\d))"),
            Lines{"step * 1 iter #7"});
}

TEST_F(Nsight, AnUnfinishedRangeEndsWithTheLastEvent) {
  const Profile profile = Load({Fixture("nsight-ranges")});
  EXPECT_EQ(NoticesOf(profile), Lines{"unfinished x2"});
  EXPECT_EQ(LpOf(Fixture("nsight-ranges"), {{"filter", "node=request"}, {"by", "node,scope"}},
                 "scope op_ns execs"),
            Lines{"null 0 3"});
}

TEST_F(Nsight, RangesThatAreNeverPoppedDoNotTakeQuadraticRoom) {
  MadeUpExport made;
  made.Sql(
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 5000) "
      "INSERT INTO NVTX_EVENTS SELECT i, NULL, 59, 'forgotten', 1 FROM n");
  const Profile profile = Load({Save(made.Range("last", 10, 20))});
  for (const Site& site : profile.sites) ASSERT_LT(profile.strings[site.scope].size(), 5000);
}

TEST_F(Nsight, ASlowKernelIsNotCalledHarmlessWhenTheHostsWaitIsUnseen) {
  MadeUpExport made;
  for (const int64_t at : {0, 1000, 2000}) {
    made.Range(fmt::format("step {}", at), at, at + 1000).Kernel("slow", at + 1, at + 10, at + 900);
    made.Range("block_until_ready", at + 5, at + 990);
  }
  const std::string advice = Shell("oplens advise " + Save(made) + " --format json").out;
  EXPECT_THAT(advice, HasSubstr("cannot tell"));
  EXPECT_THAT(advice, Not(HasSubstr("gain little")));
}

TEST_F(Nsight, TheEnvironmentReachesNoOutputAndNoPack) {
  MadeUpExport made = Worker(1, 0, 0);
  made.Text("TOKEN=hunter2");
  made.Sql(
      "CREATE TABLE META_DATA_CAPTURE (name, value); INSERT INTO META_DATA_CAPTURE VALUES ('ENV', "
      "'hunter2')");
  const std::string path = Save(made);
  const Profile profile = Load({path});
  for (StringId id = 0; id < profile.strings.size(); ++id)
    EXPECT_THAT(std::string(profile.strings[id]), Not(HasSubstr("hunter2")));

  ASSERT_EQ(Shell(fmt::format("oplens pack {} -O {}", path, scratch_.Path("packs"))).status, 0);
  for (const auto& [name, bytes] : ColumnsOfPack(scratch_.Path("packs/a.sqlite.oplens-pack")))
    EXPECT_THAT(pack::Expand(bytes), Not(HasSubstr("hunter2"))) << name;

  made.Sql(
      "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = 'CREATE hunter2' WHERE name = "
      "'ThreadNames'");
  const std::string error = ErrorOf([&] { Load({Save(made, "broken.sqlite")}); });
  EXPECT_THAT(error, AllOf(HasSubstr("damaged"), Not(HasSubstr("hunter2"))));
}

TEST_F(Nsight, DamageIsRefusedByName) {
  const std::string whole = ReadFile(Fixture("nsight-edges/edges.sqlite"));
  std::string overwritten = whole;
  overwritten.replace(whole.size() - 512, 512, 512, '\7');
  const auto error_of = [&](const std::string& bytes) {
    return ErrorOf([&] { Load({scratch_.Write("bad.sqlite", bytes)}); });
  };
  EXPECT_THAT(error_of(whole.substr(0, 3000)),
              AllOf(HasSubstr("bad.sqlite"), HasSubstr("truncated")));
  EXPECT_THAT(error_of(whole.substr(0, 20)), HasSubstr("truncated"));
  EXPECT_THAT(error_of(overwritten), HasSubstr("damaged"));

  MadeUpExport endless;
  endless.Sql(
      "DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE n(start) AS "
      "(SELECT 1 UNION ALL SELECT start + 1 FROM n) SELECT * FROM n");
  EXPECT_THAT(ErrorOf([&] { Load({Save(endless)}); }), HasSubstr("damaged"));
}

TEST_F(Nsight, ReadingTablesInPartsChangesNothing) {
  MadeUpExport made;
  for (int64_t step = 0; step < 40; ++step) {
    for (const int64_t pid : {1, 2}) {
      made.On(pid)
          .Range(fmt::format("step {}", step), 100 * step, 100 * step + 90)
          .Range(fmt::format("aten::op{}, seq = 1", step % 7), 100 * step + 5, 100 * step + 50)
          .Kernel(fmt::format("k{}", step % 3), 100 * step + 10, 100 * step + 20, 100 * step + 60);
    }
  }
  made.Sql("UPDATE NVTX_EVENTS SET rowid = -rowid WHERE rowid < 9")
      .Sql("UPDATE CUPTI_ACTIVITY_KIND_RUNTIME SET rowid = 9223372036854775807 WHERE rowid = 80");
  const auto executions = [](const std::string& bytes, Reading reading) {
    Analyzer analyzer(ReadBytes(bytes, reading));
    return Lp(analyzer, {{"by", "exec"}}, "rank step node op_type scope start_ns op_ns");
  };
  const std::string bytes = ReadFile(Save(made));
  const Lines whole = executions(bytes, {.threads = 1, .rows_in_part = 1 << 20});
  EXPECT_EQ(whole.size(), 320);
  for (const size_t rows : {1, 7, 33})
    EXPECT_EQ(executions(bytes, {.threads = 4, .rows_in_part = rows}), whole) << rows;
}

TEST_F(Nsight, TablesWithNoRowIdsAreReadWhole) {
  MadeUpExport made = Worker(1, 0, 0).Kernel("k", 20, 30, 40);
  made.Sql("ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD COLUMN _rowid_ DEFAULT 2")
      .Sql("UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET _rowid_ = NULL WHERE correlationId = 1")
      .Sql("ALTER TABLE NVTX_EVENTS RENAME TO plain")
      .Sql(
          "CREATE TABLE NVTX_EVENTS (start PRIMARY KEY, end, eventType, text, globalTid) WITHOUT "
          "ROWID")
      .Sql("INSERT INTO NVTX_EVENTS SELECT * FROM plain");
  Analyzer analyzer(ReadBytes(ReadFile(Save(made)), {.rows_in_part = 1}));
  EXPECT_EQ(Lp(analyzer, {{"by", "kind"}}, "kind execs"),
            (Lines{"annotation 1", "kernel 2", "runtime 2"}));
}

TEST_F(Nsight, ALostRowIsNoticed) {
  MadeUpExport made;
  for (int64_t time = 0; time < 200; ++time) made.Range("range", time, time + 1);
  std::string bytes = ReadFile(Save(made));
  // The last page then claims one row fewer, which only the check can tell.
  constexpr size_t kPageSize = 512;
  constexpr size_t kCellCount = 4;
  --bytes[bytes.size() - kPageSize + kCellCount];
  EXPECT_THAT(ErrorOf([&] { ReadBytes(bytes, {.rows_in_part = 10}); }),
              HasSubstr("its pages fail SQLite's check"));
}

TEST_F(Nsight, TextInAColumnOfNumbersIsRefused) {
  const std::string path = Save(Worker(1, 0, 0).Sql("UPDATE NVTX_EVENTS SET start = 'soon'"));
  EXPECT_THAT(ErrorOf([&] { Load({path}); }), HasSubstr("holds something else"));
}

TEST_F(Nsight, AnotherDatabaseIsPassedOverInAFolder) {
  const std::string other = Save(MadeUpExport().Sql("DROP TABLE StringIds"), "mlflow.db");
  Save(Worker(1, 0, 0));
  EXPECT_THAT(ErrorOf([&] { Load({other}); }), HasSubstr("no export of Nsight Systems"));
  EXPECT_EQ(NoticesOf(Load({scratch_.Path()})), Lines{});
}

TEST_F(Nsight, APipeGivesWhatTheFileDoes) {
  const std::string path = Fixture("nsight-edges/edges.sqlite");
  const Finished piped = Shell(fmt::format("gzip <{} | oplens lp - --format csv", path));
  EXPECT_EQ(piped.status, 0);
  EXPECT_EQ(piped.out, Shell(fmt::format("oplens lp {} --format csv", path)).out);
}

class NsightReport : public Nsight {
 protected:
  // `body` stands in for `nsys export`, and finds the file to write in $out.
  std::string CommandWithNsys(const std::string& body) const {
    const std::string nsys = scratch_.Write(
        "bin/nsys",
        "#!/bin/sh\n[ $2 = --help ] && exec echo --tables\nout=${5#--output=}\n" + body);
    std::filesystem::permissions(nsys, std::filesystem::perms::owner_all);
    std::filesystem::create_directories(scratch_.Path("tmp"));
    scratch_.Write("-a b.nsys-rep", "NVIDIA Tegra Profiler Report");
    return fmt::format("cd {0}; PATH={0}/bin:$PATH TMPDIR={0}/tmp oplens info './-a b.nsys-rep'",
                       scratch_.Path());
  }
  bool IsTidy() const { return std::filesystem::is_empty(scratch_.Path("tmp")); }
};

TEST_F(NsightReport, IsExportedWithOnlyTheTablesThatAreRead) {
  const Finished run =
      Shell(CommandWithNsys(fmt::format("echo $6 >tables; cp {} $out", Save(Worker(1, 0, 0)))));
  EXPECT_THAT(run.out, HasSubstr("-a b.nsys-rep  nsight")) << run.err;
  EXPECT_THAT(ReadFile(scratch_.Path("tables")),
              AllOf(HasSubstr("NVTX_EVENTS"), Not(HasSubstr("ENV"))));
  EXPECT_TRUE(IsTidy());
}

TEST_F(NsightReport, AFailureGivesTheCommand) {
  const Finished run = Shell(CommandWithNsys("echo too new; exit 1"));
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, AllOf(HasSubstr("too new"),
                             HasSubstr("nsys export --type=sqlite './-a b.nsys-rep'")));
  EXPECT_TRUE(IsTidy());
}

TEST_F(NsightReport, LeavesNothingBehindWhenOplensIsKilled) {
  Shell(CommandWithNsys("touch $out; kill -9 $PPID; exec sleep 600") +
        "; for i in $(seq 1000); do [ -z \"$(ls tmp)\" ] && break; sleep 0.01; done");
  EXPECT_TRUE(IsTidy());
}

TEST_F(Nsight, TheFlagMovesKernelsWithTheirLaunchesInOtherFormats) {
  const std::string trace = scratch_.Write(
      "trace.json", KinetoText({{"user_annotation", "ProfilerStep#4", 1, 999},
                                {"user_annotation", "micro 8", 10, 40},
                                {"user_annotation", "micro 9", 50, 40},
                                {"cuda_runtime", "cudaLaunchKernel", 20, 1, R"("correlation": 1)"},
                                {"kernel", "k", 60, 5, R"("correlation": 1, "device": 0)"}}));
  const Flags kernels = {{"by", "step"}, {"filter", "kind:kernel"}};
  EXPECT_EQ(LpOf(trace, kernels, "step", R"(micro (\d))"), Lines{"8"});
  EXPECT_EQ(LpOf(trace, kernels, "step", "micro"), Lines{"0"});
  EXPECT_EQ(LpOf(trace, kernels, "step", R"(ProfilerStep#(\d+))"), Lines{"4"});
  EXPECT_THAT(ErrorOf([&] { LpOf(trace, {}, "node", "^k$"); }), HasSubstr("'^k$' matches"));

  ASSERT_EQ(Shell(fmt::format("oplens pack {} -O {}", trace, scratch_.Path("packs"))).status, 0);
  EXPECT_EQ(LpOf(scratch_.Path("packs"), kernels, "step", R"(micro (\d))"), Lines{"8"});
  EXPECT_THAT(Shell("oplens advise --step_marker micro " + trace).out,
              HasSubstr("--step_marker micro"));
}

TEST_F(Nsight, TheFlagLeavesARunMetadataAsOneStep) {
  const std::string run = Fixture("tfprof-seed/run_metadata_0.pb");
  EXPECT_EQ(LpOf(run, {{"by", "step"}}, "step execs", "Conv"),
            LpOf(run, {{"by", "step"}}, "step execs"));
}

}  // namespace
}  // namespace oplens::test
