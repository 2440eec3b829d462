#include "analysis/model/link/categories.h"

#include <algorithm>
#include <optional>

#include "analysis/text/kernel_words.h"

namespace oplens {
namespace {

Category CategoryInName(std::string_view name) {
  const std::optional<KernelWord> word = KernelWordIn(name);
  if (!word) return Category::kOther;
  return static_cast<Category>(std::ranges::find(kCategoryNames, word->category) -
                               kCategoryNames.begin());
}

class Categoriser {
 public:
  explicit Categoriser(const Symbols& symbols)
      : symbols_(symbols), of_name_(symbols.strings.size()) {}

  Category Of(const Site& site) {
    if (site.kind == Kind::kCollective) return Category::kCommunication;
    if (site.phase == Phase::kOptimizer) return Category::kOptimizer;
    if (site.owner != kNoSite) return symbols_.WorkloadOf(symbols_.sites[site.owner]).family;
    if (site.kind == Kind::kMemcpy) return Category::kCopy;
    if (site.kind != Kind::kOp && site.kind != Kind::kKernel) return Category::kOther;
    const Category triton = TritonFamily(symbols_.strings[site.node]);
    if (triton != Category::kOther) return triton;
    const Category of_type = OfName(site.op_type);
    return of_type != Category::kOther ? of_type : OfName(site.node);
  }

 private:
  Category OfName(StringId name) {
    std::optional<Category>& known = of_name_[name];
    if (!known) known = CategoryInName(symbols_.strings[name]);
    return *known;
  }

  const Symbols& symbols_;
  std::vector<std::optional<Category>> of_name_;
};

}  // namespace

Category CategoryOfKernel(std::string_view name) {
  const Category triton = TritonFamily(name);
  return triton != Category::kOther ? triton : CategoryInName(name);
}

void Categorise(Symbols& symbols) {
  Categoriser categoriser(symbols);
  for (Site& site : symbols.sites) site.category = categoriser.Of(site);
}

}  // namespace oplens
