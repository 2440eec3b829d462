#include "analysis/text/short_names.h"

#include <gtest/gtest.h>

#include <vector>

#include "analysis/text/display.h"
#include "analysis/text/short_name.h"

namespace oplens::test {
namespace {

std::vector<std::string> FittedTogether(const std::vector<std::string>& names, int width) {
  ShortNames among;
  for (const std::string& name : names) among.Add(name);
  std::vector<std::string> fitted;
  fitted.reserve(names.size());
  for (const std::string& name : names) fitted.push_back(among.Fit(name, width));
  return fitted;
}

std::string TiledKernel(const std::string& layout, const std::string& tile) {
  return "sm90_xmma_gemm_bf16bf16_bf16f32_f32_" + layout + "_n_tilesize" + tile +
         "_warpgroupsize1x1x1_execute_segment_k_off_kernel__5x_cublas";
}

std::string FunctorKernel(const std::string& wrapper, const std::string& type) {
  return "void at::native::vectorized_elementwise_kernel<4, at::native::" + wrapper + "<" + type +
         ", at::native::MulFunctor<float> >, std::array<char*, 3ul> >(int, std::array<char*, 3ul>)";
}

TEST(ShortNames, KeepTheTileThatTellsThemApart) {
  EXPECT_EQ(FittedTogether({TiledKernel("tn", "128x128x64"), TiledKernel("tn", "128x256x64")}, 32),
            (std::vector<std::string>{"sm90_xmma_gem…tilesize128x128x64",
                                      "sm90_xmma_gem…tilesize128x256x64"}));
}

TEST(ShortNames, LeaveAloneThoseThatLookDifferentAlready) {
  const std::string kernel = FunctorKernel("BinaryFunctor", "float");
  EXPECT_EQ(FittedTogether({kernel, TiledKernel("tn", "64x64x64"), "add"}, 40).front(),
            ShortName(kernel, 40));
}

TEST(ShortNames, FitAndStayDifferentAtEveryUsefulWidth) {
  std::vector<std::string> names;
  for (const char* const layout : {"tn", "nt"}) {
    for (const char* const tile : {"128x128x64", "128x256x64", "64x128x64"})
      names.push_back(TiledKernel(layout, tile));
  }
  for (const char* const wrapper : {"AUnaryFunctor", "BUnaryFunctor", "BinaryFunctor"}) {
    for (const char* const type : {"float", "c10::BFloat16"})
      names.push_back(FunctorKernel(wrapper, type));
  }
  for (int width = 1; width < 120; ++width) {
    const std::vector<std::string> fitted = FittedTogether(names, width);
    for (const std::string& each : fitted) EXPECT_LE(Width(each), width) << each;
    if (width >= 20) {
      EXPECT_EQ(std::set(fitted.begin(), fitted.end()).size(), names.size()) << width;
    }
  }
}

}  // namespace
}  // namespace oplens::test
