#include "analysis/model/calls/alignment.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace oplens {
namespace {

using KernelSeries = std::vector<KernelKey>;
using PairList = std::vector<std::pair<uint32_t, uint32_t>>;

// The first two names are products.
KernelKey RandomKernel(std::mt19937& random, uint32_t names) {
  const auto name = static_cast<StringId>(random() % names);
  return {name, static_cast<StringId>(random() % 2), name < 2 ? Category::kGemm : Category::kOther};
}

// The whole table, with one pair perhaps forbidden.
int64_t BestScore(const KernelSeries& a, const KernelSeries& b,
                  std::pair<size_t, size_t> forbidden = {SIZE_MAX, 0}) {
  std::vector table(a.size() + 1, std::vector<int64_t>(b.size() + 1));
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      int64_t gain = a[i].family != Category::kOther && a[i].family == b[j].family ? 10 : 0;
      if (a[i].name == b[j].name) gain = a[i].grid == b[j].grid ? 31 : 30;
      if (std::pair(i, j) == forbidden) gain = 0;
      table[i + 1][j + 1] = std::max({table[i][j + 1], table[i + 1][j], table[i][j] + gain});
    }
  }
  return table.back().back();
}

// Stretches are cut and added, some of them longer than the first band is wide.
KernelSeries Edited(KernelSeries series, std::mt19937& random, uint32_t names) {
  for (size_t edits = random() % 4; edits > 0; --edits) {
    const auto at = static_cast<int64_t>(random() % (series.size() + 1));
    const auto length = static_cast<int64_t>(random() % (random() % 2 == 0 ? 3 : 24));
    if (random() % 2 == 0) {
      series.erase(series.begin() + at, series.begin() + std::min(at + length, std::ssize(series)));
      continue;
    }
    for (int64_t added = 0; added < length; ++added)
      series.insert(series.begin() + at, RandomKernel(random, names));
  }
  return series;
}

TEST(Alignment, APairIsSureOnlyIfTheBestScoreFallsWithoutIt) {
  size_t sure_pairs = 0;
  for (uint32_t seed = 0; seed < 120; ++seed) {
    std::mt19937 random(seed);
    const uint32_t names = seed % 2 == 0 ? 4 : 40;
    KernelSeries a(random() % (seed % 3 == 0 ? 56 : 12));
    for (KernelKey& key : a) key = RandomKernel(random, names);
    const KernelSeries b = Edited(a, random, names);

    const int64_t best = BestScore(a, b);
    PairList sure;
    for (uint32_t i = 0; i < a.size(); ++i) {
      for (uint32_t j = 0; j < b.size(); ++j) {
        const bool may_pair = a[i].name == b[j].name || (a[i].name < 2 && b[j].name < 2);
        if (may_pair && BestScore(a, b, {i, j}) < best) sure.emplace_back(i, j);
      }
    }
    const Alignment alignment = Align(a, b, {});
    EXPECT_EQ(alignment.score, best) << seed;
    EXPECT_EQ(alignment.sure, sure) << seed;
    EXPECT_GE(KernelCounts(a).OverlapWith(KernelCounts(b)).score, best) << seed;
    sure_pairs += sure.size();
  }
  EXPECT_GT(sure_pairs, 500);
}

TEST(Alignment, FindsABestOneFarFromTheDiagonal) {
  KernelSeries a(300);
  for (uint32_t place = 0; place < a.size(); ++place) a[place].name = place;
  KernelSeries b = a;
  std::ranges::rotate(b, b.begin() + 100);
  const Alignment alignment = Align(a, b, {});
  ASSERT_EQ(alignment.sure.size(), 200);
  EXPECT_EQ(alignment.sure.front(), std::pair(100U, 0U));
}

TEST(Alignment, RefusesATableThatWouldTakeMinutes) {
  EXPECT_TRUE(Align(KernelSeries(60'000), KernelSeries(120'000), {}).is_too_large);
}

}  // namespace
}  // namespace oplens
