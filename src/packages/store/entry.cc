#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "formats/archive/decoder.h"
#include "formats/archive/tar_reader.h"
#include "formats/archive/zip_reader.h"
#include "packages/store/hash.h"
#include "packages/store/store.h"

namespace curig {
namespace {

constexpr size_t kMaxUnpackThreads = 16;  // by then the disk is the limit
constexpr size_t kLeastPieceThreads = 8;

}  // namespace

Unpackers::Unpackers()
    : pool(std::min(usable_cpus(), kMaxUnpackThreads)),
      decoder_memory(kDecoderMemory),
      piece_pool(std::clamp(usable_cpus(), kLeastPieceThreads, kMaxUnpackThreads)) {}

Entry::Entry(Store& store, std::string sha256)
    : store_(&store),
      sha256_(std::move(sha256)),
      folder_(store.area(StoreArea::entries) / sha256_) {}

StoredFile Entry::named(const std::string& name) const {
  return {folder_.native() + "/files/" + name, record_.value().files.at(name)};
}

std::string Entry::path_at(size_t content) const {
  return strf("{}/files/{}", folder_.native(), content);
}

const Stamp& Entry::stamp_at(size_t content) const {
  return record_.value().files.at(std::to_string(content));
}

bool Entry::has_record_for(const Selection& selection) const {
  return record_ && (record_->contents.empty() || record_->contents == selection.contents);
}

void Entry::mark_wanted() const {
  if (!link_status(folder_ / "wanted"))
    std::ignore = ::symlink("yes", (folder_ / "wanted").c_str());
}

bool Entry::is_ready(const Selection& selection) {
  record_ = Record::load(folder_ / "record");
  if (!has_record_for(selection) || !survives(record_->boot, store_->boot())) return false;
  // A wheel may have thousands, and walking the whole path would be most of the work.
  const File files = File::try_open(folder_ / "files", O_PATH | O_DIRECTORY);
  const std::vector<size_t> needed = selection.needed(record_->members);
  constexpr size_t kFilesForAThread = 1000;
  const size_t threads = needed.size() < kFilesForAThread
                             ? 1
                             : std::min<size_t>(usable_cpus(), needed.size() / kFilesForAThread);
  std::atomic<bool> is_whole = true;
  parallel_for(threads, threads, [&](size_t first) {
    for (size_t i = first; i < needed.size() && is_whole; i += threads) {
      const auto known = record_->files.find(std::to_string(needed[i]));
      struct stat status {};
      if (known == record_->files.end() ||
          ::fstatat(files.descriptor(), known->first.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
          !looks_untouched(status, known->second))
        is_whole = false;
    }
  });
  return is_whole;
}

bool Entry::has_checked_archive() const {
  const auto status = file_status(archive_path());
  return status && looks_untouched(archive_path(), {static_cast<uint64_t>(status->st_size)}) &&
         survives(link_text(folder_ / "checked"), store_->boot());
}

bool Entry::has_record() const { return is_regular(folder_ / "record"); }

StoredFile Entry::derive(size_t content, std::string_view recipe,
                         const std::function<void(const fs::path&)>& change) {
  const std::string name = strf("{}-{}", content, hash_text<Checksum>(recipe));
  const StoredFile original = file(content);
  Writer writer(*this);
  if (!record_ || !record_->files.contains(std::to_string(content))) {
    throw Error(ErrorKind::integrity, strf("{} was damaged while in use", folder_), "run it again");
  }
  if (writer.keep_if_intact(name, Check::if_touched)) return named(name);

  const auto scratch = store_->scratch();
  const fs::path copy = scratch->path() / "copy";
  require_space(scratch->path(), original.stamp.size);
  File output = File::open(copy, O_WRONLY | O_CREAT | O_EXCL);
  File::open(original.path, O_RDONLY).each_chunk([&](auto bytes) { output.write(bytes); });
  output.close();
  change(copy);
  const File changed = File::open(copy, O_RDONLY);
  const Stamp stamp{changed.size(), original.stamp.executable, hash_file<Checksum>(changed)};
  seal(changed, stamp);
  rename_path(copy, folder_ / "files" / name);
  record_->files[name] = stamp;
  writer.save(store_->boot());
  return named(name);
}

Entry::Writer::Writer(Entry& entry, const std::function<void()>& on_wait)
    : entry_(entry), lock_(entry.store_->lock_for_writing(entry.sha256_, on_wait)) {
  entry_.record_ = Record::load(entry_.folder_ / "record");
  if (entry_.record_ && !survives(entry_.record_->boot, entry_.store_->boot())) {
    drop_damaged(Check::rehash_and_flush);
    try {
      save(kFlushed);
    } catch (const Error&) {
      if (!is_nearly_full(entry_.folder_)) throw;  // losing the mark costs only a rehash
    }
  }
}

void Entry::Writer::save(std::string_view boot) {
  entry_.record_.value().boot = boot;
  if (lock_) entry_.record_->save(entry_.folder_ / "record");  // no lock: a read-only store
}

bool Entry::Writer::has_archive() {
  if (archive_checked_) return true;
  const File archive = File::try_open(entry_.archive_path(), O_RDONLY);
  // A failure of the disk or of this process says nothing of whether it is there.
  if (!archive && (errno == EIO || errno == EMFILE || errno == ENFILE || errno == ENOMEM))
    throw io_error("read", archive.path(), errno);
  if (!archive) return false;
  archive_checked_ = hash_file<Sha256>(archive) == entry_.sha256_;
  if (!archive_checked_ && can_write()) remove_tree(archive.path());
  if (archive_checked_ && can_write()) mark_checked();
  return archive_checked_;
}

// Losing the mark costs only a rehash.
void Entry::Writer::mark_checked() {
  seal(File::open(entry_.archive_path(), O_RDONLY), {});
  const fs::path mark = entry_.folder_ / "checked";
  ::unlink(mark.c_str());
  std::ignore = ::symlink(entry_.store_->boot().c_str(), mark.c_str());
}

fs::path Entry::Writer::partial_path(std::string_view file_name) {
  make_folders(entry_.folder_ / "files");
  if (read_file(entry_.folder_ / "name") != file_name) {
    Replacement(entry_.folder_ / "name", file_name, Replacement::Flush::no).commit();
  }
  return entry_.folder_ / "partial";
}

void Entry::Writer::publish(const fs::path& verified, std::string_view file_name) {
  partial_path(file_name);
  rename_path(verified, entry_.archive_path());
  mark_checked();
  archive_checked_ = true;
}

bool Entry::Writer::keep_if_intact(const std::string& name, Check check) {
  auto& files = entry_.record_.value().files;
  if (!files.contains(name)) return false;
  const StoredFile stored = entry_.named(name);
  if (is_intact(stored.path, stored.stamp, check)) return true;
  // Unlinked, never rewritten: a process may have it mapped.
  if (can_write()) remove_tree(stored.path);
  files.erase(name);
  return false;
}

void Entry::Writer::drop_damaged(Check check) {
  if (!entry_.record_) return;
  Strings names;
  for (const auto& [name, stamp] : entry_.record_->files) names.push_back(name);
  for (const std::string& name : names) keep_if_intact(name, check);
  if (entry_.record_->files.size() != names.size()) save(std::string(entry_.record_->boot));
}

std::vector<size_t> Entry::Writer::lacking(const Selection& selection) const {
  std::vector<size_t> contents = selection.needed(entry_.members());
  std::sort(contents.begin(), contents.end());
  contents.erase(std::unique(contents.begin(), contents.end()), contents.end());
  std::erase_if(contents,
                [&](size_t n) { return entry_.record_->files.contains(std::to_string(n)); });
  return contents;
}

bool Entry::Writer::has(const Selection& selection) {
  if (!entry_.has_record_for(selection)) return false;
  bool all = true;
  for (const size_t content : selection.needed(entry_.members())) {
    all = keep_if_intact(std::to_string(content), Check::if_touched) && all;
  }
  return all;
}

Stamp Entry::Writer::write(const Member& member, const Content& content) const {
  return write_sealed(entry_.folder_ / "files" / std::to_string(member.content), member.size,
                      member.type == Member::Type::program, content);
}

void Entry::Writer::unpack_zip(const File& archive, const Selection& selection, WorkPool& pool,
                               Meter& meter) {
  const ZipReader zip(archive);
  if (!entry_.record_) entry_.record_ = Record{.members = zip.members()};
  std::mutex mutex;
  std::vector<WorkPool::Job> jobs;
  for (const size_t content : lacking(selection)) {
    const Member* member = &zip.members().at(content);
    meter.total += member->size;
    const auto run = [&, member, content] {
      Stamp stamp = write(*member, [&](const auto& use) {
        zip.content(content)([&](std::string_view bytes) {
          use(bytes);
          meter.done += bytes.size();
        });
      });
      const std::lock_guard guard(mutex);
      entry_.record_->files[std::to_string(content)] = std::move(stamp);
    };
    jobs.push_back({member->size, run});
  }
  require_space(entry_.folder_, meter.total);
  pool.run(jobs);
}

void Entry::Writer::unpack_tar(const File& archive, Format format, const Selection& selection,
                               Unpackers& unpackers, Meter& meter) {
  const auto pass = [&](const std::function<bool(const Member&)>& wanted) {
    Record record = entry_.record_.value_or(Record());
    const auto visit = [&](const Member& member, const Content& content) {
      if (wanted(member)) record.files[std::to_string(member.content)] = write(member, content);
    };
    meter.done = 0;
    const auto run = [&] {
      record.members = read_tar(archive, format, unpackers.decoder_memory, meter, visit);
    };
    // xz decodes ten times slower than deflate, so such an archive goes before any zip member.
    unpackers.pool.run({{archive.size() * 10, run}});
    entry_.record_ = std::move(record);
  };
  if (!entry_.record_) {
    pass(selection.likely);
    save(entry_.store_->boot());  // so that a mistake in `files` does not cost the pass again
  }
  if (const auto contents = lacking(selection); !contents.empty()) {
    pass([&](const Member& member) {
      return std::binary_search(contents.begin(), contents.end(), member.content);
    });
  }
}

void Entry::Writer::unpack(Format format, const Selection& selection, Unpackers& unpackers,
                           Meter& meter) {
  const File archive = File::open(entry_.archive_path(), O_RDONLY);
  const fs::path files = entry_.folder_ / "files";
  const auto remove_files_but = [&](const std::optional<Record>& record) {
    for (const std::string& name : list_folder(files)) {
      if (is_members_name(name) && (!record || !record->files.contains(name)))
        remove_tree(files / name);
    }
  };
  if (!entry_.record_) remove_files_but({});
  // The archive vouches for all, and its members are not taken from a list's word.
  if (entry_.record_ && !entry_.record_->contents.empty()) {
    remove_tree(entry_.folder_ / "record");
    entry_.record_.reset();
  }
  make_folders(files);
  try {
    if (format == Format::zip || format == Format::wheel) {
      unpack_zip(archive, selection, unpackers.pool, meter);
    } else {
      unpack_tar(archive, format, selection, unpackers, meter);
    }
    save(entry_.store_->boot());
  } catch (const Error&) {
    // Files that no record lists are of no use, and the disk may be full.
    remove_files_but(Record::load(entry_.folder_ / "record"));
    throw;
  }
}

}  // namespace curig
