// Helpers for std::string_view, which Debian's Abseil does not take in place of its own type.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oplens {

inline constexpr size_t kNowhere = std::string_view::npos;

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool IsAnyOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

// What follows the last "/", or all of `path`.
inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// What precedes the last "/"; empty without one.
inline std::string_view DirName(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

// "a/net.py" ends in "net.py", and "convnet.py" does not.
inline bool EndsInComponents(std::string_view path, std::string_view ending) {
  if (!path.ends_with(ending)) return false;
  return path.size() == ending.size() || path[path.size() - ending.size() - 1] == '/';
}

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

std::string_view Trim(std::string_view text);
std::string Lowercase(std::string_view text);
// With its first letter as a capital, to start a sentence.
std::string Capitalised(std::string text);
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);

// `bytes`, with U+FFFD in place of whatever is not UTF-8.
std::string ValidUtf8(std::string_view bytes);

// "; did you mean 'x'?" for the choice nearest to `wrong`. If none is near, lists the choices.
std::string Suggestion(std::string_view wrong, std::span<const std::string> choices);

}  // namespace oplens
