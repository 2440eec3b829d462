#include "ui/input/bindings.h"

#include <algorithm>

namespace oplens::ui {

std::span<const BindingGroup> BindingGroups() {
  using enum Action;
  static const std::vector<BindingGroup> kGroups = {
      {"Move",
       {KeyContext::kGlobal},
       {
           {{"k", "Up"}, {kUp}, "Up"},
           {{"j", "Down"}, {kDown}, "Down"},
           {{"h", "Left"}, {kLeft}, "Left, collapse, or less speedup"},
           {{"l", "Right"}, {kRight}, "Right, expand, or more speedup"},
           {{"b", "PgUp"}, {kPageUp}, "A page up"},
           {{" ", "PgDn"}, {kPageDown}, "A page down"},
           {{"^U"}, {kHalfPageUp}, "Half a page up"},
           {{"^D"}, {kHalfPageDown}, "Half a page down"},
           {{"g", "Home"}, {kFirst}, "First row"},
           {{"G", "End"}, {kLast}, "Last row"},
       }},
      {"Find",
       {KeyContext::kGlobal},
       {
           {{"/", "&", "\\"}, {kFilter}, "Filter as you type"},
           {{"^F"}, {kSearch}, "Search the view's text"},
           {{"n"}, {kNextMatch}, "Next match"},
           {{"N"}, {kPreviousMatch}, "Previous match"},
           {{"#"}, {kSameName}, "Next row of the same name"},
           {{"{"}, {kPreviousStep}, "Keep the previous step"},
           {{"}"}, {kNextStep}, "Keep the next step"},
       }},
      {"Navigate",
       {KeyContext::kGlobal},
       {
           {{"Enter"}, {kOpen}, "Drill in, to the source"},
           {{"e"}, {kNextSlowest}, "Executions, slowest first"},
           {{"v"}, {kSource}, "Source of the hottest line"},
           {{"Esc"}, {kEscape}, "Zoom out, or clear filter"},
           {{"["}, {kBack}, "Back"},
           {{"]"}, {kForward}, "Forward"},
           {{"q"}, {kBackOrQuit}, "Back; at the top, quit"},
           {{"Q"}, {kQuit}, "Quit"},
           {{"^C"}, {kInterrupt}, "Cancel, or else quit"},
       }},
      {"Views",
       {KeyContext::kGlobal},
       {
           {{"0"}, {kShowTab, 0}, "Overview"},
           {{"1"}, {kShowTab, 1}, "Profile"},
           {{"2"}, {kShowTab, 2}, "Source"},
           {{"3"}, {kShowTab, 3}, "Tree"},
           {{"4"}, {kShowTab, 4}, "Flame graph"},
           {{"5"}, {kShowTab, 5}, "Timeline"},
           {{"6"}, {kShowTab, 6}, "Memory"},
           {{"7"}, {kOtherViews}, "A menu of the other views"},
           {{"!"}, {kShowFindings}, "Findings: what slows the run"},
           {{"J"}, {kToggleJob}, "Whole job, or traced steps"},
           {{"W"}, {kShowWhatIf}, "What if this were faster"},
           {{"Tab"}, {kNextTab}, "Next view"},
           {{"Shift-Tab"}, {kPreviousTab}, "Previous view"},
           {{"?", "F1"}, {kHelp}, "This help"},
       }},
      {"Tables and trees",
       {KeyContext::kProfile, KeyContext::kTree, KeyContext::kTable, KeyContext::kTimeline},
       {
           {{"<"}, {kSortLeft}, "Sort by the previous column"},
           {{">"}, {kSortRight}, "Sort by the next column"},
           {{"I"}, {kInvertSort}, "Invert the order"},
           {{"+"}, {kExpand}, "Expand the group"},
           {{"-"}, {kCollapse}, "Collapse the group"},
           {{"*"}, {kToggleAll}, "Expand or collapse all"},
       }},
      {"Profile, whatif, roofline and diff",
       {KeyContext::kProfile, KeyContext::kTable},
       {{{"="}, {kPickGrouping}, "Pick the grouping"}}},
      {"Tree and flame graph",
       {KeyContext::kTree, KeyContext::kFlame},
       {
           {{"H"}, {kHottest}, "Follow the hottest path"},
           {{"c"}, {kToggleCallers}, "Callers or callees"},
       }},
      {"Source",
       {KeyContext::kSource},
       {
           {{"H"}, {kHottest}, "Hottest line"},
           {{","}, {kPreviousItem}, "Previous line with a cost"},
           {{"."}, {kNextItem}, "Next line with a cost"},
       }},
      {"Timeline and memory",
       {KeyContext::kTimeline, KeyContext::kMemory},
       {
           {{"w"}, {kZoomIn}, "Zoom in; so does the wheel"},
           {{"s"}, {kZoomOut}, "Zoom out"},
           {{"a"}, {kPanLeft}, "Pan left"},
           {{"d"}, {kPanRight}, "Pan right"},
           {{"f"}, {kFit}, "Fit the event, step, or all"},
           {{"m"}, {kMark}, "Mark each end of a range"},
           {{","}, {kPreviousItem}, "Previous event"},
           {{"."}, {kNextItem}, "Next event"},
           {{"H"}, {kHottest}, "Longest idle gap; the peak"},
       }},
      {"Timeline",
       {KeyContext::kTimeline},
       {
           {{"o"}, {kFollowLaunch}, "Between launch and kernel"},
           {{"E"}, {kPreviousSlowest}, "Back to a slower execution"},
           {{")"}, {kNextOnPath}, "On along the critical path"},
           {{"("}, {kPreviousOnPath}, "Back along it"},
       }},
      {"Memory",
       {KeyContext::kMemory},
       {
           {{"<"}, {kSortLeft}, "Previous allocator, by peak"},
           {{">"}, {kSortRight}, "Next allocator"},
       }},
      {"Other",
       {KeyContext::kGlobal},
       {
           {{":"}, {kCommand}, "Command; '> file' saves it"},
           {{"x"}, {kNextCost}, "Switch the cost shown"},
           {{"T"}, {kTogglePerStep}, "Per step, or totals"},
           {{"t"}, {kNextVariant}, "Next tree, section, or chart"},
           {{"i"}, {kToggleDetail}, "Detail pane on or off"},
           {{"p"}, {kTogglePython}, "Python frames on or off"},
           {{"R"}, {kPickRun}, "Pick a run of the folder"},
           {{"S"}, {kSnap}, "Record a watched job's steps"},
           {{"y"}, {kCopy}, "Copy the name or location"},
           {{"r"}, {kReset}, "Reset the filter and view"},
           {{"M"}, {kToggleMouse}, "Mouse on or off"},
           {{"^L"}, {kRedraw}, "Redraw"},
           {{"^Z"}, {kSuspend}, "Suspend"},
       }},
      {"At a prompt",
       {KeyContext::kPrompt},
       {
           {{"Enter"}, {kAccept}, "Accept"},
           {{"Esc", "^C"}, {kCancel}, "Cancel"},
           {{"Tab"}, {kComplete}, "Complete"},
           {{"Up"}, {kOlder}, "Older line with this start"},
           {{"Down"}, {kNewer}, "Newer line"},
           {{"Left"}, {kCursorLeft}, "Left"},
           {{"Right"}, {kCursorRight}, "Right"},
           {{"^A", "Home"}, {kLineStart}, "Start of the line"},
           {{"^E", "End"}, {kLineEnd}, "End of the line"},
           {{"Backspace"}, {kEraseBefore}, "Erase a character"},
           {{"^D", "Delete"}, {kEraseUnder}, "Erase under the cursor"},
           {{"^W"}, {kEraseWord}, "Erase a word"},
           {{"^U"}, {kEraseToStart}, "Erase to the start"},
           {{"^K"}, {kEraseToEnd}, "Erase to the end"},
           {{"^P"}, {kUp}, "Select the row above"},
           {{"^N"}, {kDown}, "Select the row below"},
           {{"^L"}, {kRedraw}, "Redraw"},
           {{"^Z"}, {kSuspend}, "Suspend"},
       }},
  };
  return kGroups;
}

std::optional<Request> Lookup(KeyContext context, std::string_view key) {
  for (const BindingGroup& group : BindingGroups()) {
    const auto applies_in = [&](KeyContext each) {
      return each == context || (each == KeyContext::kGlobal && context != KeyContext::kPrompt);
    };
    if (std::ranges::none_of(group.contexts, applies_in)) continue;
    for (const Binding& binding : group.bindings) {
      if (std::ranges::count(binding.keys, key) > 0) return binding.request;
    }
  }
  return std::nullopt;
}

}  // namespace oplens::ui
