// The CUDA and cuDNN that a framework was built with, where none of its binaries shows them.
#pragma once

#include "catalog/frameworks.h"
#include "inspect/machine/survey.h"

namespace curig {

// The names of NVIDIA's libraries that this file of a framework puts together at run time. They
// follow from the wheels that the framework asks for, and from its version or its record of its
// build.
std::vector<Opened> names_put_together(Survey& survey, const Framework& framework,
                                       const std::string& path);

// The major and minor of cuDNN that this wheel of a framework was compiled with, if that is known
// and of this generation.
std::optional<Version> cudnn_built_with(const Framework& framework, const Distribution& wheel,
                                        uint64_t generation);

}  // namespace curig
