#include "formats/python/cython.h"

#include <dlfcn.h>

#include <cstdint>

#include "base/text.h"

namespace curig {
namespace {

constexpr std::string_view kInEveryTable = "__main__";
constexpr size_t kLargestTable = size_t{8} << 20U;

// Cython 3.3's own scheme. Each bit of a flag byte announces a plain byte, or a copy of earlier
// output. The length is only in the module's code, so this goes on until the input makes no sense.
void expand_lzss(std::string_view input, std::string& text) {
  size_t at = 0;
  const auto next = [&]() -> size_t { return at < input.size() ? uint8_t(input[at++]) : 0; };
  for (size_t flags = 1; at < input.size() && text.size() < kLargestTable; flags >>= 1U) {
    if (flags == 1) flags = next() | 0x100U;
    const size_t first = next();
    if ((flags & 1U) != 0) {
      text += static_cast<char>(first);
      continue;
    }
    size_t gap = first;
    size_t length = next();
    if (first >= 0x80) {
      const bool is_far = length >= 0x80;
      gap += (is_far ? length - 0x80 : length >> 5U) << 7U;
      length = is_far ? next() : length % 32;
    }
    length += 3;
    if (gap + length > text.size()) return;
    text.append(text, text.size() - gap - length, length);
  }
}

// Cython 3.2's choice. libcurig links no library, so it borrows the zlib that Python itself needs.
void expand_zlib(std::string_view input, std::string& text) {
  using Uncompress = int(char*, size_t*, const char*, size_t);
  if (!input.starts_with("\x78\xda")) return;
  static void* const zlib = ::dlopen("libz.so.1", RTLD_NOW | RTLD_LOCAL);
  if (zlib == nullptr) return;
  size_t size = std::min(kLargestTable, input.size() * 16);
  text.resize(size);
  auto* const uncompress = reinterpret_cast<Uncompress*>(::dlsym(zlib, "uncompress"));
  if (uncompress(text.data(), &size, input.data(), input.size()) == 0) text.resize(size);
}

}  // namespace

std::optional<std::string> cython_string_table(std::string_view constants) {
  const bool is_lzss = contains(constants, "LZSS string data");
  if (!is_lzss && !contains(constants, "cannot initialise module strings")) {
    for (const std::string_view text : words(constants, '\0')) {
      if (contains(text, kInEveryTable) && contains(text, "__name__")) return std::string(text);
    }
    return "";
  }
  // Nothing marks where the table starts, so each place is tried, with a bound on all that work.
  std::string text;
  for (size_t at = 0, work = 0; at < constants.size() && work < 16 * kLargestTable; ++at) {
    text.clear();
    (is_lzss ? expand_lzss : expand_zlib)(constants.substr(at), text);
    if (contains(text, kInEveryTable)) return text;
    work += text.size();
  }
  return std::nullopt;
}

}  // namespace curig
