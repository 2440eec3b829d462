// Tells the user's code from libraries', and reduces call stacks to it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <re2/re2.h>

#include <deque>
#include <span>
#include <string>

#include "analysis/model/load_options.h"
#include "analysis/model/symbols.h"

namespace oplens {

enum class Authorship : uint8_t { kLibrary, kInstalled, kUser };

// A stack that is being built from its outermost frame inwards.
struct PartialStack {
  StackId user = kNoStack;
  StackId installed = kNoStack;
  StackId whole = kNoStack;  // Null unless stacks are kept whole.

  // The user's frames or, with none, the installed ones: the user's code may itself be installed.
  // Where stacks are kept whole, it is the whole of any stack that has either.
  StackId Reduced() const {
    const StackId reduced = user != kNoStack ? user : installed;
    return reduced != kNoStack && whole != kNoStack ? whole : reduced;
  }
};

class UserCode {
 public:
  // A pack keeps its stacks whole, and they are reduced when it is opened.
  UserCode(SymbolTable& symbols, const LoadOptions& options, bool keeps_stacks_whole = false);

  Authorship AuthorshipOf(StringId file);
  // A package's decorator stands between a call and its work, and is no line to blame.
  Authorship AuthorshipOf(const Frame& frame);
  // Whether Push does anything with a frame of that file.
  bool Counts(StringId file);

  // Adds an inner frame, unless it is a library's. Its `caller` is filled in here.
  PartialStack Push(PartialStack stack, const Frame& frame) {
    return Push(stack, frame, AuthorshipOf(frame));
  }
  PartialStack Push(PartialStack stack, Frame frame, Authorship authorship);
  PartialStack Push(PartialStack stack, std::string_view file, int64_t line,
                    std::string_view function);

  // Adds all the frames of `inner` to a stack that has been reduced.
  PartialStack Extend(StackId reduced, StackId inner);

 private:
  Authorship Classify(std::string_view path) const;

  SymbolTable& symbols_;
  bool keeps_every_frame_;
  bool keeps_stacks_whole_;
  std::deque<RE2> library_patterns_;
  absl::flat_hash_map<StringId, Authorship> known_files_;
};

// Whether a path, or a frame's name that starts with one, is of the recorder's Python.
bool IsRecordersFile(std::string_view path);

// 0, which means unknown, for what cannot be a line number.
inline int32_t LineNumber(int64_t line) {
  return line > 0 && line <= INT32_MAX ? static_cast<int32_t>(line) : 0;
}

}  // namespace oplens
