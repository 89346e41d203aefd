// Where the store is, and the folders in it. It is in `base` because libcurig keeps notes there,
// and cannot link the store's own code. store/store.h says what the folders hold.
#pragma once

#include <optional>

#include "base/format.h"

namespace curig {

enum class StoreArea { top, entries, aliases, scratch, notes, runs, sets, wheelhouse };

// CURIG_CACHE, or its default. Absent if there is no home.
std::optional<fs::path> cache_folder();

fs::path store_area(const fs::path& root, StoreArea area);

}  // namespace curig
