#include "catalog/builds.h"

#include <array>

#include "base/format.h"
#include "catalog/frameworks.h"

namespace curig {
namespace {

// clang-format off
constexpr auto kBuildLines = std::to_array<BuildLine>({
    // vLLM pins torch, so it is settled first.
    {"vllm",        "vllm",             "vllm", "", ""},
    {"torch",       "torch",            "torch", "pytorch", "torchvision torchaudio"},
    {"jax",         "jax-cuda%-plugin", "jax[cuda%]", "jaxlib jax-cuda*", ""},
    {"tensorflow",  "tensorflow",       "tensorflow[and-cuda]", "tensorflow-cpu tensorflow-gpu", "", true},
    {"onnxruntime", "onnxruntime-gpu",  "onnxruntime-gpu[cuda,cudnn]", "onnxruntime-gpu", ""},
    {"cupy",        "cupy-cuda%x",      "cupy-cuda%x[ctk]", "cupy-cuda*", "", true},
    {"tensorrt",    "tensorrt-cu%",     "tensorrt-cu%", "tensorrt-cu1? tensorrt-cu*-libs tensorrt-cu*-bindings", ""},
});

constexpr std::string_view kWheel = "its wheel";
constexpr std::string_view kAarch64 = "aarch64";
constexpr std::string_view kIntel = "x86_64";

constexpr std::string_view kTorch13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_103 sm_120";
constexpr std::string_view kTorch128 = "sm_70 sm_75 sm_80 sm_86 sm_90 sm_100 sm_120";
constexpr std::string_view kTorch126 = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90";
constexpr std::string_view kTorchArm = "sm_80 sm_90 sm_100 sm_103 sm_110 sm_120";
constexpr std::string_view kJax13 = "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120";
constexpr std::string_view kJax12 = "sm_50 sm_60 sm_70 sm_80 sm_90 sm_100 sm_101 sm_120 compute_120";
constexpr std::string_view kTensorFlow = "sm_60 sm_70 sm_80 sm_89 sm_90 compute_90";
constexpr std::string_view kOnnx12 = "sm_60 sm_70 sm_75 sm_80 sm_86 sm_90a compute_90";
constexpr std::string_view kOnnx13 = "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120 compute_120";
constexpr std::string_view kCupy12 = "sm_50 sm_52 sm_60 sm_61 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120 compute_100";
constexpr std::string_view kVllm13 = "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120 compute_80";
constexpr std::string_view kVllm12 = "sm_70 sm_75 sm_80 sm_89 sm_90 sm_100 sm_120 compute_90";
constexpr std::string_view kTensorRt = "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120";

// The default index does not serve these, so they are taken from what their makers say.
constexpr std::string_view kCu126 = "pytorch/pytorch#190385, and the table in torch/cuda/__init__.py of 2.14";
constexpr std::string_view kCu128 = "pytorch/pytorch#182250";
constexpr std::string_view kTorch27 = "torch.cuda.get_arch_list(), as 3dgrut's Dockerfile quotes it";
constexpr std::string_view kTensorRtSource = "the wheel of its bindings, and NVIDIA's support matrix";

constexpr auto kBuilds = std::to_array<Build>({
    {"torch", "2.16.0", "13.2", kTorch13,  11, 15, 28, "==9.28.1.4",  "torchvision==0.29.2 torchaudio==2.11.1", kWheel},
    {"torch", "2.15.0", "13.2", kTorch13,  11, 15, 28, "==9.26.0.51", "torchvision==0.29.2 torchaudio==2.11.1", kWheel},
    {"torch", "2.14.1", "13.0", kTorch13,  10, 14, 28, "==9.24.0.43", "torchvision==0.29.2 torchaudio==2.11.1", kWheel},
    {"torch", "2.14.1", "12.6", kTorch126, 10, 14, 28, "==9.10.2.21", "torchvision==0.29.1 torchaudio==2.11.0", kCu126, kIntel, "cu126"},
    {"torch", "2.13.0", "13.0", kTorch13,  10, 14, 28, "==9.20.0.48", "torchvision==0.28.0 torchaudio==2.11.1", kWheel},
    {"torch", "2.13.0", "12.6", kTorch126, 10, 14, 28, "==9.10.2.21", "torchvision==0.28.0 torchaudio==2.11.0", kCu126, kIntel, "cu126"},
    {"torch", "2.12.1", "13.0", kTorch13,  10, 14, 28, "==9.20.0.48", "torchvision==0.27.1 torchaudio==2.11.1", kWheel},
    {"torch", "2.12.1", "12.6", kTorch126, 10, 14, 28, "==9.10.2.21", "torchvision==0.27.1 torchaudio==2.11.0", kCu126, kIntel, "cu126"},
    {"torch", "2.11.0", "13.0", kTorch13,  10, 14, 28, "==9.19.0.56", "torchvision==0.26.0 torchaudio==2.11.0", kWheel},
    {"torch", "2.11.0", "12.8", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120",
                                           10, 14, 28, "==9.19.0.56", "torchvision==0.26.0 torchaudio==2.11.0", kCu128, kIntel, "cu128"},
    {"torch", "2.11.0", "12.6", kTorch126, 10, 14, 28, "==9.10.2.21", "torchvision==0.26.0 torchaudio==2.11.0", kCu126, kIntel, "cu126"},
    {"torch", "2.10.0", "12.8", kTorch128, 10, 14, 28, "==9.10.2.21", "torchvision==0.25.0 torchaudio==2.10.0", kWheel},
    {"torch", "2.10.0", "12.6", kTorch126, 10, 14, 28, "==9.10.2.21", "torchvision==0.25.0 torchaudio==2.10.0", kCu126, kIntel, "cu126"},
    {"torch", "2.9.1",  "12.8", kTorch128, 10, 14, 28, "==9.10.2.21", "torchvision==0.24.1 torchaudio==2.9.1", kWheel},
    {"torch", "2.9.1",  "12.6", kTorch126, 10, 14, 28, "==9.10.2.21", "torchvision==0.24.1 torchaudio==2.9.1", kCu126, kIntel, "cu126"},
    {"torch", "2.8.0",  "12.8", kTorch128,  9, 13, 28, "==9.10.2.21", "torchvision==0.23.0 torchaudio==2.8.0", kWheel},
    {"torch", "2.8.0",  "12.6", kTorch126,  9, 13, 28, "==9.10.2.21", "torchvision==0.23.0 torchaudio==2.8.0", kCu126, kIntel, "cu126"},
    {"torch", "2.7.1",  "12.6", kTorch126,  9, 13, 28, "==9.5.1.17",  "torchvision==0.22.1 torchaudio==2.7.1", kWheel},
    {"torch", "2.7.1",  "12.8", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120",
                                            9, 13, 28, "==9.*",       "torchvision==0.22.1 torchaudio==2.7.1", kTorch27, kIntel, "cu128"},
    {"torch", "2.7.1",  "11.8", "sm_37 sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90",
                                            9, 13, 28, "==9.*",       "torchvision==0.22.1 torchaudio==2.7.1", kTorch27, kIntel, "cu118"},
    {"torch", "2.6.0",  "12.4", kTorch126,  9, 13, 17, "==9.1.0.70",  "torchvision==0.21.0 torchaudio==2.6.0", kWheel},
    {"torch", "2.5.1",  "12.4", kTorch126,  9, 13, 17, "==9.1.0.70",  "torchvision==0.20.1 torchaudio==2.5.1", kWheel},
    {"torch", "2.4.1",  "12.1", kTorch126,  8, 12, 17, "==9.1.0.70",  "torchvision==0.19.1 torchaudio==2.4.1", kWheel},
    {"torch", "2.16.0", "13.2", kTorchArm, 11, 15, 28, "==9.28.1.4",  "torchvision==0.29.2 torchaudio==2.11.1", kWheel, kAarch64},
    {"torch", "2.14.1", "13.0", kTorchArm, 10, 14, 28, "==9.24.0.43", "torchvision==0.29.2 torchaudio==2.11.1", kWheel, kAarch64},
    {"torch", "2.14.1", "12.6", "sm_80 sm_90", 10, 14, 28, "==9.10.2.21", "torchvision==0.29.1 torchaudio==2.11.0", kCu126, kAarch64, "cu126"},
    {"torch", "2.11.0", "13.0", kTorchArm, 10, 14, 28, "==9.19.0.56", "torchvision==0.26.0 torchaudio==2.11.0", kWheel, kAarch64},

    {"jax", "0.12.1", "13", kJax13, 12, 15, 27, ">=9.12,<10", "", kWheel},
    {"jax", "0.12.1", "12", kJax12, 12, 15, 27, ">=9.10.2.21,<10", "", kWheel},
    {"jax", "0.11.2", "13", kJax13, 12, 15, 27, ">=9.12,<10", "", kWheel},
    {"jax", "0.11.2", "12", kJax12, 12, 15, 27, ">=9.10.2.21,<10", "", kWheel},
    {"jax", "0.10.2", "13", kJax13, 11, 14, 27, ">=9.12,<10", "", kWheel},
    {"jax", "0.10.2", "12", kJax12, 11, 14, 27, ">=9.8,<10", "", kWheel},
    {"jax", "0.6.2",  "12", "sm_50 sm_60 sm_70 sm_80 sm_90 sm_100 sm_120 compute_120", 10, 13, 17, ">=9.8,<10", "", kWheel},
    {"jax", "0.12.1", "13", kJax13, 12, 15, 27, ">=9.12,<10", "", kWheel, kAarch64},
    {"jax", "0.12.1", "12", kJax12, 12, 15, 27, ">=9.10.2.21,<10", "", kWheel, kAarch64},
    {"jax", "0.10.2", "13", kJax13, 11, 14, 27, ">=9.12,<10", "", kWheel, kAarch64},
    {"jax", "0.10.2", "12", kJax12, 11, 14, 27, ">=9.8,<10", "", kWheel, kAarch64},

    {"tensorflow", "2.22.1", "12.5", kTensorFlow, 10, 14, 27, ">=9.10.2.21,<10", "", kWheel},
    {"tensorflow", "2.21.0", "12.5", kTensorFlow, 10, 13, 27, ">=9.3.0.75,<10", "", kWheel},
    {"tensorflow", "2.20.0", "12.5", kTensorFlow,  9, 13, 17, ">=9.3.0.75,<10", "", kWheel},
    {"tensorflow", "2.19.1", "12.5", kTensorFlow,  9, 12, 17, "==9.3.0.75", "", kWheel},

    {"onnxruntime", "1.32.0", "13", "sm_75 sm_80 sm_86 sm_89 sm_90 sm_120", 11, 14, 28, "~=9.0", "", kWheel},
    {"onnxruntime", "1.28.0", "13", kOnnx13, 11, 14, 27, "~=9.0", "", kWheel},
    {"onnxruntime", "1.27.0", "13", kOnnx13, 11, 14, 27, "~=9.0", "", kWheel},
    {"onnxruntime", "1.26.0", "12", kOnnx12, 11, 14, 27, "~=9.0", "", kWheel},
    {"onnxruntime", "1.23.2", "12", kOnnx12, 10, 13, 27, "~=9.0", "", kWheel},
    {"onnxruntime", "1.22.0", "12", "sm_60 sm_70 sm_75 sm_80 sm_86 sm_90 compute_90", 10, 13, 27, "~=9.0", "", kWheel},
    {"onnxruntime", "1.19.2", "12", "sm_52 sm_60 sm_61 sm_70 sm_75 sm_80 compute_80", 8, 12, 27, "~=9.0", "", kWheel, kIntel, "", false},
    {"onnxruntime", "1.32.0", "13", "sm_87 sm_89 sm_90 sm_100 sm_110 sm_120", 11, 14, 34, "~=9.0", "", kWheel, kAarch64},

    {"cupy", "14.3.0", "12", kCupy12, 11, 15, 24, "", "", kWheel},
    {"cupy", "14.2.0", "13", kOnnx13, 10, 14, 17, "", "", kWheel},
    {"cupy", "14.2.0", "12", kCupy12, 10, 14, 17, "", "", kWheel},
    {"cupy", "13.6.0", "12", kCupy12,  9, 13, 17, "", "", kWheel, kIntel, "", false},
    {"cupy", "13.6.0", "11", "sm_35 sm_37 sm_50 sm_52 sm_60 sm_61 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 compute_90",
                                       9, 13, 17, "", "", kWheel, kIntel, "", false},
    {"cupy", "14.3.0", "12", "sm_50 sm_52 sm_60 sm_61 sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_100 sm_120 compute_100",
                                      11, 15, 24, "", "", kWheel, kAarch64},
    {"cupy", "14.2.0", "13", "sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_100 sm_110 sm_120 compute_120",
                                      10, 14, 17, "", "", kWheel, kAarch64},

    {"vllm", "0.35.0", "13.0", kVllm13, 11, 14, 28, "", "torch==2.14.0 torchvision==0.29.2 torchaudio==2.11.1", kWheel},
    {"vllm", "0.20.2", "13.0", kVllm13, 10, 14, 35, "", "torch==2.11.0 torchvision==0.26.0 torchaudio==2.11.0", kWheel},
    {"vllm", "0.19.1", "12",   kVllm12, 10, 13, 31, "", "torch==2.10.0 torchvision==0.25.0 torchaudio==2.10.0", kWheel},
    {"vllm", "0.11.2", "12",   kVllm12, 10, 13, 28, "", "torch==2.9.0 torchvision==0.24.0 torchaudio==2.9.0", kWheel},
    {"vllm", "0.10.2", "12",   kVllm12,  9, 13, 28, "", "torch==2.8.0 torchvision==0.23.0 torchaudio==2.8.0", kWheel},
    {"vllm", "0.9.2",  "12",   kVllm12,  9, 12, 28, "", "torch==2.7.0 torchvision==0.22.0 torchaudio==2.7.0", kWheel},
    {"vllm", "0.35.0", "13.0", "sm_80 sm_87 sm_89 sm_90 sm_100 sm_110 sm_120 compute_80",
                                        11, 14, 28, "", "torch==2.14.0 torchvision==0.29.2 torchaudio==2.11.1", kWheel, kAarch64},

    {"tensorrt", "11.4.0.106", "13", kTensorRt, 8, 14, 28, "", "", kTensorRtSource},
    {"tensorrt", "11.4.0.106", "12", kTensorRt, 8, 14, 28, "", "", kTensorRtSource},
    {"tensorrt", "11.4.0.106", "13", "sm_80 sm_90 sm_100 sm_110 sm_120", 8, 14, 35, "", "", kTensorRtSource, kAarch64},
});
// clang-format on

}  // namespace

const BuildLine& Build::line() const { return *build_line_of(package); }
Version Build::release() const { return Version::parse(version).value(); }
uint64_t Build::major() const { return Version::parse(cuda).value().part(0); }

std::string Build::project() const {
  return replace_all(line().project, "%", std::to_string(major()));
}

std::string Build::index() const { return index_for_label(label); }
// The default index's build is on the makers' own too, under the label of its CUDA.
bool Build::has_label(std::string_view other) const {
  return other == label || other == "cu" + replace_all(cuda, ".", "");
}

bool Build::covers(const Version& other) const { return other.starts_with(release(), 2); }

std::optional<Version> Build::pin_of(std::string_view companion) const {
  for (std::string_view pin : words(with)) {
    if (eat_prefix(pin, companion) && eat_prefix(pin, "==")) return Version::parse(pin);
  }
  return std::nullopt;
}

std::span<const Build> all_builds() { return kBuilds; }
std::span<const BuildLine> build_lines() { return kBuildLines; }

const BuildLine* build_line_of(std::string_view project) {
  for (const BuildLine& line : kBuildLines) {
    if (line.package == project || matches_any(line.aliases, project)) return &line;
  }
  return nullptr;
}

const BuildLine* line_with_companion(std::string_view project) {
  for (const BuildLine& line : kBuildLines) {
    if (holds(words(line.companions), project)) return &line;
  }
  return nullptr;
}

const Build* find_build(std::string_view project, const Version& version, std::string_view cpu) {
  const auto sides = split(version.str(), '+');
  const std::string_view label = sides.size() > 1 ? sides[1] : "";
  for (const Build& build : kBuilds) {
    if (build.has_label(label) && build.cpu == cpu && build.covers(version) &&
        build.project() == project)
      return &build;
  }
  return nullptr;
}

std::string index_for_label(std::string_view label) {
  const bool is_cuda = label.starts_with("cu") && parse_unsigned(label.substr(2));
  return is_cuda ? strf("https://download.pytorch.org/whl/{}", label) : "";
}

}  // namespace curig
