#include "ui/views/pictures/flame_details.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/query/filter_text.h"
#include "analysis/text/display.h"
#include "analysis/text/short_name.h"
#include "ui/views/detail_pane.h"

namespace oplens::ui {
namespace {

std::string AmountAndShare(const Flame& flame, int64_t amount) {
  return fmt::format("{} ({:.1f}%)", FlameAmount(flame, amount),
                     Percent(amount, flame.root().total));
}

// As many of its frames' names as there are columns for.
std::string RemainderContents(const Flame& flame, FlamePart remainder, int room) {
  constexpr int kLongestName = 32;
  std::string text = RemainderLabel(flame, remainder);
  const FlameId end = remainder.End(flame);
  for (FlameId id = remainder.frame; id < end && Width(text) <= room; id = flame[id].end) {
    text += id == remainder.frame ? ": " : ", ";
    text += ShortName(Printable(flame.NameOf(id)), kLongestName);
  }
  return text;
}

Line FlameFigures(const Flame& flame, FlamePart part) {
  const FlameFrame& frame = flame[part.frame];
  Line line;
  AddFact(line, flame.steps > 1 ? "in all" : "total",
          AmountAndShare(flame, part.is_remainder ? part.Weight(flame) : frame.total));
  if (part.is_remainder) {
    AddFact(line, "largest", AmountAndShare(flame, frame.total));
    return line;
  }
  // Among callers, it is the first row that does the work.
  const int64_t inverted_own = frame.depth == 1 ? frame.total : 0;
  AddFact(line, "own", AmountAndShare(flame, flame.inverted ? inverted_own : frame.own));
  if (frame.depth > 1) {
    AddFact(line, "of parent",
            fmt::format("{:.1f}%", Percent(frame.total, flame[frame.parent].total)));
  }
  return line;
}

bool HasCallUnder(const Flame& flame, FlameId frame) {
  for (FlameId child = frame + 1; child < flame[frame].end; child = flame[child].end) {
    if (flame[child].role == FlameFrame::Role::kCall) return true;
  }
  return false;
}

}  // namespace

std::string FlameAmount(const Flame& flame, int64_t amount) {
  return flame.cost ? FormatTime(amount / flame.steps) : FormatBytes(amount);
}

std::string RemainderLabel(const Flame& flame, FlamePart remainder) {
  return CountOf(flame[remainder.frame].later_siblings + 1, "narrow frame");
}

std::vector<Line> FlameDetailLines(const Profile& profile, const Flame& flame, FlamePart part,
                                   int width, int name_lines) {
  const FlameFrame& frame = flame[part.frame];
  std::string name = Printable(flame.NameOf(part.frame));
  if (part.is_remainder) {
    name = RemainderContents(flame, part, width * name_lines);
  } else if (frame.role == FlameFrame::Role::kScope) {
    name =
        Printable(profile.strings[profile.sites[frame.site].scope].substr(0, frame.scope_length));
  }
  std::vector<Line> lines = NameLines(name, width, name_lines);
  lines.push_back(FlameFigures(flame, part));
  if (part.is_remainder) {
    lines.push_back({{"Enter zooms in on them; j steps in among them", kMuted}});
  } else if (part.frame != kFlameRoot) {
    lines.push_back(StackLine(profile, frame.stack, width));
  }
  // The pane keeps its height, so that the graph holds still.
  lines.resize(static_cast<size_t>(name_lines) + 2);
  return lines;
}

std::optional<Query> NarrowedToFrame(const Profile& profile, const Flame& flame, FlameId frame,
                                     Query query) {
  using Role = FlameFrame::Role;
  if (flame[frame].role == Role::kCall &&
      (flame.inverted ? flame[flame[frame].parent].role == Role::kCall
                      : HasCallUnder(flame, frame)))
    return std::nullopt;

  std::vector<FlameId> innermost_first;
  for (FlameId id = frame; id != kFlameRoot; id = flame[id].parent) innermost_first.push_back(id);
  if (flame.inverted) std::ranges::reverse(innermost_first);

  const auto add = [&](const std::string& term) { query.filter = WithTerm(query.filter, term); };
  const auto text = [&](StringId id) {
    return id == kNoString ? Value() : Value(std::string(profile.strings[id]));
  };
  bool has_op = false;
  for (const FlameId id : innermost_first) {
    const FlameFrame& level = flame[id];
    const Site& site = profile.sites[level.site];
    if (level.role == Role::kKernel && id == innermost_first.front()) {
      add(ExactTerm(Field::kNode, text(site.node)));
      has_op = site.op_type == kNoString;
    } else if (level.role == Role::kOp && !std::exchange(has_op, true)) {
      add(ExactTerm(Field::kOpType, text(site.op_type)));
    } else if (level.role == Role::kScope) {
      add(SubtreeTerm(Field::kScope, profile.strings[site.scope].substr(0, level.scope_length)));
      break;
    } else if (level.role == Role::kCall) {
      const Frame& call = profile.stacks[level.stack];
      add(ExactTerm(Field::kFile, text(call.file)));
      if (call.line > 0) add(ExactTerm(Field::kLine, int64_t{call.line}));
      break;
    }
  }
  return query;
}

}  // namespace oplens::ui
