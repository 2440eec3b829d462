#include "analysis/text/short_name.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "analysis/text/decimal.h"
#include "analysis/text/display.h"
#include "analysis/text/kernel_words.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

bool IsSignature(std::string_view name) {
  static const RE2 kCall(R"([\w:]+(<.*>)?\(.*\))");
  return name.starts_with("void ") || (Contains(name, "::") && name.ends_with('>')) ||
         RE2::FullMatch(name, kCall);
}

// ROCm leaves some names mangled. They start with each namespace and then the function, each after
// its length: _ZN2ck6kernelI... Empty for any other name.
std::string_view MangledFunction(std::string_view name) {
  if (!name.starts_with("_Z")) return {};
  name.remove_prefix(name.starts_with("_ZN") ? 3 : 2);
  std::string_view function;
  while (true) {
    const size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
    const size_t length = ParseInteger<size_t>(name.substr(0, digits)).value_or(0);
    if (length == 0) return function;
    function = name.substr(digits, length);
    name.remove_prefix(digits + function.size());
  }
}

// Removes the return type, namespaces, lambdas' names and everything in parentheses. A function
// that serves as a scope, as in `copy_kernel(Iter&)::{lambda()#1}`, stays: it names the work.
std::string BareSignature(std::string_view signature) {
  static const RE2 kNoise(
      R"(^void |^std::enable_if<.*?>::type |\(anonymous namespace\)::|<unnamed>::)");
  static const RE2 kNamespace(R"(\w+::)");
  static const RE2 kLambda(R"(::\{lambda#\d+\}|::operator\b( const)?)");
  std::string text(signature);
  RE2::GlobalReplace(&text, kNoise, "");
  RE2::GlobalReplace(&text, kNamespace, "");

  std::string bare;
  int depth = 0;
  for (const char c : text) {
    if (c == '(') ++depth;
    if (depth == 0) bare += c;
    if (c == ')' && depth > 0) --depth;
  }
  RE2::GlobalReplace(&bare, kLambda, "");
  return std::string(Trim(bare));
}

// The template argument most likely to say what a generic kernel computes, or nothing.
std::string TellingArgument(std::string_view arguments) {
  static const RE2 kLongWord(R"(([A-Za-z_]\w{7,}))");
  static const RE2 kPlumbing(
      R"(gpu_(index_)?kernel\w*|\w*(OffsetCalculator|Tensor\w*|Array|Type|Cast))"
      R"(|(A|B)?(Un|Bin)aryFunctor|ReduceOp|func_wrapper_t|BFloat16|unsigned|\w*_kernel_impl_\w*)");
  re2::StringPiece rest(arguments);
  for (std::string word; RE2::FindAndConsume(&rest, kLongWord, &word);) {
    if (!RE2::FullMatch(word, kPlumbing)) return word;
  }
  return {};
}

std::string Shortened(std::string_view name, int width) {
  if (const std::string_view function = MangledFunction(name); !function.empty()) {
    return ElideMiddle(Printable(fmt::format("{}<{}>", function, kEllipsis)), width);
  }
  if (!IsSignature(name)) return ElideMiddle(name, width);
  const std::string bare = BareSignature(name);
  const size_t open = bare.find('<');
  if (Width(bare) <= width || open == std::string::npos) return ElideMiddle(bare, width);

  const std::string_view function = std::string_view(bare).substr(0, open);
  const std::string argument = TellingArgument(std::string_view(bare).substr(open));
  const int room = width - 2;
  constexpr int kLeastFunctionWidth = 12;
  if (argument.empty() || room < 2 * kLeastFunctionWidth) {
    return ElideMiddle(fmt::format("{}<{}>", function, kEllipsis), width);
  }
  const std::string head =
      ElideEnd(function, std::max(kLeastFunctionWidth, room - Width(argument)));
  return fmt::format("{}<{}>", head, ElideEnd(argument, room - Width(head)));
}

bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// A part of `name` with the letters on both sides of it, as "Rmsnorm" for "norm", if they are few.
std::string_view WholeWord(std::string_view name, std::string_view part, int width) {
  const auto* begin = std::ranges::find_if(part, IsLetter);
  const auto* end = std::find_if(part.rbegin(), part.rend(), IsLetter).base();
  const std::string_view letters(begin, end);
  while (begin != name.begin() && IsLetter(begin[-1])) --begin;
  end = std::find_if_not(end, name.end(), IsLetter);
  return end - begin <= width ? std::string_view(begin, end) : letters;
}

}  // namespace

std::string BareName(std::string_view name) {
  return IsSignature(name) ? BareSignature(name) : std::string(name);
}

std::string ShortName(std::string_view name, int width) {
  if (Width(name) <= width) return std::string(name);
  std::string usual = Shortened(name, width);
  const std::optional<KernelWord> telling = KernelWordIn(name);
  if (!telling) return usual;
  const std::string_view letters = WholeWord(name, telling->word, 0);
  const std::optional<KernelWord> kept = KernelWordIn(usual);
  constexpr size_t kEnoughToGuess = 5;
  if ((kept && kept->category == telling->category) ||
      Contains(usual, letters.substr(0, kEnoughToGuess)))
    return usual;

  // The word takes the place of the function's name, so that the argument stays too.
  const size_t open = usual.find('<');
  const std::string word = fmt::format("{}{}", kEllipsis, letters);
  if (open != kNowhere && Contains(name, "<") &&
      Contains(name.substr(0, name.find('<')), letters) &&
      Width(word) <= Width(usual.substr(0, open)))
    return word + usual.substr(open);

  const std::string ending =
      fmt::format("{0}{1}{0}", kEllipsis, WholeWord(name, letters, width / 2));
  if (Width(ending) > width) return usual;
  const std::string_view start =
      Head(std::string_view(usual).substr(0, std::min(open, usual.find(kEllipsis))),
           width - Width(ending));
  return std::string(start) + ending;
}

std::string KernelPattern(std::string_view name) {
  static const RE2 kIdentifier(R"(([A-Za-z_]\w*))");
  const std::string bare = BareName(name);
  std::string function(MangledFunction(name));
  if (!RE2::PartialMatch(function.empty() ? bare : std::string(function), kIdentifier, &function))
    return "";
  const size_t open = bare.find('<');
  const std::string argument =
      open == kNowhere ? "" : TellingArgument(std::string_view(bare).substr(open));
  return argument.empty() ? function : function + ".*" + argument;
}

}  // namespace oplens
