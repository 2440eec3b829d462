#include "ui/app/menu.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "ui/screen/glyphs.h"

namespace oplens::ui {
namespace {

void DrawBox(Canvas& canvas, Rect box) {
  canvas.Fill(box, kPost, kMuted);
  canvas.Fill(box.Inset(1), " ");
  for (const bool is_top : {true, false}) {
    const Rect edge = box.Row(is_top ? 0 : box.height - 1);
    canvas.Fill(edge, kRule, kMuted);
    canvas.Put(edge, is_top ? "┌" : "└", kMuted);
    canvas.PutRight(edge, {{is_top ? "┐" : "┘", kMuted}});
  }
}

}  // namespace

Menu::Menu(std::string title, std::vector<Item> items, size_t selected, Choice choice,
           Chosen chosen)
    : title_(std::move(title)),
      items_(std::move(items)),
      selected_(selected),
      choice_(choice),
      chosen_(std::move(chosen)) {}

Dialog::Reply Menu::Handle(const Event& event) {
  if (event.type != Event::Type::kKey) return {};
  const std::string so_far = std::exchange(typed_, {});
  if (!so_far.empty() && SelectStartingWith(so_far + event.text)) return {};
  if (choice_ == Choice::kSequence && IsAnyOf(event.text, {" ", ">", ","})) {
    Toggle();
  } else if (IsAnyOf(event.text, {"j", "k", "g", "G", "q", "Q"}) || event.text.size() > 1) {
    if (const auto request = Lookup(KeyContext::kGlobal, event.text)) return Act(*request);
  } else {
    SelectStartingWith(event.text);
  }
  return {};
}

Dialog::Reply Menu::HandleMouse(std::optional<Request> request) {
  return request ? Act(*request) : Reply{.done = true};
}

Dialog::Reply Menu::Act(Request request) {
  const size_t count = items_.size();
  switch (request.action) {
    case Action::kUp:
      selected_ = (selected_ + count - 1) % count;
      break;
    case Action::kDown:
      selected_ = (selected_ + 1) % count;
      break;
    case Action::kScroll:
      return Act({request.argument < 0 ? Action::kUp : Action::kDown});
    case Action::kFirst:
    case Action::kPageUp:
      selected_ = 0;
      break;
    case Action::kLast:
    case Action::kPageDown:
      selected_ = count - 1;
      break;
    case Action::kToggleLine:
      selected_ = static_cast<size_t>(request.argument);
      Toggle();
      break;
    case Action::kOpenLine:
      selected_ = static_cast<size_t>(request.argument);
      [[fallthrough]];
    case Action::kOpen:
      chosen_(Result());
      return {.done = true};
    case Action::kEscape:
    case Action::kBackOrQuit:
    case Action::kInterrupt:
      return {.done = true};
    case Action::kQuit:
    case Action::kRedraw:
    case Action::kSuspend:
      return {.pass_on = request};
    default:
      break;
  }
  return {};
}

void Menu::Toggle() {
  unmarked_.reset();
  if (std::erase(sequence_, selected_) > 0) {
    unmarked_ = selected_;
  } else {
    sequence_.push_back(selected_);
  }
}

bool Menu::SelectStartingWith(const std::string& letters) {
  const auto item = std::ranges::find_if(
      items_, [&](const Item& each) { return each.name.starts_with(letters); });
  if (item == items_.end()) return false;
  selected_ = static_cast<size_t>(item - items_.begin());
  typed_ = letters;
  return true;
}

std::vector<size_t> Menu::Result() const {
  std::vector<size_t> result = sequence_;
  const bool is_left_out = unmarked_ == selected_ && !sequence_.empty();
  if (std::ranges::count(result, selected_) == 0 && !is_left_out) result.push_back(selected_);
  return result;
}

std::string Menu::Title() const {
  if (choice_ == Choice::kOne) return fmt::format(" {} ", title_);
  std::vector<std::string> names;
  for (const size_t index : Result()) names.push_back(items_[index].name);
  return fmt::format(" {} {} ", title_, Join(names, " > "));
}

void Menu::Draw(Canvas& canvas, const std::string& /*summary*/) {
  const std::string_view hint = choice_ == Choice::kOne ? " Enter opens, Esc cancels "
                                                        : " Space adds a level, Enter applies ";
  constexpr int kMarkWidth = 3;
  int name_width = 0;
  int help_width = 0;
  for (const Item& item : items_) {
    name_width = std::max(name_width, Width(Printable(item.name)) + 2);
    help_width = std::max(help_width, Width(item.help));
  }
  const Rect screen = canvas.bounds();
  const int wanted = std::max(kMarkWidth + name_width + help_width, Width(hint)) + 4;
  const int height = std::min(static_cast<int>(items_.size()) + 2, screen.height);
  const Rect box = {std::min(1, screen.width - std::min(wanted, screen.width)),
                    std::min(3, screen.height - height), std::min(wanted, screen.width), height};
  DrawBox(canvas, box);
  canvas.Put(box.Inset(1), ElideStart(Title(), box.width - 2), kBold);
  canvas.Put(box.Inset(1).Row(height - 1), hint, kMuted);

  canvas.RemoveLinks();
  const auto page = static_cast<size_t>(std::max(height - 2, 0));
  const size_t top = selected_ < page ? 0 : selected_ + 1 - page;
  for (size_t index = top; index < top + page; ++index) {
    const Rect row = box.Inset(1).Row(static_cast<int>(index - top) + 1);
    const auto place = std::ranges::find(sequence_, index);
    const std::string mark =
        place == sequence_.end() ? "" : std::to_string(place - sequence_.begin() + 1);
    canvas.Put(row, {{PadLeft(mark, kMarkWidth - 1) + " ", kAccent},
                     {PadRight(Printable(items_[index].name), name_width)},
                     {ElideEnd(items_[index].help, row.width - kMarkWidth - name_width), kMuted}});
    if (index == selected_) canvas.Reverse(row);
    canvas.Link(row, {Action::kOpenLine, static_cast<int64_t>(index)});
    if (choice_ == Choice::kSequence) {
      canvas.Link({row.x, row.y, kMarkWidth}, {Action::kToggleLine, static_cast<int64_t>(index)});
    }
  }
}

}  // namespace oplens::ui
