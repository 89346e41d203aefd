#define FMT_HEADER_ONLY
#include "base/format.h"

#include <fmt/format.h>

namespace curig {

std::string detail::format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace curig
