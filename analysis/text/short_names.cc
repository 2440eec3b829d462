#include "analysis/text/short_names.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "analysis/text/decimal.h"
#include "analysis/text/display.h"
#include "analysis/text/short_name.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// A word at which a name parts from others.
struct TellingWord {
  std::string_view text;
  size_t shared = 0;  // So many bytes at its start are the same in the others' words.
};

struct LookAlike {
  std::string_view name;
  std::vector<std::string_view> words;
  std::vector<TellingWord> telling = {};

  std::string_view WordAt(size_t place) const { return place < words.size() ? words[place] : ""; }
};

// Namespaces are left out. Plain numbers come last, since a type or a functor says more.
std::vector<std::string_view> WordsOf(std::string_view name) {
  const auto is_in_word = [](char c) {
    const auto byte = static_cast<unsigned char>(c);
    return byte >= 0x80 || std::isalnum(byte) != 0;
  };
  std::vector<std::string_view> words;
  for (const auto* begin = name.begin(); begin != name.end();) {
    const auto* const end = std::find_if_not(begin, name.end(), is_in_word);
    if (begin != end && !std::string_view(end, name.end()).starts_with("::"))
      words.emplace_back(begin, end);
    begin = std::find_if(end, name.end(), is_in_word);
  }
  std::ranges::stable_partition(
      words, [](std::string_view word) { return !std::ranges::all_of(word, IsDigit); });
  return words;
}

// It stops short of a number or a character that both only begin alike.
size_t SharedStart(std::string_view a, std::string_view b) {
  auto size = static_cast<size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  while (size > 0 && (IsDigit(a[size - 1]) || static_cast<unsigned char>(a[size - 1]) >= 0x80))
    --size;
  return size;
}

// `names` are sorted by their words, and agree before `place`.
void FindTellingWords(std::span<LookAlike> names, size_t place, int most_words) {
  const LookAlike& first = names.front();
  const LookAlike& last = names.back();
  if (first.words == last.words || most_words == 0) return;
  while (first.WordAt(place) == last.WordAt(place)) ++place;
  const size_t shared = SharedStart(first.WordAt(place), last.WordAt(place));
  for (size_t begin = 0, end = 0; begin < names.size(); begin = end) {
    const std::string_view word = names[begin].WordAt(place);
    for (; end < names.size() && names[end].WordAt(place) == word; ++end) {
      if (!word.empty()) names[end].telling.push_back({word, shared});
    }
    FindTellingWords(names.subspan(begin, end - begin), place, most_words - 1);
  }
}

// The words, each after an ellipsis. If they are too long, each keeps the part that differs.
std::string Ending(std::span<const TellingWord> words, int width) {
  std::string ending;
  for (const TellingWord& word : words) ending.append(kEllipsis).append(word.text);
  if (Width(ending) <= width) return ending;

  ending.clear();
  for (size_t index = 0; index < words.size(); ++index) {
    const int room = (width - Width(ending)) / static_cast<int>(words.size() - index) - 1;
    const std::string_view text = words[index].text;
    const std::string_view own = text.substr(std::min(words[index].shared, text.size()));
    if (room > 0)
      ending.append(kEllipsis).append(Width(own) > room ? Head(own, room) : Tail(text, room));
  }
  return ending;
}

std::string WithTellingWords(const LookAlike& each, int width) {
  constexpr int kLeastStart = 6;
  const std::string ending = Ending(each.telling, width - std::min(kLeastStart, width / 3));
  if (ending.empty()) return ShortName(each.name, width);
  const int room = width - Width(ending);
  constexpr int kRoomForArgument = 26;
  std::string start = room >= kRoomForArgument && Contains(each.name, "<")
                          ? ShortName(each.name, room)
                          : std::string(Head(BareName(each.name), room));
  const bool is_closed = start.ends_with('>');
  if (is_closed) start.pop_back();
  if (start.ends_with(kEllipsis)) start.resize(start.size() - kEllipsis.size());
  return start + ending + (is_closed ? ">" : "");
}

void TellApart(std::span<const std::string_view> names, int width,
               std::map<std::string_view, std::string>& fitted) {
  std::vector<LookAlike> alike;
  for (const std::string_view name : names) alike.push_back({name, WordsOf(name)});
  std::ranges::sort(alike, {}, &LookAlike::words);
  constexpr int kMostWords = 8;
  FindTellingWords(alike, 0, kMostWords);
  for (const LookAlike& each : alike) {
    if (Width(each.name) > width) fitted[each.name] = WithTellingWords(each, width);
  }
}

std::map<std::string_view, std::string> FitAll(const std::set<std::string, std::less<>>& names,
                                               int width) {
  std::map<std::string_view, std::string> fitted;
  for (const std::string& name : names) fitted[name] = ShortName(name, width);

  // Making room for the telling words can make two groups look alike, which then become one.
  std::map<std::string_view, std::string_view> leaders;
  for (const std::string& name : names) leaders[name] = name;
  const auto leader_of = [&](std::string_view name) {
    while (leaders[name] != name) name = leaders[name];
    return name;
  };
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds; ++round) {
    std::map<std::string_view, std::string_view> first_with_text;
    for (const auto& [name, text] : fitted)
      leaders[leader_of(name)] = leader_of(first_with_text.try_emplace(text, name).first->second);
    if (first_with_text.size() == fitted.size()) break;
    std::map<std::string_view, std::vector<std::string_view>> groups;
    for (const std::string& name : names) groups[leader_of(name)].push_back(name);
    for (const auto& [leader, group] : groups) {
      if (group.size() > 1) TellApart(group, width, fitted);
    }
  }
  return fitted;
}

}  // namespace

std::string ShortNames::Fit(std::string_view name, int width) const {
  if (Width(name) <= width || !names_.contains(name)) return ShortName(name, width);
  const auto [entry, is_new] = by_width_.try_emplace(width);
  if (is_new) entry->second = FitAll(names_, width);
  return entry->second.at(name);
}

}  // namespace oplens
