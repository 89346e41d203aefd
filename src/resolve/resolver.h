// curig.toml to curig.lock. There is no solver: a release fixes the toolkit's versions, and every
// other package is chosen on its own. Packages are looked up in waves, each in parallel: those that
// are listed, then what they need. Nothing large is fetched until every lookup has succeeded.
#pragma once

#include "fetch/fetcher.h"

namespace curig {

// Keeps those pins of `old` that still answer `config`.
Lock resolve(const Config& config, const std::optional<Lock>& old, Fetcher& fetcher);

// The newest release of `source` that `accepts` accepts.
std::optional<Version> newest_release(Source source,
                                      const std::function<bool(const Version&)>& accepts,
                                      Fetcher& fetcher);

}  // namespace curig
