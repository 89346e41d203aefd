// Files that are builds of one thing for different machines, of which a package opens one:
// libbitsandbytes_cuda{118,128,130}.so, ep/lib/{cu12,cu13}/libnccl_ep.so,
// libtorchcodec_core{4,5}.so. They are told by their paths, which are equal but for words that name
// a CUDA release, a torch release, a GPU or a back end, or for a number at the end.
#pragma once

#include <optional>

#include "base/text.h"
#include "base/version.h"

namespace curig {

// What a package chooses by. What is absent is not known.
struct VariantTarget {
  std::optional<Version> cuda;  // a major, or a major and minor
  bool needs_exact_minor = false;
  std::optional<Version> torch;
  std::optional<int> gpu;
};

struct Variants {
  Strings shipped;
  // Best first; the package takes the first that loads. Empty if none is for this target.
  Strings fitting;
  std::string wanted;              // then the name that it will look for, if that is known
  std::optional<Version> release;  // of CUDA, that the best is for
  bool is_numbered = false;        // they differ in what they need of the system, such as FFmpeg
};

// Each path is in one group, most of them alone. Only what follows `top` is read.
std::vector<Variants> group_variants(const Strings& paths, std::string_view top,
                                     const VariantTarget& target);

// By its path below site-packages, it is a back end for another maker's GPUs.
bool is_for_other_gpus(std::string_view inside);

}  // namespace curig
