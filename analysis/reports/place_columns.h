// The columns that say where in the source a row is.
#pragma once

#include "analysis/query/fields.h"
#include "analysis/query/table_of.h"
#include "analysis/source/places.h"

namespace oplens {

// `file`, `line` and `function` for programs, and the three as `place` for people.
template <typename Item>
void AddPlaceColumns(const Profile& profile, bool for_people, StackId (*stack_of)(const Item&),
                     std::vector<TableColumn<Item>>& columns) {
  const auto add = [&](Heading heading, auto value_of) {
    columns.push_back({heading, [&profile, stack_of, value_of](const Item& item) -> Value {
                         const StackId stack = stack_of(item);
                         return stack == kNoStack ? Value() : value_of(profile.stacks[stack]);
                       }});
  };
  if (for_people) {
    add({"place", "Line", Unit::kCode},
        [&profile](const Frame& frame) { return Value(PlaceName(profile, frame)); });
    return;
  }
  add(Spec(Field::kFile).heading,
      [&profile](const Frame& frame) { return TextOrNull(profile.strings[frame.file]); });
  add(Spec(Field::kLine).heading,
      [](const Frame& frame) { return frame.line > 0 ? Value(int64_t{frame.line}) : Value(); });
  add(Spec(Field::kFunction).heading,
      [&profile](const Frame& frame) { return TextOrNull(profile.strings[frame.function]); });
}

}  // namespace oplens
