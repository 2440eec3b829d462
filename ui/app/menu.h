// A box of choices over the screen.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ui/app/dialog.h"

namespace oplens::ui {

class Menu : public Dialog {
 public:
  struct Item {
    std::string name;
    std::string help;
  };
  enum class Choice : uint8_t { kOne, kSequence };
  // Gets the indexes of the chosen items, in the order chosen. There is at least one.
  using Chosen = std::function<void(const std::vector<size_t>&)>;

  Menu(std::string title, std::vector<Item> items, size_t selected, Choice choice, Chosen chosen);

  Reply Handle(const Event& event) override;
  Reply HandleMouse(std::optional<Request> request) override;
  void Draw(Canvas& canvas, const std::string& summary) override;

 private:
  Reply Act(Request request);
  void Toggle();
  bool SelectStartingWith(const std::string& letters);
  // The marked items, and then the selected one.
  std::vector<size_t> Result() const;
  std::string Title() const;

  std::string title_;
  std::vector<Item> items_;
  size_t selected_;
  Choice choice_;
  Chosen chosen_;
  std::vector<size_t> sequence_;
  std::string typed_;               // The start of the selected name, if the last keys spelled it.
  std::optional<size_t> unmarked_;  // The item that the last toggle took out.
};

}  // namespace oplens::ui
