// A flag beats the environment, which beats curig.toml.
#pragma once

#include <chrono>

#include "cli/options.h"
#include "fetch/origin.h"
#include "project/config.h"

namespace curig {

bool env_flag(const char* name, bool fallback = false);
bool wants_only_runtime(const Options& options);
bool wants_fetch(const Options& options);

fs::path store_root();
Origins read_origins(const Options& options, const Config& config, const fs::path& project);

uint64_t parse_size(std::string_view text);             // 10G, 500MB, 2GiB
std::chrono::seconds parse_age(std::string_view text);  // 30d, 12h, 2w

}  // namespace curig
