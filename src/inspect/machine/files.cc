#include "inspect/machine/files.h"

#include <algorithm>
#include <array>

#include "catalog/libraries.h"
#include "formats/elf/contents.h"
#include "formats/elf/gpu_code.h"

namespace curig {
namespace {

constexpr size_t kOpenReaders = 16;
constexpr size_t kMostStrings = 1024;
constexpr auto kStarters =
    std::to_array<std::string_view>({"execv", "execve", "execvp", "execvpe", "execl", "execlp",
                                     "posix_spawn", "posix_spawnp", "system", "popen"});

uint64_t total_size(const std::vector<Extent>& extents) {
  uint64_t total = 0;
  for (const Extent& extent : extents) total += extent.size;
  return total;
}

// The name that `text` starts with. Rust and Go put no NUL between their strings.
std::string_view library_name_in(std::string_view text) {
  size_t end = text.find(".so");
  if (end == text.npos || !is_made_of(text.substr(0, end), "_-+.")) return "";
  for (end += 3; end + 1 < text.size() && text[end] == '.' && is_digit(text[end + 1]);) {
    end = std::min(text.find_first_not_of("0123456789", end + 1), text.size());
  }
  const bool is_pattern = end < text.size() && holds(std::string_view(".%*{"), text[end]);
  return is_pattern ? "" : text.substr(0, end);
}

}  // namespace

std::string ElfFile::defect() const {
  if (error != 0) return "cannot be read: " + std::generic_category().message(error);
  if (elf.shape == Elf::Shape::empty) return "is empty";
  if (elf.shape == Elf::Shape::truncated) return strf("is cut short at {} bytes", status.st_size);
  if (!elf.is_good()) return "is not a valid ELF library";
  return elf.is_program ? "is a program" : strf("is built for {}", elf.architecture());
}

void Files::note_obstacle(const std::string& path, int error) {
  if (error == EACCES || error == ELOOP) obstacles_.emplace(path, error);
}

const ElfFile& Files::object(const std::string& path) {
  const auto [known, is_new] = by_path_.emplace(path, nullptr);
  if (!is_new) return *known->second;
  const auto status = root_.status(path);
  int error = status ? 0 : errno;
  if (status) {
    const auto same = by_inode_.find({status->st_dev, status->st_ino});
    if (same != by_inode_.end()) return *(known->second = same->second);
  }
  ElfFile& object = objects_.emplace_back();
  known->second = &object;
  object.path_ = path;
  if (status) {
    object.status = *status;
    by_inode_[{status->st_dev, status->st_ino}] = &object;
    Bytes file = root_.open(path, *status);
    error = file ? 0 : errno;
    if (file) object.elf = read_elf(add_reader(object, std::move(file)));
    if (const auto failed = root_.failures().find(path); failed != root_.failures().end()) {
      object.elf = {};
      error = failed->second;
    }
  }
  object.error = error;
  note_obstacle(status || error == ELOOP ? path : parent_of(path), error);
  return object;
}

const Strings& Files::names(const std::string& folder) {
  const auto [listing, is_new] = listings_.emplace(folder, Strings());
  if (!is_new) return listing->second;
  if (auto items = root_.items(folder)) {
    for (Root::Item& item : *items) listing->second.push_back(std::move(item.name));
  } else {
    note_obstacle(folder, errno);
  }
  return listing->second;
}

void Files::forget_listings() {
  listings_.clear();
  std::erase_if(by_path_, [](const auto& entry) { return entry.second->is_absent(); });
}

Strings Files::children(const std::string& folder, std::string_view prefix) {
  Strings paths;
  for (const std::string& name : names(folder)) {
    if (name.starts_with(prefix)) paths.push_back(strf("{}/{}", folder == "/" ? "" : folder, name));
  }
  return paths;
}

Reader& Files::reader(const ElfFile& object) {
  for (const auto& [owner, reader] : readers_) {
    if (owner == &object) return *reader;
  }
  return add_reader(object, root_.open(object.path_, object.status));
}

Reader& Files::add_reader(const ElfFile& object, Bytes file) {
  if (readers_.size() == kOpenReaders) readers_.pop_front();
  const auto note = [this, &object](int error) { root_.note_failure(object.path_, error); };
  readers_.emplace_back(&object,
                        std::make_unique<Reader>(std::move(file), object.status.st_size, note));
  return *readers_.back().second;
}

void Files::remember(const std::string& key, const std::string& note) {
  if (root_.failures().empty()) fact_cache_.remember(key, note);
}

bool Files::is_dead_link(const std::string& path) {
  return holds(names(parent_of(path)), base_name(path)) && !root_.exists(path);
}

const std::vector<Import>& Files::imports(const ElfFile& object) {
  if (!object.imports_) object.imports_ = read_imports(reader(object), object.elf);
  return *object.imports_;
}

const std::vector<Import>& Files::notable_imports(const ElfFile& object) {
  if (static_cast<uint64_t>(object.status.st_size) < kWorthANote) return imports(object);
  if (object.notable_imports_) return *object.notable_imports_;
  std::vector<Import>& found = object.notable_imports_.emplace();
  const std::string key = "notable imports " + file_key(object.status);
  if (const auto note = fact_cache_.recall(key)) {
    const auto fields = split(*note, '\0');
    for (size_t i = 0; i + 2 < fields.size(); i += 3) {
      found.push_back(
          {std::string(fields[i]), std::string(fields[i + 1]), std::string(fields[i + 2])});
    }
    return found;
  }
  std::string note;
  for (const Import& symbol : imports(object)) {
    const bool is_cudas = symbol.version.empty() ? package_of_symbol(symbol.name).has_value()
                                                 : LibraryName::parse(symbol.file).has_value();
    const bool is_call = symbol.name == "dlopen" || symbol.name == "dlmopen" ||
                         symbol.name == "ioctl" || holds(kStarters, symbol.name);
    if (!is_cudas && !is_call) continue;
    found.push_back(symbol);
    note += strf("{1}{0}{2}{0}{3}{0}", '\0', symbol.name, symbol.version, symbol.file);
  }
  remember(key, note);
  return found;
}

bool Files::calls(const ElfFile& object, std::string_view function) {
  const auto& symbols = notable_imports(object);
  return std::any_of(symbols.begin(), symbols.end(),
                     [&](auto& one) { return one.name == function; });
}

bool Files::opens_libraries(const ElfFile& object) {
  return calls(object, "dlopen") || calls(object, "dlmopen");
}

bool Files::starts_programs(const ElfFile& object) {
  return std::any_of(kStarters.begin(), kStarters.end(),
                     [&](auto name) { return calls(object, name); });
}

const VersionNeeds& Files::version_needs(const ElfFile& object) {
  if (!object.version_needs_)
    object.version_needs_ = read_version_needs(reader(object), object.elf);
  return *object.version_needs_;
}

const VersionDefinitions& Files::versions(const ElfFile& object) {
  if (!object.versions_) object.versions_ = read_version_definitions(reader(object), object.elf);
  return *object.versions_;
}

bool Files::defines(const ElfFile& object, const Import& symbol) {
  const VersionDefinitions& defined = versions(object);
  return find_symbol(reader(object), object.elf, defined, symbol).has_value();
}

bool Files::exports(const ElfFile& object, const std::string& name, uint32_t hash) {
  if (!object.exports_) object.exports_ = ExportTable::read(reader(object), object.elf);
  return *object.exports_ ? (*object.exports_)->has(hash) : defines(object, {name});
}

bool Files::has_gpu_code(const ElfFile& object) {
  if (!object.has_gpu_code_) {
    object.has_gpu_code_ = false;
    each_gpu_code(reader(object), [&](const GpuCode&) { return !(*object.has_gpu_code_ = true); });
  }
  return *object.has_gpu_code_;
}

bool Files::has_string(const ElfFile& object, std::string_view text) {
  return holds(strings(object, text), text);
}

uint64_t Files::string_bytes(const ElfFile& object) {
  return total_size(string_extents(reader(object), object.elf));
}

Strings Files::scan(const ElfFile& object, const std::vector<Extent>& extents,
                    std::string_view start) {
  Strings found;
  each_string(reader(object), extents, start, [&](std::string_view text) {
    text = text.substr(0, text.find('\n'));
    if (start == "lib") text = library_name_in(text);
    if (!text.empty() && !holds(found, text)) found.emplace_back(text);
    return found.size() < kMostStrings;
  });
  return found;
}

const Strings& Files::strings(const ElfFile& object, std::string_view start) {
  const auto [known, is_new] = object.strings_.emplace(start, Strings());
  Strings& found = known->second;
  if (!is_new) return found;
  Reader& file = reader(object);
  const auto extents =
      object.elf.is_good() ? string_extents(file, object.elf) : std::vector{Extent{0, file.size()}};
  if (total_size(extents) < kWorthANote) return found = scan(object, extents, start);

  const std::string key = strf("texts {} {}", start, file_key(object.status));
  if (const auto note = fact_cache_.recall(key)) {
    for (const std::string_view line : words(*note, '\n')) found.emplace_back(line);
  } else {
    found = scan(object, extents, start);
    remember(key, join(found, "\n"));
  }
  return found;
}

}  // namespace curig
