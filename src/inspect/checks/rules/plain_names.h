// Libraries that are asked for by a name without a version, which only development packages have.
#pragma once

#include "inspect/target/diagnosis.h"

namespace curig {

// The file that the loader would find under a name with a version.
std::optional<std::string> versioned_twin(const Diagnosis& d, const Use& use);

// Each is empty where it is not the cause of a use that does not resolve.
std::optional<Finding> only_versioned(const Diagnosis& d, const Use& use);
std::optional<Finding> lacking_by_plain_name(const Diagnosis& d, const Process& process,
                                             const Use& use);

}  // namespace curig
