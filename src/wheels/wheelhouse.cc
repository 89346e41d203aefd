#include "wheels/wheelhouse.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "emit/linker.h"
#include "fetch/simple_index.h"
#include "store/hash.h"

namespace curig {
namespace {

constexpr std::string_view kConstraintsPrefix = "curig-constraints-";
constexpr std::string_view kChecked = "simple/.curig-checked";  // a boot, then hashes

void write_if_changed(const fs::path& path, const std::string& text,
                      Replacement::Flush flush = Replacement::Flush::no) {
  if (read_file(path) == text) return;
  make_folders(path.parent_path());
  Replacement(path, text, flush).commit();
}

// The names have been checked to be wheels' and projects', so none has a character that HTML reads.
std::string index_page(const std::map<std::string, std::string>& links) {
  std::string text = "<!DOCTYPE html>\n<html><body>\n";
  for (const auto& [name, address] : links)
    text += strf("<a href=\"{}\">{}</a><br>\n", address, name);
  return text + "</body></html>\n";
}

// By file name, for those that are still there.
std::map<std::string, std::string> listed_hashes(const fs::path& folder,
                                                 const std::string& project) {
  const fs::path path = folder / "simple" / project / "index.html";
  std::map<std::string, std::string> hashes;
  for (const WheelFile& file : wheels_on_page(
           {.url = Url::from_path(path), .body = read_file(path).value_or("")}, project)) {
    if (is_regular(folder / file.name.file)) hashes[file.name.file] = file.sha256;
  }
  return hashes;
}

// What is there may be a copy that was never flushed, or a link to an archive that has since been
// found damaged. So it is rehashed once in each boot, which kChecked records.
bool is_good_copy(const fs::path& path, const fs::path& archive, const std::string& sha256,
                  bool is_checked) {
  const struct stat stored = file_status(archive).value();
  if (!looks_untouched(path, {static_cast<uint64_t>(stored.st_size)})) return false;
  const File file = File::open(path, O_RDONLY);
  std::error_code ignored;
  return is_checked || fs::equivalent(path, archive, ignored) || hash_file<Sha256>(file) == sha256;
}

// Also what pip splits at, and uv.
std::string file_url(const fs::path& path) {
  return replace_all(replace_all(Url::from_path(path).str(), ",", "%2C"), ";", "%3B");
}

std::string with_item(const std::optional<std::string>& list, char separator,
                      const std::string& item,
                      const std::function<bool(std::string_view)>& is_superseded) {
  const std::string old = list.value_or("");
  auto items = words(old, separator);
  std::erase_if(items, [&](std::string_view one) {
    return one == item || (is_superseded && is_superseded(one));
  });
  if (!item.empty()) items.push_back(item);
  return join(items, std::string(1, separator));
}

}  // namespace

void fill_wheelhouse(const fs::path& folder, const std::vector<HeldWheel>& wheels) {
  make_folders(folder / "simple");
  const File lock = lock_folder(folder);
  ScratchDir::sweep(folder / "simple");
  const bool can_write = ::access(folder.c_str(), W_OK) == 0;
  const std::string boot = current_boot() + "\n";
  std::string checked = read_file(folder / kChecked).value_or("");
  if (!checked.starts_with(boot)) checked = boot;
  Linker linker(false);
  for (const auto& [wheel, entry] : wheels) {
    auto hashes = listed_hashes(folder, wheel.name.project);
    const fs::path path = folder / wheel.name.file;
    const StoredFile archive{
        entry.archive_path(),
        {static_cast<uint64_t>(file_status(entry.archive_path()).value().st_size)}};
    const bool is_checked = !can_write || contains(checked, wheel.sha256);
    if (hashes[wheel.name.file] != wheel.sha256 ||
        !is_good_copy(path, archive.path, wheel.sha256, is_checked))
      linker.replace(archive, path, archive.stamp.size);
    if (!is_checked) checked += wheel.sha256 + "\n";
    hashes[wheel.name.file] = wheel.sha256;
    for (auto& [file, hash] : hashes)
      hash = strf("../../{}#sha256={}", base_name(file_url(folder / file)), hash);
    // The next run could not write again what this page says of other versions.
    write_if_changed(folder / "simple" / wheel.name.project / "index.html", index_page(hashes),
                     hashes.size() > 1 ? Replacement::Flush::yes : Replacement::Flush::no);
  }
  std::map<std::string, std::string> projects;
  for (const std::string& name : list_folder(folder / "simple")) {
    if (is_made_of(name, "-")) projects[name] = name + "/";
  }
  write_if_changed(folder / "simple/index.html", index_page(projects));
  if (can_write) write_if_changed(folder / kChecked, checked);
}

Variables wheelhouse_variables(const fs::path& folder, const fs::path& lists,
                               const std::vector<const ChosenWheel*>& constrained,
                               const Lookup& current) {
  Variables variables{
      {"PIP_FIND_LINKS", with_item(current("PIP_FIND_LINKS"), ' ', file_url(folder), {})},
      {"UV_FIND_LINKS", with_item(current("UV_FIND_LINKS"), ',', file_url(folder), {})}};
  if (constrained.empty()) return variables;
  std::string text;
  for (const ChosenWheel* wheel : constrained) {
    text += strf("{} @ {}#sha256={}\n", wheel->name.project, file_url(folder / wheel->name.file),
                 wheel->sha256);
  }
  const fs::path path =
      lists / strf("{}{}.txt", kConstraintsPrefix, hash_text<Checksum>(text).substr(0, 16));
  write_if_changed(path, text);
  // Two files that tie one project to different wheels would make every install fail.
  const auto is_superseded = [&](std::string_view other) {
    if (!base_name(other).starts_with(kConstraintsPrefix)) return false;
    const std::string old = "\n" + read_file(other).value_or("");
    return old == "\n" ||
           std::any_of(constrained.begin(), constrained.end(), [&](const ChosenWheel* wheel) {
             return contains(old, strf("\n{} @ ", wheel->name.project)) &&
                    !contains(old, strf("{}#", file_url(folder / wheel->name.file)));
           });
  };
  for (const char* name : {"PIP_CONSTRAINT", "UV_CONSTRAINT"})
    variables.emplace_back(name, with_item(current(name), ' ', path, is_superseded));
  return variables;
}

}  // namespace curig
