#include "analysis/text/kernel_words.h"

#include <re2/re2.h>

#include <array>

namespace oplens {

std::optional<KernelWord> KernelWordIn(std::string_view name) {
  // The first that is found decides, and its group is the word. They are guesses from the names in
  // real traces.
  static const std::array<std::pair<std::string_view, RE2>, 11> kWords = {{
      {"copy", "(?i)(batched_transpose|store_kvcache|reshape_and_cache)"},
      {"attention", "(?i)(attention|attn|fmha|flash[^i]|pagedkv|sage_fwd)"},
      {"conv", "(?i)(convolution|conv[123]d|fprop|dgrad|wgrad|^igemm_)"},
      {"gemm", "(?i)(?:^|[^b])(gemm)"},
      {"gemm", "(?i)(matmul|dot_general|cijk_|nvjet|fused_moe_kernel|^bmm_)"},
      {"norm", "(?i)(norm(?:[^a]|$)|softmax)"},
      // These only hand the tokens to their experts.
      {"other", "(?i)fmoe_\\w*(rout|gating|sort)"},
      {"gemm", "(?i)(fmoe_)"},
      {"copy", "(?i)(copy)"},
      {"reduction", "(?i)(reduce)"},
      {"elementwise",
       "(?i)(elementwise|act_and_mul|(?:^|[^p])rope|rotary|quant(?:[^i]|iz|$)|subtensorop)"},
  }};
  for (const auto& [category, pattern] : kWords) {
    re2::StringPiece word;
    // Finding a group is far slower than finding that there is none.
    if (RE2::PartialMatch(name, pattern) && RE2::PartialMatch(name, pattern, &word))
      return KernelWord{category, {word.data(), word.size()}};
  }
  return std::nullopt;
}

}  // namespace oplens
