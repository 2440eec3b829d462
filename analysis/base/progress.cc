#include "analysis/base/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/text/units.h"

namespace oplens {

std::optional<double> Progress::Fraction() const {
  if (stored_total == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(stored_read + revisited) /
                           static_cast<double>(stored_total + revisit_total));
}

std::string Progress::Text() const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const double seconds = std::max(elapsed.count(), 1e-3);
  const auto bytes = static_cast<double>(decoded_read);
  std::string text =
      fmt::format("{}  {}", FormatMetric(bytes, "B"), FormatMetric(bytes / seconds, "B/s"));
  const double fraction = Fraction().value_or(0);
  if (fraction <= 0) return text;
  if (fraction >= 1) return fmt::format("100%  {}  linking", text);
  return fmt::format("{:.0f}%  {}  {:.0f} s left", std::floor(100 * fraction), text,
                     std::ceil(seconds * (1 - fraction) / fraction));
}

}  // namespace oplens
