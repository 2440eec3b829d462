// Builds the Kineto trace of a GPU job op by op, for tests of the roofline and of collectives.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/support/kineto_text.h"

namespace oplens::test {

// The arguments of an op whose inputs are all of one type. `values` is a JSON array, or empty.
inline std::string Inputs(const std::string& dims, const std::string& type = "c10::BFloat16",
                          const std::string& values = "") {
  std::string types;
  for (size_t at = dims.find('[', 1); at != std::string::npos; at = dims.find('[', at + 1))
    types += fmt::format(R"({}"{}")", types.empty() ? "" : ",", type);
  return fmt::format(R"("Input Dims": {}, "Input type": [{}]{}{})", dims, types,
                     values.empty() ? "" : R"(, "Concrete Inputs": )", values);
}

inline std::string CollectiveArguments(const std::string& name, int64_t floats, int ranks = 2,
                                       const std::string& group = "0") {
  return fmt::format(R"("Collective name": "{0}", "dtype": "Float", "In msg nelems": {1}, )"
                     R"("Out msg nelems": {1}, "Group size": {2}, "Process Group Name": "{3}")",
                     name, floats, ranks, group);
}

// Times are microseconds. Each thing starts when the one before it has ended, on either side.
class MadeUpGpu {
 public:
  using Body = std::function<void()>;

  explicit MadeUpGpu(std::string model = "NVIDIA H100 80GB HBM3") : model_(std::move(model)) {}

  MadeUpGpu& Around(const std::string& category, const std::string& name,
                    const std::string& arguments, const Body& body) {
    const size_t place = events_.size();
    events_.push_back({category, name, now_++, 0, arguments, thread});
    body();
    events_[place].length = ++now_ - events_[place].start;
    return *this;
  }
  MadeUpGpu& Step(const Body& body) {
    return Around("user_annotation", fmt::format("ProfilerStep#{}", steps_++), "", body);
  }
  MadeUpGpu& Line(int line, const Body& body) {
    return Around("python_function", fmt::format("model.py({}): forward", line), "", body);
  }
  MadeUpGpu& Op(const std::string& name, const std::string& arguments, const Body& body) {
    return Around("cpu_op", name, arguments, body);
  }
  MadeUpGpu& Op(const std::string& name, const std::string& arguments, double length,
                const std::string& kernel = "kernel") {
    return Op(name, arguments, [&] { Kernel(kernel, length); });
  }

  MadeUpGpu& Kernel(const std::string& name, double length, const std::string& arguments = "") {
    Call("cudaLaunchKernel");
    return Work("kernel", name, length, arguments);
  }
  MadeUpGpu& Copy(const std::string& name, double length) {
    Call("cudaMemcpyAsync", R"("bytes": "4096")");
    return Work("gpu_memcpy", name, length);
  }

  MadeUpGpu& Call(const std::string& name, const std::string& arguments = "") {
    ++correlation_;
    return Around("cuda_runtime", name, Linked(arguments), [] {});
  }
  // The latest call launched it.
  MadeUpGpu& Work(const std::string& category, const std::string& name, double length,
                  const std::string& arguments = "", int stream = 7) {
    events_.push_back({category, name, now_, length, Linked(arguments), stream});
    if (syncs)
      events_.push_back({"cuda_runtime", "cudaDeviceSynchronize", now_, length, "", thread});
    return Wait(length);
  }
  MadeUpGpu& Wait(double length) {
    now_ += length;
    return *this;
  }

  std::string Text(int rank = 0) const {
    return KinetoText(
        events_, fmt::format(R"("distributedInfo": {{"rank": {}}}, )"
                             R"("deviceProperties": [{{"id": 0, "name": "{}", "numSms": 132}}],)",
                             rank, model_));
  }

  int thread = 1;
  bool syncs = false;  // A call shows that the host waits for each piece of work.

 private:
  std::string Linked(const std::string& arguments) const {
    return fmt::format(R"("device": 0, "correlation": {}{}{})", correlation_,
                       arguments.empty() ? "" : ", ", arguments);
  }

  std::string model_;
  std::vector<KinetoEvent> events_;
  double now_ = 1000;
  int steps_ = 0;
  int correlation_ = 0;
};

}  // namespace oplens::test
