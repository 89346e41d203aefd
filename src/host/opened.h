// What an object opens by name at run time, which no ELF header lists.
#pragma once

#include "catalog/frameworks.h"
#include "host/survey.h"

namespace curig {

enum class Necessity { optional, usual, required };

struct Opened {
  std::string name;
  Necessity necessity = Necessity::optional;
};

// From its strings, the catalog, and its framework's METADATA.
std::vector<Opened> opened_by(Survey& survey, const std::string& path);

// The exact name of the builtins that this NVRTC opens.
std::optional<std::string> builtins_of(Survey& survey, const std::string& nvrtc);

const Framework* framework_of(const std::string& path);

// Whether using its package's GPU support takes it. Outside known frameworks, everything does.
bool is_core_object(Survey& survey, const std::string& path);

// The shared objects of these site-packages that need or open a CUDA library themselves.
Strings cuda_objects_in(Survey& survey, const Strings& objects);

}  // namespace curig
