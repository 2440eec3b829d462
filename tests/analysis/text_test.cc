#include <gtest/gtest.h>

#include "analysis/text/decimal.h"
#include "analysis/text/display.h"
#include "analysis/text/short_name.h"
#include "analysis/text/strings.h"
#include "analysis/text/units.h"

namespace oplens {
namespace {

TEST(Decimal, RoundsToTheNearestWithoutADouble) {
  EXPECT_EQ(ParseScaled("1790000000000000.001", 3), 1790000000000000001);
  EXPECT_EQ(ParseScaled("8.3859999999999992", 3), 8386);
  EXPECT_EQ(ParseScaled("1.5e+3", 3), 1500000);
  EXPECT_EQ(ParseScaled("5E-4", 3), 1);
  EXPECT_EQ(ParseScaled("4e-9", 3), 0);
  EXPECT_EQ(ParseScaled("-2", 3), -2000);
}

TEST(Decimal, RefusesOtherTextAndOverflow) {
  for (const char* text : {"", "-", ".", "1x", "1e", "nan", "1e30", "99999999999999999"}) {
    EXPECT_EQ(ParseScaled(text, 3), std::nullopt) << text;
  }
}

TEST(Units, TimesKeepThreeDigitsOrAreExact) {
  EXPECT_EQ(FormatTime(999), "999 ns");
  EXPECT_EQ(FormatTime(261'400), "261 us");
  EXPECT_EQ(FormatTime(999'600), "1.00 ms");
  EXPECT_EQ(FormatTime(-11'000'000), "-11.0 ms");
  EXPECT_EQ(FormatTime(1'000'001, TimeUnit::kMillis), "1.000001 ms");
  EXPECT_EQ(FormatCount(-1234567), "-1,234,567");
}

TEST(Units, SpelledTimesReadBack) {
  for (const Nanos time : {0L, 7L, 1000L, 1'500'000L, 20'000'000'001L}) {
    EXPECT_EQ(ParseTime(SpellTime(time)), time);
  }
  EXPECT_EQ(ParseTime(" 13 "), 13'000);
  EXPECT_EQ(ParseTime("3parsecs"), std::nullopt);
}

TEST(Display, SpellsOutWhatWouldMoveTheCursor) {
  EXPECT_EQ(Printable("a\n\x1b[2J\xe2\x80\xae"
                      "b\xe2\x80\xac"),
            R"(a\n\x1b[2J\u202eb\u202c)");
  EXPECT_EQ(Printable("cut\xe4\xb8"), "cut\uFFFD");
}

TEST(Display, CountsColumnsAndNeverSplitsACharacter) {
  EXPECT_EQ(Width("卷积e\u0301"), 5);
  EXPECT_EQ(Head("卷积层", 3), "卷");
  EXPECT_EQ(Tail("卷积层", 3), "层");
  EXPECT_EQ(ElideMiddle("abcdefghij", 5), "ab…ij");
  EXPECT_EQ(ElideStart("a/b/c.py", 5), "…c.py");
  EXPECT_EQ(Wrap("one two three", 8), (std::vector<std::string>{"one two", "three"}));
}

TEST(ShortName, KeepsTheWordOfItsCategory) {
  const std::string mangled = "_ZN7cutlass13device_kernelINS_4gemm6kernel9UniversalIiEEEEvT_";
  EXPECT_EQ(ShortName(mangled, 30), "device_kernel…gemm…");
  EXPECT_EQ(ShortName("void ck::kentry<1, ck::Pipeline<ck::Rmsnorm2dFwd<float>>>(int)", 24),
            "kentry…Rmsnorm…");
  EXPECT_EQ(ShortName("kernel_of_a_library_softmax_tensor_aligned_to_16", 24),
            "kernel_of_a…softmax…");
  EXPECT_EQ(ShortName("void at::vectorized_elementwise_kernel<4, at::pow_tensor_scalar>(int)", 31),
            "…elementwise<pow_tensor_scalar>");
  for (int width = 0; width < 60; ++width) EXPECT_LE(Width(ShortName(mangled, width)), width);
}

TEST(ShortName, AKernelKeepsWhatItComputes) {
  const std::string kernel =
      "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
      "at::detail::Array<char*, 3> >(int, at::native::CUDAFunctor_add<float>)";
  EXPECT_EQ(ShortName(kernel, 200), kernel);
  EXPECT_EQ(ShortName(kernel, 80),
            "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>, Array<char*, 3> >");
  EXPECT_EQ(ShortName(kernel, 34), "vectorized_eleme…<CUDAFunctor_add>");
  EXPECT_EQ(ShortName("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", 30),
            "ncclDevKernel_Generic");
  EXPECT_EQ(ShortName("_ZN2ck6device11kernel_gemmINS_8GridwiseEEEvT_", 30), "kernel_gemm<…>");
  for (int width = 0; width < 80; ++width) EXPECT_LE(Width(ShortName(kernel, width)), width);
}

TEST(Suggestion, NamesTheNearestOrListsAll) {
  const std::vector<std::string> choices = {"node", "device"};
  EXPECT_EQ(Suggestion("nodes", choices), "; did you mean 'node'?");
  EXPECT_EQ(Suggestion("dev", choices), "; did you mean 'device'?");
  EXPECT_EQ(Suggestion("colour", choices), "; choose from node, device");
}

}  // namespace
}  // namespace oplens
