// The table of keys. Dispatch and the help page both read it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace oplens::ui {

enum class Action : uint8_t {
  // Moving.
  kUp,
  kDown,
  kLeft,
  kRight,
  kPageUp,
  kPageDown,
  kHalfPageUp,
  kHalfPageDown,
  kFirst,
  kLast,
  kScroll,     // By `argument` lines.
  kGoToLine,   // `argument` is an index among the view's lines.
  kClickLine,  // Likewise; on the selected line it opens.
  // Views and history.
  kShowTab,
  kOtherViews,
  kNextTab,
  kPreviousTab,
  kShowInfo,
  kShowFindings,
  kShowWhatIf,
  kHelp,
  kOpen,
  kOpenLine,  // `argument` is an index among the view's lines.
  kEscape,
  kBack,
  kForward,
  kBackOrQuit,
  kQuit,
  kInterrupt,
  // Finding.
  kFilter,
  kSearch,
  kNextMatch,
  kPreviousMatch,
  kSameName,
  // Others.
  kCommand,
  kSource,
  kNextCost,
  kTogglePython,
  kToggleJob,
  kTogglePerStep,
  kPickRun,
  kSnap,
  kPreviousStep,
  kNextStep,
  kCopy,
  kReset,
  kToggleMouse,
  kRedraw,
  kSuspend,
  // The table.
  kSortLeft,
  kSortRight,
  kSortBy,  // `argument` says which column, in the view's own terms.
  kInvertSort,
  kPickGrouping,
  kToggleDetail,
  kExpand,
  kCollapse,
  kToggleAll,
  kToggleLine,  // `argument` is an index among the view's lines.
  // Trees and pictures.
  kNextVariant,
  kToggleCallers,
  kHottest,
  kNextSlowest,
  kPreviousSlowest,
  kNextOnPath,
  kPreviousOnPath,
  kZoomIn,
  kZoomOut,
  kPanLeft,
  kPanRight,
  kFit,
  kMark,
  kFollowLaunch,
  kSetSpeedup,  // `argument` is a place among those that are offered.
  kPoint,       // A click in a picture.

  // The source and the timeline.
  kPreviousItem,
  kNextItem,
  // The prompt.
  kAccept,
  kCancel,
  kComplete,
  kOlder,
  kNewer,
  kCursorLeft,
  kCursorRight,
  kLineStart,
  kLineEnd,
  kEraseBefore,
  kEraseUnder,
  kEraseWord,
  kEraseToStart,
  kEraseToEnd,
};

// A key and a click both become one of these.
struct Request {
  Action action;
  int64_t argument = 0;
  // Of the mouse, if it made the request.
  int x = -1;
  int y = -1;
};

enum class KeyContext : uint8_t {
  kGlobal,
  kProfile,
  kTree,
  kTable,
  kSource,
  kFlame,
  kTimeline,
  kMemory,
  kPrompt
};

struct Binding {
  std::vector<std::string_view> keys;
  Request request;
  std::string_view help;
};

struct BindingGroup {
  std::string_view title;
  std::vector<KeyContext> contexts;
  std::vector<Binding> bindings;
};

std::span<const BindingGroup> BindingGroups();

// The global keys work in every context but the prompt's.
std::optional<Request> Lookup(KeyContext context, std::string_view key);

}  // namespace oplens::ui
