#include "analysis/model/link/user_code.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/model/link/python_modules.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

constexpr std::string_view kFrameworks =
    "torch torchvision torchaudio functorch triton numpy PIL tqdm jax jaxlib keras tf_keras "
    "tensorflow tensorflow_core tensorflow_estimator absl";

bool IsLibraryPackage(std::string_view package) {
  static const std::set<std::string_view> kPackages = [] {
    std::set<std::string_view> packages;
    for (const std::string_view list : {kStandardModules, kFrameworks}) {
      for (const std::string_view name : Split(Trim(list), ' ')) packages.insert(name);
    }
    return packages;
  }();
  return kPackages.contains(package);
}

bool ContainsAny(std::string_view path, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return Contains(path, part); });
}

// What follows the last site-packages/ or dist-packages/, or all of `path`.
std::string_view WithinPackages(std::string_view path) {
  for (const std::string_view folder : {"site-packages/", "dist-packages/"}) {
    const size_t at = path.rfind(folder);
    if (at != std::string_view::npos) path.remove_prefix(at + folder.size());
  }
  return path;
}

}  // namespace

bool IsRecordersFile(std::string_view path) {
  static const RE2 kRecorder(R"((^|/)oplens_record(\.py|/))");
  return Contains(path, "oplens_record") && RE2::PartialMatch(path, kRecorder);
}

UserCode::UserCode(SymbolTable& symbols, const LoadOptions& options, bool keeps_stacks_whole)
    : symbols_(symbols),
      keeps_every_frame_(options.library_frames),
      keeps_stacks_whole_(keeps_stacks_whole) {
  for (const std::string& pattern : options.library_patterns)
    library_patterns_.emplace_back(pattern);
}

Authorship UserCode::Classify(std::string_view path) const {
  const std::string_view within_packages = WithinPackages(path);
  std::string_view package = within_packages.substr(0, within_packages.find('/'));
  if (package.ends_with(".py")) package.remove_suffix(3);

  const auto matches = [&](const RE2& pattern) { return RE2::PartialMatch(path, pattern); };
  // Inductor's cache may be anywhere, but its files have names of one form.
  static const RE2 kGenerated(R"((^|/)c[a-z0-9]{51}\.py$)");
  if (path.empty() || matches(kGenerated) || std::ranges::any_of(library_patterns_, matches) ||
      IsLibraryPackage(package) || IsRecordersFile(path) ||
      ContainsAny(path, {"/tensorflow/python/", "/tensorflow/core/", "/tensorflow/contrib/",
                         "/keras/src/", "__autograph_generated_file", "torchinductor_"})) {
    return Authorship::kLibrary;
  }
  if (within_packages != path || path.starts_with("<ipython-input") || path == "<stdin>") {
    return Authorship::kInstalled;
  }
  if (path.starts_with('<') || ContainsAny(path, {"lib/python2", "lib/python3"})) {
    return Authorship::kLibrary;
  }
  return Authorship::kUser;
}

Authorship UserCode::AuthorshipOf(StringId file) {
  const auto [entry, is_new] = known_files_.try_emplace(file);
  if (is_new) entry->second = Classify(symbols_.text(file));
  return entry->second;
}

Authorship UserCode::AuthorshipOf(const Frame& frame) {
  const Authorship of_file = AuthorshipOf(frame.file);
  if (of_file == Authorship::kLibrary || !Contains(symbols_.text(frame.function), "wrap"))
    return of_file;
  // PyTorch drops the start of a package's path, so only its name can tell that it is one.
  static const RE2 kPackages(
      R"((^|/)(aiter|peft|transformers|diffusers|accelerate|vllm|sglang)/|(^|/)torch_guard\.py$)");
  const std::string_view path = symbols_.text(frame.file);
  const bool is_packages = WithinPackages(path) != path || RE2::PartialMatch(path, kPackages);
  return is_packages ? Authorship::kLibrary : of_file;
}

bool UserCode::Counts(StringId file) {
  if (file == kNoString) return false;
  return keeps_every_frame_ || keeps_stacks_whole_ || AuthorshipOf(file) != Authorship::kLibrary;
}

PartialStack UserCode::Push(PartialStack stack, Frame frame, Authorship authorship) {
  if (keeps_stacks_whole_ && frame.file != kNoString) {
    frame.caller = stack.whole;
    stack.whole = symbols_.Intern(frame);
  }
  if (authorship == Authorship::kUser || (keeps_every_frame_ && frame.file != kNoString)) {
    frame.caller = stack.user;
    stack.user = symbols_.Intern(frame);
  } else if (authorship == Authorship::kInstalled && stack.user == kNoStack) {
    frame.caller = stack.installed;
    stack.installed = symbols_.Intern(frame);
  }
  return stack;
}

PartialStack UserCode::Extend(StackId reduced, StackId inner) {
  std::vector<Frame> inner_first;
  for (; inner != kNoStack; inner = symbols_.frame(inner).caller)
    inner_first.push_back(symbols_.frame(inner));
  PartialStack stack = {.user = reduced, .whole = keeps_stacks_whole_ ? reduced : kNoStack};
  for (const Frame& frame : std::views::reverse(inner_first)) stack = Push(stack, frame);
  return stack;
}

PartialStack UserCode::Push(PartialStack stack, std::string_view file, int64_t line,
                            std::string_view function) {
  return Push(stack, {.file = symbols_.Intern(file),
                      .function = symbols_.Intern(function),
                      .line = LineNumber(line)});
}

}  // namespace oplens
