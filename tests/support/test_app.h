// The whole interface with no terminal and no files: keys go in, and screens come out as text.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "analysis/base/error.h"
#include "ui/app/app.h"

namespace oplens::test {

// A line at the prompt is "lp KEYS", "ps FILE" or "info", and perhaps "> PATH".
class FakeHost : public ui::Host {
 public:
  std::string Snap(const Work& /*work*/) const override { return "job/snap-1"; }
  std::string Title() const override { return "run/"; }
  ui::PromptCommand Parse(std::string_view line, const Query& current) const override;
  std::vector<std::string> Complete(std::string_view line, const Profile& profile) const override;
  std::string Help(std::string_view view) const override { return "About " + std::string(view); }
  SourceReader source_reader() const override;
  bool WouldOverwrite(const std::string& path, const Profile& /*profile*/) const override {
    return files.contains(path);
  }
  Profile Load(const LoadOptions& options, Progress& progress, const Work& work,
               const FirstLook& first_look) override {
    look = first_look;
    return load(options, progress, work);
  }
  std::vector<std::string> FilesToSave(const Query& /*query*/, const std::string& path,
                                       const Profile& /*profile*/) const override {
    return {path};
  }
  ui::Saver PrepareSave(const ViewInput& input, const std::string& path) const override;

  std::function<Profile(const LoadOptions&, Progress&, const Work&)> load;
  FirstLook look;  // For `load` to call.
  std::function<void(const Work&)> while_saving = [](const Work&) {};
  mutable std::map<std::string, std::string> files;  // Source text, and what was saved.
};

class FakeTerminal : public ui::TerminalControl {
 public:
  void Copy(std::string_view text) override { clipboard = text; }
  void SetMouse(bool on) override { mouse = on; }
  void Repaint() override {}
  void Suspend() override {}

  std::string clipboard;
  bool mouse = true;
};

struct Size {
  int columns;
  int rows;
};

// "ab<Enter>" is three keys, and "<lt>" is the key "<".
std::vector<ui::Event> Keys(std::string_view script);

class TestApp {
 public:
  TestApp(Size screen, Profile profile, std::map<std::string, std::string> files = {},
          const Query& start = {});

  // Each of these waits for the work that it causes.
  void Type(std::string_view script);
  void Send(const ui::Event& event);
  // Clicks the first place where the screen shows `text`.
  void Click(std::string_view text);

  // Starts with a line break, so that a raw string can hold it squarely.
  std::string Screen() { return "\n" + Draw().Text(); }
  bool Shows(std::string_view text) { return Screen().find(text) != std::string::npos; }
  // The text in reverse video, and the text that is lit as a match.
  std::string Selected();
  std::string Lit();

  const ui::Canvas& Draw() { return app.Draw(size.columns, size.rows); }
  const Query& query() { return app.session().query(); }

  Size size;
  FakeHost host;
  FakeTerminal terminal;
  ui::App app;

 private:
  void Settle();
  std::string TextWhere(const std::function<bool(ui::Style)>& wanted);
};

}  // namespace oplens::test
