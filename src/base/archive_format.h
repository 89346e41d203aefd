#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace curig {

enum class Format { zip, wheel, deb, tar, tar_gz, tar_xz, tar_zst, tar_bz2 };

// The name decides, never the content: a file can be a valid tar and a valid zip at once.
constexpr std::optional<Format> format_of(std::string_view file_name) {
  constexpr auto kEndings = std::to_array<std::pair<std::string_view, Format>>({
      {".zip", Format::zip},
      {".whl", Format::wheel},
      {".deb", Format::deb},
      {".tar", Format::tar},
      {".tar.gz", Format::tar_gz},
      {".tgz", Format::tar_gz},
      {".tar.xz", Format::tar_xz},
      {".tar.zst", Format::tar_zst},
      {".tar.bz2", Format::tar_bz2},
  });
  for (const auto& [ending, format] : kEndings) {
    if (file_name.ends_with(ending)) return format;
  }
  return std::nullopt;
}

}  // namespace curig
