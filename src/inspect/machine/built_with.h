// The CUDA and cuDNN that a framework was built with, where none of its binaries shows them.
#pragma once

#include "catalog/frameworks.h"
#include "inspect/machine/survey.h"

namespace curig {

// The names of NVIDIA's libraries that this file of a framework puts together at run time. They
// follow from the wheels that the framework asks for, and from its record of its build.
Strings names_put_together(Survey& survey, const Framework& framework, const std::string& path);

// TensorFlow 2.12 and earlier use no GPU unless cuRAND loads too.
bool needs_curand(Survey& survey, const Framework& framework, const std::string& site);

}  // namespace curig
