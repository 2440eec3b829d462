// The one way to make a Profile. Importers add to it in any order.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "analysis/base/error.h"
#include "analysis/model/profile.h"

namespace oplens {

// The profile as a whole has passed a limit, so no part of it can be kept.
class ProfileTooLarge : public InputError {
 public:
  using InputError::InputError;
};

struct Execution {
  SegmentId segment = 0;
  SiteId site = 0;
  LaneId lane = 0;
  Nanos start = 0;
  Nanos exec_ns = 0;
  Nanos op_ns = 0;
};

class ProfileBuilder {
 public:
  ProfileBuilder();
  ~ProfileBuilder();

  StringId Intern(std::string_view text) { return profile_.strings.Intern(text); }
  StackId Intern(const Frame& frame);
  SiteId Intern(const Site& site);

  std::string_view text(StringId id) const { return profile_.strings[id]; }
  const Frame& frame(StackId id) const { return profile_.stacks[id]; }
  const Site& site(SiteId id) const { return profile_.sites[id]; }
  std::string_view PathOf(FileId file) const { return text(profile_.files[file].path); }
  size_t site_count() const { return profile_.sites.size(); }
  SiteId SiteOf(ExecId execution) const { return profile_.executions.site[execution]; }

  // `format` and `recorder` must outlive the profile.
  FileId AddFile(std::string_view path, std::string_view format, const Recorder& recorder,
                 std::optional<int64_t> rank = {});
  LaneId AddLane(const Lane& lane);

  // A step that states no number gets its place among its rank's steps, in the order of the calls.
  SegmentId AddStep(FileId file, std::optional<int64_t> stated_number, Span span);
  // For a recording of one step: it spans whatever is added to it.
  SegmentId AddWholeRecording(FileId file, std::optional<int64_t> stated_number = {});
  // The same, for a recording that may hold any number of steps, and marks none.
  SegmentId AddUnmarkedRecording(FileId file);
  SegmentId AddOutsideSteps(FileId file);

  ExecId Add(const Execution& execution);
  void SetSelfTimes(ExecId id, Nanos python_hidden, Nanos python_shown) {
    profile_.executions.op_ns[id] = python_hidden;
    profile_.executions.op_ns_python[id] = python_shown;
  }
  void AddLaunch(const Launch& launch) { profile_.launches.push_back(launch); }
  void NoteMissingKernel(SegmentId segment) { profile_.segments[segment].lacks_kernels = true; }

  // Importers fill these in directly. An allocator is made on first use, and never moves.
  Allocator& AllocatorOf(FileId file, StringId name);
  Graph& graph() { return profile_.graph; }
  Dataflow& dataflow() { return profile_.dataflow; }
  void AddSummaryRecord(const SummaryRecord& record) { profile_.summary_records.push_back(record); }

  void AddNotice(Notice notice) { profile_.notices.push_back(std::move(notice)); }

  void SetRuns(std::vector<std::string> all, std::string read) {
    profile_.runs = std::move(all);
    profile_.run = std::move(read);
  }

  // Throws ProfileTooLarge, naming the file of `segment`.
  [[noreturn]] void Refuse(SegmentId segment, std::string_view cause) const;

  Profile Finish() &&;

 private:
  struct Tables;

  void CheckLimits(const Execution& execution);
  Span SpanOfEvents(const Segment& segment) const;
  void SettleSteps();
  void NoteRepeatedSteps();
  void SettleAllocators();
  void FindFeatures();

  Profile profile_;
  std::unique_ptr<Tables> tables_;
  uint64_t total_time_ = 0;
};

}  // namespace oplens
