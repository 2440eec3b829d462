// The small profile, with its source, that most screen tests show.
#pragma once

#include "tests/support/profiles.h"
#include "tests/support/test_app.h"

namespace oplens::test {

inline TestApp SampleApp(Size size, const Query& start = {}) {
  const auto in_model = [](const char* frame) {
    return std::vector<std::string>{"train.py:2 main", frame};
  };
  return {size,
          Ops({{"up/mm", "MatMul", 3_ms, in_model("model.py:3 forward"), 0, "cpu", "[[8,64]]"},
               {"down/mm", "MatMul", 2_ms, in_model("model.py:5 forward")},
               {"act", "Relu", 1_ms, in_model("model.py:4 forward")},
               {"up/mm", "MatMul", 2_ms, in_model("model.py:3 forward"), 1, "cpu", "[[8,64]]"},
               {"feed", "Arg", 2_ms, {}, 1}}),
          {{"model.py",
            "# A block.\ndef forward(x):\n    x = up(x)\n    x = act(x, \"relu\")\n    return "
            "down(x)\n"},
           {"train.py", "def main():\n    forward(batch)\n"}},
          start};
}

}  // namespace oplens::test
