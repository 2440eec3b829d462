#include "analysis/model/symbols.h"

#include <ranges>

namespace oplens {

StackId SymbolTable::CopyStack(const SymbolTable& other, StackId stack) {
  std::vector<Frame> frames;
  for (; stack != kNoStack; stack = other.frame(stack).caller) frames.push_back(other.frame(stack));
  for (Frame frame : std::views::reverse(frames)) {
    frame.caller = stack;
    frame.file = Intern(other.text(frame.file));
    frame.function = Intern(other.text(frame.function));
    stack = Intern(frame);
  }
  return stack;
}

SiteId OpAround(const SymbolTable& symbols, SiteId site) {
  while (site != kNoSite && symbols.site(site).kind != Kind::kOp) site = symbols.site(site).parent;
  return site;
}

SiteId OutermostOp(const SymbolTable& symbols, SiteId site) {
  SiteId outermost = kNoSite;
  for (; site != kNoSite; site = symbols.site(site).parent) {
    if (symbols.site(site).kind == Kind::kOp) outermost = site;
  }
  return outermost;
}

}  // namespace oplens
