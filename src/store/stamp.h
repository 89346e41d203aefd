// How an unpacked file is recognised later. It is sealed read-only with one fixed mtime, so any
// write to it shows in a stat, through whichever hard link it was made.
#pragma once

#include <string>

#include "archive/member.h"
#include "base/file.h"

namespace curig {

struct Stamp {
  uint64_t size = 0;
  bool executable = false;
  std::string checksum;
};

struct StoredFile {
  fs::path path;
  Stamp stamp;
};

// A list of stamps records the boot that wrote the files, since a power cut can lose their content
// and keep their size. In a later boot they are rehashed once, flushed, and marked with this.
inline constexpr std::string_view kFlushed = "flushed";

std::string current_boot();
bool survives(std::string_view written_in, std::string_view boot);

void seal(const File& file, bool executable);

// Writes and seals a new file, and only then gives it its name.
Stamp write_sealed(const fs::path& path, uint64_t size, bool executable, const Content& content);

bool looks_untouched(const fs::path& path, const Stamp& stamp);

enum class Check { if_touched, rehash, rehash_and_flush };

// Reseals a file that was touched but not changed. A changed file is given a new mtime, so that
// every prefix that shares it notices.
bool is_intact(const fs::path& path, const Stamp& stamp, Check check);

}  // namespace curig
