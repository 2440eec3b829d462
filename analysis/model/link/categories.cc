#include "analysis/model/link/categories.h"

#include <re2/re2.h>

#include <optional>

namespace oplens {
namespace {

// The first that is found in a name decides. They are guesses from the names in real traces.
Category CategoryInName(std::string_view name) {
  using enum Category;
  static const std::array<std::pair<Category, RE2>, 7> kPatterns = {{
      {kAttention, "(?i)attention|attn|fmha|flash[^i]|pagedkv"},
      {kConv, "(?i)convolution|conv[123]d|fprop|dgrad|wgrad|^igemm_"},
      {kGemm, "(?i)(^|[^b])gemm|matmul|dot_general|cijk_|nvjet"},
      {kNorm, "(?i)norm([^a]|$)|softmax"},
      {kCopy, "(?i)copy"},
      {kReduction, "(?i)reduce"},
      {kElementwise, "(?i)elementwise"},
  }};
  for (const auto& [category, pattern] : kPatterns) {
    if (RE2::PartialMatch(name, pattern)) return category;
  }
  return kOther;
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
