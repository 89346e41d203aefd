#include "store/store.h"

#include <fcntl.h>
#include <unistd.h>

#include "store/hash.h"

namespace curig {
namespace {

constexpr size_t kMaxDocumentSize = size_t{16} << 20U;

enum class Purpose { use = 0, write = 1 };

// Open-file-description locks: unlike classic ones, they also keep threads apart.
bool lock_byte(const File& file, const std::string& sha256, Purpose purpose, short type,
               bool wait) {
  struct flock range {};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(parse_unsigned(sha256.substr(0, 15), 16).value_or(0) * 2 +
                                     static_cast<uint64_t>(purpose));
  range.l_len = 1;
  while (::fcntl(file.descriptor(), wait ? F_OFD_SETLKW : F_OFD_SETLK, &range) != 0) {
    if (errno == EAGAIN || errno == EACCES) return false;
    if (errno != EINTR) throw io_error("lock", file.path(), errno);
  }
  return true;
}

}  // namespace

const File& Store::lock_file() {
  const std::lock_guard guard(mutex_);
  if (lock_file_) return lock_file_;
  const fs::path path = root_ / "v1/lock";
  lock_file_ = File::try_open(path, O_RDWR);
  if (!lock_file_ && (errno == EROFS || errno == EACCES)) {
    lock_file_ = File::try_open(path, O_RDONLY);
    writable_ = !lock_file_;
  }
  if (lock_file_) return lock_file_;
  try {
    make_folders(path.parent_path());
    lock_file_ = File::open(path, O_RDWR | O_CREAT);
    // Tells backup programs to skip the store. Only v1/ is ours: the root may be shared.
    File::open(root_ / "v1/CACHEDIR.TAG", O_WRONLY | O_CREAT)
        .write("Signature: 8a477f597d28d172789f06886806bc55\n");
  } catch (const Error& error) {
    throw error.or_hint("choose another folder for the store with CURIG_CACHE");
  }
  return lock_file_;
}

File Store::lock_for_writing(const std::string& sha256, const std::function<void()>& on_wait) {
  const fs::path& path = lock_file().path();
  if (!writable_) return {};
  File file = File::open(path, O_RDWR);
  if (!lock_byte(file, sha256, Purpose::write, F_WRLCK, false)) {
    on_wait();
    lock_byte(file, sha256, Purpose::write, F_WRLCK, true);
  }
  return file;
}

File Store::try_claim(const std::string& sha256) {
  File file = File::open(lock_file().path(), O_RDWR);
  return lock_byte(file, sha256, Purpose::use, F_WRLCK, false) ? std::move(file) : File();
}

Entry Store::open(const std::string& sha256) {
  lock_byte(lock_file(), sha256, Purpose::use, F_RDLCK, true);
  return {*this, sha256};
}

void Store::mark_used(const std::string& sha256) const {
  ::utimensat(AT_FDCWD, (entries_folder() / sha256).c_str(), nullptr, 0);
}

std::unique_ptr<ScratchDir> Store::scratch() {
  lock_file();
  make_folders(scratch_folder());
  return std::make_unique<ScratchDir>(scratch_folder());
}

std::optional<std::string> Store::read(const std::string& sha256) {
  auto bytes = read_file(open(sha256).archive_path(), kMaxDocumentSize);
  if (!bytes || hash_text<Sha256>(*bytes) != sha256) return std::nullopt;
  mark_used(sha256);
  return bytes;
}

std::string Store::put(std::string_view file_name, std::string_view bytes) {
  Entry entry = open(hash_text<Sha256>(bytes));
  Entry::Writer writer(entry);
  if (writable_ && !writer.has_archive()) {
    const fs::path path = writer.partial_path(file_name);
    Replacement(path, bytes, Replacement::Flush::no).commit();
    writer.publish(path, file_name);
  }
  return entry.sha256();
}

void Store::remember(std::string_view key, const std::string& sha256) {
  make_folders(aliases_folder());
  const fs::path path = aliases_folder() / hash_text<Sha256>(key);
  // Losing a race, or the alias, costs only a download.
  ::unlink(path.c_str());
  std::ignore = ::symlink(strf("../entries/{}", sha256).c_str(), path.c_str());
}

std::optional<std::string> Store::recall(std::string_view key) {
  std::error_code ignored;
  std::string sha256 =
      fs::read_symlink(aliases_folder() / hash_text<Sha256>(key), ignored).filename();
  if (!is_sha256(sha256) || !is_regular(open(sha256).archive_path())) return std::nullopt;
  return sha256;
}

}  // namespace curig
