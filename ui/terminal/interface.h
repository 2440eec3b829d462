// Runs the application in the real terminal.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ui/host.h"

namespace oplens::ui {

class App;

// Whether standard output is a terminal that can show a full screen.
bool HasUsableTerminal();

class Interface {
 public:
  Interface(Host& host, Query start, bool unicode);
  ~Interface();

  // Returns when the user quits, with the terminal restored; or else with why it had to end.
  std::optional<std::string> Run();

  // Null if none was loaded.
  const Profile* profile() const;

 private:
  std::optional<std::string> RunInTerminal();

  Host& host_;
  Query start_;
  bool unicode_;
  std::unique_ptr<App> app_;  // Outlives the terminal, which must never wait for a worker.
};

}  // namespace oplens::ui
