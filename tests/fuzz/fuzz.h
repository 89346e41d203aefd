// What the libFuzzer targets share. Each defines `check`, which may refuse its input with an Error.
// Any other exception, a failed `require`, a sanitizer's report, a hang or a lot of memory is a
// bug.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/file.h"

namespace curig {

void check(std::string_view input);

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", what);
  std::abort();
}

inline File file_of(std::string_view input) {
  File file = memory_file("input", input);
  require(static_cast<bool>(file), "the kernel has memory files");
  return file;
}

}  // namespace curig

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    curig::check({data, size});
  } catch (const curig::Error& error) {
    curig::require(error.what()[0] != '\0', "a refusal says why");
  }
  return 0;
}
