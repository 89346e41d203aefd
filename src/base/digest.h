// SHA-256 for the modules that are loaded into other people's processes, and so link no library.
// It is several times slower than the store's, and is for cache keys and small files.
#pragma once

#include <string>
#include <string_view>

namespace curig {

std::string small_sha256(std::string_view bytes);  // the 32 bytes

std::string short_key(std::string_view text);  // 32 hex digits, to name a file by

}  // namespace curig
