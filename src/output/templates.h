// The fixed parts of the exports, which the build takes from templates/.
#pragma once

#include <string_view>

namespace curig {

std::string_view bazel_template();
std::string_view cmake_template();

}  // namespace curig
