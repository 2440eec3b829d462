#include "tests/support/test_app.h"

#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

FakeHost HostOf(Profile profile, std::map<std::string, std::string> files) {
  FakeHost host;
  host.load = [held = std::make_shared<Profile>(std::move(profile))](auto&&...) {
    return std::move(*held);
  };
  host.files = std::move(files);
  return host;
}

}  // namespace

ui::PromptCommand FakeHost::Parse(std::string_view line, const Query& current) const {
  std::vector<std::string_view> words = Split(Trim(line), ' ');
  ui::PromptCommand command;
  if (words.size() > 2 && words[words.size() - 2] == ">") {
    command.save_to = words.back();
    words.resize(words.size() - 2);
  }
  if (!IsAnyOf(words[0], {"lp", "ps", "info"})) throw UsageError("unknown command '{}'", words[0]);
  if (words[0] == "lp" && words.size() > 1)
    command.query = QueryOf({{"by", std::string(words[1])}});
  if (words[0] == "ps" && words.size() > 1) command.query.source.file = words[1];
  command.query.view = words[0];
  command.query.filter = current.filter;
  return command;
}

std::vector<std::string> FakeHost::Complete(std::string_view line,
                                            const Profile& /*profile*/) const {
  std::vector<std::string> words = {"file", "function", "lp"};
  std::erase_if(
      words, [&](const std::string& word) { return !word.starts_with(Split(line, ' ').back()); });
  return words;
}

SourceReader FakeHost::source_reader() const {
  return [sources = files](const Profile&, std::string_view path,
                           const auto&) -> std::optional<SourceText> {
    const auto found = sources.find(std::string(path));
    if (found == sources.end()) return std::nullopt;
    return SourceText::FromBytes(found->first, found->second);
  };
}

// Saves the first column alone.
ui::Saver FakeHost::PrepareSave(const ViewInput& input, const std::string& path) const {
  return [this, path, table = FindView(input.query.view)->run(input)](const Work& work) {
    while_saving(work);
    Lines values;
    for (size_t row = 0; row < table.size; ++row)
      values.push_back(FormatValue(table.cell(row, 0), Unit::kIndex));
    files[path] = Join(values, ",");
    return table.warnings;
  };
}

std::vector<ui::Event> Keys(std::string_view script) {
  std::vector<ui::Event> keys;
  while (!script.empty()) {
    std::string_view key = TakeGlyph(script).bytes;
    if (key == "<") {
      key = script.substr(0, script.find('>'));
      script.remove_prefix(key.size() + 1);
    }
    keys.push_back({.text = std::string(key == "lt" ? "<" : key)});
  }
  return keys;
}

TestApp::TestApp(Size screen, Profile profile, std::map<std::string, std::string> files,
                 const Query& start)
    : size(screen), host(HostOf(std::move(profile), std::move(files))), app(host, terminal, start) {
  Settle();
}

// Workers take jobs in order, so once an empty job has answered, those before it have too.
void TestApp::Settle() {
  ui::Session& session = app.session();
  const auto await = [&](const std::function<bool()>& pending) {
    while (pending()) session.mailbox().Deliver(std::chrono::seconds(1));
  };
  await([&] { return session.busy(); });
  session.FinishSaving();
  const ui::Ticket after_verdict =
      session.query_worker().Submit([](const Work&) { return ui::Delivery(); }, {});
  await([&] { return after_verdict.pending(); });
  for (int round = 0; round < 2; ++round) {  // A search moves the cursor, which asks for details.
    Draw();
    const ui::Ticket last =
        session.side_worker().Submit([](const Work&) { return ui::Delivery(); }, {});
    await([&] { return last.pending(); });
  }
}

void TestApp::Send(const ui::Event& event) {
  app.Handle(event);
  Settle();
}

void TestApp::Type(std::string_view script) {
  for (const ui::Event& key : Keys(script)) Send(key);
}

void TestApp::Click(std::string_view text) {
  const std::string screen = Draw().Text();
  int y = 0;
  for (const std::string_view line : Split(screen, '\n')) {
    if (Contains(line, text)) {
      Send({.type = ui::Event::Type::kClick, .x = Width(line.substr(0, line.find(text))), .y = y});
      return;
    }
    ++y;
  }
  throw Error("the screen does not show '{}':\n{}", text, screen);
}

std::string TestApp::TextWhere(const std::function<bool(ui::Style)>& wanted) {
  const ui::Canvas& canvas = Draw();
  std::string text;
  for (int y = 0; y < size.rows; ++y) {
    for (int x = 0; x < size.columns; ++x) {
      const std::string cell = wanted(canvas.At(x, y).style) ? canvas.At(x, y).text : " ";
      if (cell != " " || !text.ends_with(' ')) text += cell;
    }
  }
  return std::string(Trim(text));
}

std::string TestApp::Selected() {
  return TextWhere([](ui::Style style) { return style.reverse; });
}

std::string TestApp::Lit() {
  return TextWhere([](ui::Style style) { return style.underline; });
}

}  // namespace oplens::test
