#include "ui/terminal/curses_terminal.h"
#include "ui/built_in_terminfo.h"

#include <unistd.h>
#include <utf8.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "ui/screen/glyphs.h"

#define NCURSES_NOMACROS
#include <ncurses.h>

namespace oplens::ui {
namespace {

// Codes for the sequences that terminfo does not describe.
constexpr int kMouseReport = KEY_MAX + 1000;
constexpr int kPasteStart = KEY_MAX + 1001;
constexpr int kPasteEnd = KEY_MAX + 1002;
constexpr int kOldMouseReport = KEY_MAX + 1003;

// tmux passes some keys on in a form that the TERM outside it does not list.
constexpr std::array<std::pair<const char*, int>, 8> kExtraSequences = {{
    {"\x1b[1~", KEY_HOME},
    {"\x1b[4~", KEY_END},
    {"\x1b[H", KEY_HOME},
    {"\x1b[F", KEY_END},
    {"\x1b[<", kMouseReport},
    {"\x1b[M", kOldMouseReport},
    {"\x1b[200~", kPasteStart},
    {"\x1b[201~", kPasteEnd},
}};

constexpr std::array<std::pair<int, std::string_view>, 13> kKeyNames = {{
    {KEY_UP, "Up"},
    {KEY_DOWN, "Down"},
    {KEY_LEFT, "Left"},
    {KEY_RIGHT, "Right"},
    {KEY_PPAGE, "PgUp"},
    {KEY_NPAGE, "PgDn"},
    {KEY_HOME, "Home"},
    {KEY_END, "End"},
    {KEY_BTAB, "Shift-Tab"},
    {KEY_F(1), "F1"},
    {KEY_ENTER, "Enter"},
    {KEY_BACKSPACE, "Backspace"},
    {KEY_DC, "Delete"},
}};

struct Ink {
  short of_8;
  short of_256;  // Middle tones, which read on both dark and light backgrounds.
};

// By Color. -1 is the terminal's own.
constexpr std::array<Ink, kColorCount> kPalette = {{
    {-1, -1},              // kDefault
    {-1, 244},             // kMuted
    {COLOR_CYAN, 32},      // kAccent
    {COLOR_GREEN, 35},     // kBar
    {COLOR_MAGENTA, 166},  // kMatch
    {COLOR_MAGENTA, 172},  // kWarning
    {COLOR_RED, 160},      // kError
    {COLOR_MAGENTA, 134},  // kKeyword
    {COLOR_GREEN, 64},     // kString
}};

// By Tint, from 1. Dark text reads on each, and each shows on dark and light backgrounds.
constexpr std::array<Ink, kTintCount> kTints = {{
    {COLOR_YELLOW, 174},
    {COLOR_YELLOW, 173},
    {COLOR_YELLOW, 179},
    {COLOR_GREEN, 143},
    {COLOR_GREEN, 107},
    {COLOR_GREEN, 72},
    {COLOR_CYAN, 73},
    {COLOR_CYAN, 74},
    {COLOR_CYAN, 110},
    {COLOR_MAGENTA, 104},
    {COLOR_MAGENTA, 140},
    {COLOR_MAGENTA, 175},
}};

// The pairs are those of the colours, and then two for each tint.
short PairOf(const Style& style) {
  if (style.tint == 0) return static_cast<short>(style.color);
  return static_cast<short>(kColorCount + 2 * (style.tint - 1) + (style.is_filled ? 1 : 0));
}

bool IsSet(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

// The red, green and blue of one of xterm's colours from 16 on: a cube of 6 levels, and then greys.
int DirectColour(int index) {
  constexpr int kFirstOfCube = 16;
  constexpr int kFirstGrey = 232;
  if (index >= kFirstGrey) return (8 + 10 * (index - kFirstGrey)) * 0x010101;
  constexpr std::array kLevels = {1, 95, 135, 175, 215, 255};  // Small numbers are the theme's own.
  index -= kFirstOfCube;
  return kLevels.at(index / 36) << 16 | kLevels.at(index / 6 % 6) << 8 | kLevels.at(index % 6);
}

// A terminal such as xterm-direct has no palette, and takes a colour's number for its RGB.
int ColourOf(Ink ink) {
  constexpr int kDirectColours = 1 << 24;
  if (COLORS < 256) return ink.of_8;
  return COLORS >= kDirectColours && ink.of_256 >= 0 ? DirectColour(ink.of_256) : ink.of_256;
}

bool StartColours() {
  if (IsSet("NO_COLOR") || !has_colors() || start_color() != OK || use_default_colors() != OK) {
    return false;
  }
  for (int pair = 1; pair < std::ssize(kPalette); ++pair)
    init_extended_pair(pair, ColourOf(kPalette.at(pair)), -1);
  constexpr Ink kTrueBlack = {COLOR_BLACK, 16};  // Themes redefine the first 16.
  for (Tint tint = 1; tint <= kTintCount; ++tint) {
    const int hue = ColourOf(kTints.at(tint - 1));
    init_extended_pair(PairOf({.tint = tint}), hue, -1);
    init_extended_pair(PairOf({.tint = tint, .is_filled = true}), ColourOf(kTrueBlack), hue);
  }
  return true;
}

void DefineKeys() {
  for (const auto& [sequence, code] : kExtraSequences) {
    define_key(sequence, 0);  // It may be taken, as "\e[<" is by ncurses' own mouse handling.
    define_key(sequence, code);
  }
}

std::string Capability(const char* name) {
  const char* const value = tigetstr(name);
  return value == nullptr ? "" : value;
}

std::string CharacterText(wint_t character) {
  std::string text;
  if (character <= 0x10ffff) utf8::unchecked::append(character, std::back_inserter(text));
  return ValidUtf8(text);
}

std::string CharacterKey(wint_t character) {
  switch (character) {
    case '\n':
    case '\r':
      return "Enter";
    case '\t':
      return "Tab";
    case '\x1b':
      return "Esc";
    case '\b':
    case '\x7f':
      return "Backspace";
    default:
      return character < ' ' ? std::string{'^', static_cast<char>('@' + character)}
                             : CharacterText(character);
  }
}

// On a slow link, the rest of a sequence may come late.
constexpr int kPatienceMs = 100;

// Reads the rest of a control sequence, through its final letter.
std::string ReadRestOfSequence() {
  constexpr size_t kLongest = 32;
  wtimeout(stdscr, kPatienceMs);
  std::string sequence;
  wint_t character = 0;
  while (sequence.size() < kLongest && character < '@' && wget_wch(stdscr, &character) == OK) {
    sequence += static_cast<char>(character);
  }
  wtimeout(stdscr, 0);
  return sequence;
}

// Columns and rows count from 1.
std::optional<Event> MouseEvent(int button, int column, int row) {
  constexpr int kModifiers = 4 | 8 | 16;
  const auto event = [&](Event::Type type) {
    return Event{.type = type, .x = column - 1, .y = row - 1};
  };
  switch (button & ~kModifiers) {
    case 0:
      return event(Event::Type::kClick);
    case 64:
      return event(Event::Type::kWheelUp);
    case 65:
      return event(Event::Type::kWheelDown);
    default:
      return std::nullopt;
  }
}

// The report reads "BUTTON;X;Y", and ends in M for a press and m for a release.
std::optional<Event> ReadMouseReport() {
  const std::string report = ReadRestOfSequence();
  if (!report.ends_with('M')) return std::nullopt;
  const auto fields = Split(std::string_view(report).substr(0, report.size() - 1), ';');
  if (fields.size() != 3) return std::nullopt;
  const auto number = [&](size_t field) {
    return ParseInteger<int16_t>(fields[field]).value_or(-1);
  };
  return MouseEvent(number(0), number(1), number(2));
}

// A terminal that lacks that form, as an old GNU screen does, sends the three as bytes instead.
std::optional<Event> ReadOldMouseReport() {
  std::array<int, 3> numbers = {};
  wtimeout(stdscr, kPatienceMs);
  for (int& number : numbers) number = wgetch(stdscr) - ' ';
  wtimeout(stdscr, 0);
  return MouseEvent(numbers[0], numbers[1], numbers[2]);
}

// After an Esc. A sequence that nothing describes must not run as the keys Esc, "[" and so on.
bool SkipUnknownSequence() {
  wint_t next = 0;
  const int status = wget_wch(stdscr, &next);
  if (status == OK && next == '[') {
    ReadRestOfSequence();
    return true;
  }
  if (status == OK) unget_wch(static_cast<wchar_t>(next));
  if (status == KEY_CODE_YES) ungetch(static_cast<int>(next));
  return false;
}

void DrawCell(const Canvas::Cell& cell, bool unicode, bool coloured) {
  const Style& style = cell.style;
  attr_t attributes = A_NORMAL;
  if (style.bold) attributes |= A_BOLD;
  if (style.reverse) attributes |= A_REVERSE;
  if (style.underline) attributes |= A_UNDERLINE;
  if (style.color == Color::kMuted && coloured && COLORS < 256) attributes |= A_DIM;

  std::array<wchar_t, CCHARW_MAX + 1> characters = {};
  std::string_view rest = cell.text;
  for (size_t count = 0; count < CCHARW_MAX && !rest.empty(); ++count) {
    characters.at(count) = static_cast<wchar_t>(TakeGlyph(rest).character);
  }
  if (!unicode) characters = {AsciiLikeness(static_cast<char32_t>(characters[0]))};
  if (wcwidth(characters[0]) < 0) characters = {L'?'};
  cchar_t rendered = {};
  setcchar(&rendered, characters.data(), attributes, coloured ? PairOf(style) : short{0}, nullptr);
  wadd_wch(stdscr, &rendered);
}

}  // namespace

CursesTerminal::CursesTerminal(bool unicode)
    // Standard input may be the trace.
    : unicode_(unicode),
      keyboard_(isatty(STDIN_FILENO) != 0 ? stdin : std::fopen("/dev/tty", "re")) {
  if (keyboard_ == nullptr) {
    throw InputError("there is no terminal to read keys from. Name a view, as in: oplens lp PATH");
  }
  // Exported, these would pin the size through every resize.
  unsetenv("LINES");
  unsetenv("COLUMNS");
  for (const char* name : {static_cast<const char*>(nullptr), "xterm-256color"}) {
    if (screen_ == nullptr) screen_ = newterm(name, stdout, keyboard_);
  }
  if (screen_ == nullptr) {
    setenv("TERMINFO", kBuiltInTerminfo, 1);
    screen_ = newterm("xterm-256color", stdout, keyboard_);
  }
  if (screen_ == nullptr) {
    throw InputError("cannot set up the terminal. Name a view, as in: oplens lp PATH");
  }
  SignalGuard::SetFarewell(Capability("sgr0") + Capability("cnorm") + Capability("rmkx") +
                           Capability("rmcup"));

  raw();  // ^C and ^Z arrive as keys, and ^S does not freeze the screen.
  noecho();
  keypad(stdscr, true);
  wtimeout(stdscr, 0);
  idlok(stdscr, true);
  typeahead(-1);  // The loop itself draws only once the keys are used up.
  constexpr int kEscapeDelayMs = 25;
  if (!IsSet("ESCDELAY")) set_escdelay(kEscapeDelayMs);
  coloured_ = StartColours();
  DefineKeys();
  EnterModes();
}

CursesTerminal::~CursesTerminal() {
  Send(kMouseOff);
  Send(kPasteOff);
  endwin();
  delscreen(screen_);
  if (keyboard_ != stdin) std::fclose(keyboard_);
}

void CursesTerminal::EnterModes() const {
  Send(kPasteOn);
  Send(mouse_on_ ? kMouseOn : kMouseOff);
}

int CursesTerminal::descriptor() const { return fileno(keyboard_); }

Rect CursesTerminal::bounds() const { return {0, 0, getmaxx(stdscr), getmaxy(stdscr)}; }

std::optional<Event> CursesTerminal::Read() {
  wint_t input = 0;
  for (int status = OK; (status = wget_wch(stdscr, &input)) != ERR;) {
    const int code = status == KEY_CODE_YES ? static_cast<int>(input) : 0;
    const bool interrupts = status == OK && input == '\x03';  // The way out if no end ever comes.
    if (paste_ && (code == kPasteEnd || interrupts)) {
      return Event{.type = Event::Type::kPaste, .text = std::exchange(paste_, {}).value_or("")};
    }
    if (paste_) {
      if (status == OK) *paste_ += CharacterText(input);
    } else if (status == OK) {
      const bool is_key = input != '\x1b' || !SkipUnknownSequence();
      if (const std::string key = CharacterKey(input); is_key && !key.empty())
        return Event{.text = key};
    } else if (code == kPasteStart) {
      paste_.emplace();
    } else if (code == kMouseReport || code == kOldMouseReport) {
      if (auto event = code == kMouseReport ? ReadMouseReport() : ReadOldMouseReport())
        return event;
    } else if (const auto* named =
                   std::ranges::find(kKeyNames, code, &std::pair<int, std::string_view>::first);
               named != kKeyNames.end()) {
      return Event{.text = std::string(named->second)};
    }
  }
  return std::nullopt;
}

void CursesTerminal::Show(const Canvas& canvas) {
  for (int y = 0; y < canvas.bounds().height; ++y) {
    for (int x = 0; x < canvas.bounds().width; ++x) {
      if (canvas.At(x, y).text.empty()) continue;
      wmove(stdscr, y, x);
      DrawCell(canvas.At(x, y), unicode_, coloured_);
    }
  }
  curs_set(canvas.cursor ? 1 : 0);
  leaveok(stdscr, !canvas.cursor);
  if (canvas.cursor) wmove(stdscr, canvas.cursor->y, canvas.cursor->x);
  wrefresh(stdscr);
}

void CursesTerminal::SetMouse(bool on) {
  mouse_on_ = on;
  EnterModes();
}

void CursesTerminal::Repaint() { clearok(curscr, true); }

void CursesTerminal::Suspend() {
  Send(kMouseOff);
  Send(kPasteOff);
  endwin();
  SignalGuard::Stop();
  std::raise(SIGWINCH);  // A resize while stopped went unheard.
  wrefresh(stdscr);
  EnterModes();
}

}  // namespace oplens::ui
