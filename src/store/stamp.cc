#include "store/stamp.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "store/hash.h"

namespace curig {
namespace {

// 2000-01-01. A whole, even second survives tar, zip, image layers and CI caches.
constexpr timespec kSealedTime{946'684'800, 0};

mode_t sealed_mode(bool executable) { return executable ? 0555 : 0444; }

}  // namespace

std::string current_boot() {
  const File file = File::try_open("/proc/sys/kernel/random/boot_id", O_RDONLY);
  std::array<char, 36> id{};
  if (!file || file.read_at(0, id.data(), id.size()) != id.size()) return "";
  return {id.data(), id.size()};
}

bool survives(std::string_view written_in, std::string_view boot) {
  return written_in == kFlushed || (written_in == boot && !boot.empty());
}

// Failure is left to the next check, which then rehashes the file.
void seal(const File& file, bool executable) {
  const std::array<timespec, 2> times{timespec{0, UTIME_OMIT}, kSealedTime};
  ::fchmod(file.descriptor(), sealed_mode(executable));
  ::futimens(file.descriptor(), times.data());
}

Stamp write_sealed(const fs::path& path, uint64_t size, bool executable, const Content& content) {
  const fs::path temporary = path.native() + ".new";
  File file = File::try_open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) {
    ::unlink(temporary.c_str());  // left by a killed run
    file = File::open(temporary, O_WRONLY | O_CREAT | O_EXCL, 0600);
  }
  try {
    Checksum checksum;
    file.reserve(size);
    content([&](std::string_view bytes) {
      checksum.update(bytes);
      file.write(bytes);
    });
    seal(file, executable);
    file.close();
    rename_path(temporary, path);
    return {size, executable, checksum.hex()};
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

bool looks_untouched(const fs::path& path, const Stamp& stamp) {
  const auto info = link_status(path);
  return info && info->st_mode == (S_IFREG | sealed_mode(stamp.executable)) &&
         static_cast<uint64_t>(info->st_size) == stamp.size &&
         info->st_mtim.tv_sec == kSealedTime.tv_sec && info->st_mtim.tv_nsec == 0;
}

bool is_intact(const fs::path& path, const Stamp& stamp, Check check) {
  const bool untouched = looks_untouched(path, stamp);
  if (untouched && check == Check::if_touched) return true;
  const File file = File::try_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file || !is_regular(path)) return false;
  if (file.size() != stamp.size || hash_file<Checksum>(file) != stamp.checksum) {
    if (untouched) ::futimens(file.descriptor(), nullptr);
    return false;
  }
  if (!untouched) seal(file, stamp.executable);
  if (check == Check::rehash_and_flush) file.flush();
  return true;
}

}  // namespace curig
