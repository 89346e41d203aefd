#include "wheels/install.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/rel_path.h"
#include "emit/linker.h"
#include "host/site.h"

namespace curig {
namespace {

// In the dist-info: which wheel it was, and the boot that wrote it. Nothing here is flushed, so in
// a later boot it is installed again.
constexpr std::string_view kSourceNote = "curig.sha256";
constexpr std::string_view kRetired = ".curig-old";  // ends a dist-info that is being uninstalled

std::string_view top_of(const Member& member) {
  return std::string_view(member.path).substr(0, member.path.find('/'));
}

std::string dist_info_of(const HeldWheel& held) {
  for (const Member& member : held.entry.members()) {
    const auto name = DistName::parse(top_of(member));
    if (name && name->project == held.wheel.name.project) return std::string(top_of(member));
  }
  return "";
}

std::string member_text(const HeldWheel& held, const std::string& path) {
  for (const Member& member : held.entry.members()) {
    if (member.path == path) return read_file(held.entry.file(member.content).path).value_or("");
  }
  return "";
}

std::string csv_field(const std::string& text) {
  return text.find_first_of(",\"") == std::string::npos
             ? text
             : strf("\"{}\"", replace_all(text, "\"", "\"\""));
}

Error shared_path(const std::string& one, const std::string& other, const std::string& path,
                  const std::string& hint) {
  return {ErrorKind::usage,
          strf("cannot install {}: it and {} both own {}", one, other, ticked(path)), hint};
}

class Installer {
 public:
  explicit Installer(const std::string& site)
      : site_(site), files_(Root(), {}), installed_(read_distributions(files_, site)) {}

  void refuse_conflicts(const std::vector<const HeldWheel*>& wheels) {
    std::map<std::string_view, std::pair<const HeldWheel*, std::string>> owners;
    for (const HeldWheel* held : wheels) {
      for (const Member& member : held->entry.members()) {
        const std::string checksum = held->entry.file(member.content).stamp.checksum;
        const auto& [other, its] = owners.try_emplace(member.path, held, checksum).first->second;
        if (its == checksum) continue;
        throw shared_path(held->wheel.title(), other->wheel.title(), member.path,
                          "an environment can hold only one of them; --cuda chooses from a lock");
      }
      bytes_left_ += size_of(*held);
    }
    for (const Distribution& other : installed_) {
      const auto replaces_it = [&](const HeldWheel* held) {
        return held->wheel.name.project == other.project;
      };
      if (!is_nvidia_project(other.project) ||
          std::any_of(wheels.begin(), wheels.end(), replaces_it))
        continue;
      for (const RecordRow& row : other.shared_objects()) {
        const auto owner = owners.find(row.path);
        if (owner == owners.end()) continue;
        throw shared_path(owner->second.first->wheel.title(), "the installed " + other.title(),
                          row.path, strf("first run `pip uninstall {}`", other.project));
      }
    }
  }

  void install(const HeldWheel& held) {
    const std::string info = dist_info_of(held);
    const bool was_ours = is_noted(held, info) && is_regular(site_ / info / "RECORD");
    retire_others(held, was_ours ? info : "");
    size_t placed = 0;
    for (const Member& member : held.entry.members()) {
      if (top_of(member) == info && (!was_ours || is_written_here(member))) continue;
      const StoredFile stored = held.entry.file(member.content);
      // Another release's file can have the same size and seal.
      if (!was_ours || !looks_untouched(site_ / member.path, stored.stamp)) {
        place(stored, site_, member.path);
        ++placed;
      }
      bytes_left_ -= stored.stamp.size;
    }
    if (was_ours) {
      result.repaired += placed > 0 ? 1 : 0;
      return;
    }
    const ScratchDir scratch(site_);
    write_dist_info(held, info, scratch.path());
    rename_path(scratch.path() / info, site_ / info);
    ++result.added;
  }

  // Their files, but for the paths that an installed wheel owns.
  void remove_retired() {
    const Strings names = list_folder(site_);
    const auto is_retired = [](const std::string& name) { return name.ends_with(kRetired); };
    if (std::none_of(names.begin(), names.end(), is_retired)) return;
    std::set<std::string> kept;
    for (const std::string& name : names) {
      if (!DistName::parse(name)) continue;
      for (RecordRow& row : record_of(name)) kept.insert(std::move(row.path));
    }
    const fs::path environment = site_.parent_path().parent_path().parent_path();
    for (const std::string& name : names) {
      if (!is_retired(name)) continue;
      for (const RecordRow& row : record_of(name)) {
        const fs::path path = (site_ / row.path).lexically_normal();
        if (!kept.contains(row.path) && is_under(path.native(), environment.native()))
          remove_with_empty_folders(path);
      }
      remove_tree(site_ / name);
    }
  }

  Installed result;
  Linker linker{false};

 private:
  static uint64_t size_of(const HeldWheel& held) {
    uint64_t size = 0;
    for (const Member& member : held.entry.members()) size += member.size;
    return size;
  }

  // An environment that cannot be written, as in an image, could not be healed.
  [[nodiscard]] bool is_noted(const HeldWheel& held, const std::string& info) const {
    const std::string note = read_file(site_ / info / kSourceNote).value_or("");
    const auto lines = words(note, '\n');
    return lines.size() == 2 && lines[0] == held.wheel.sha256 &&
           (survives(lines[1], boot_) || ::access(site_.c_str(), W_OK) != 0);
  }

  static bool is_written_here(const Member& member) {
    const std::string_view name = std::string_view(member.path).substr(top_of(member).size() + 1);
    return name == "RECORD" || name == "INSTALLER" || name == kSourceNote;
  }

  void place(const StoredFile& stored, const fs::path& top, const std::string& path) {
    const fs::path place = top / path;
    if (made_.insert(place.parent_path().native()).second) make_folders(place.parent_path());
    linker.replace(stored, place, bytes_left_);
  }

  // The wheel's own hashes are kept, since rehashing is most of what an installer spends.
  void write_dist_info(const HeldWheel& held, const std::string& info, const fs::path& stage) {
    std::map<std::string, std::string> hashes;
    for (RecordRow& row : parse_record(member_text(held, info + "/RECORD")))
      hashes[row.path] = std::move(row.hash);
    std::string record;
    for (const Member& member : held.entry.members()) {
      if (top_of(member) == info && is_written_here(member)) continue;
      if (top_of(member) == info) place(held.entry.file(member.content), stage, member.path);
      record +=
          strf("{},{},{}\n", csv_field(member.path), csv_field(hashes[member.path]), member.size);
    }
    for (const std::string_view name :
         {std::string_view("INSTALLER"), kSourceNote, std::string_view("RECORD")}) {
      record += csv_field(strf("{}/{}", info, name)) + ",,\n";
    }
    const auto write = [&](std::string_view name, const std::string& text) {
      File file = File::open(stage / info / name, O_WRONLY | O_CREAT | O_EXCL);
      file.write(text);
      file.close();
    };
    write("INSTALLER", "curig\n");
    write(kSourceNote, strf("{}\n{}\n", held.wheel.sha256, boot_));
    write("RECORD", record);
  }

  // From here on pip and uv take it for uninstalled, so a kill cannot leave one that is half there.
  void retire_others(const HeldWheel& held, const std::string& kept_info) {
    for (const std::string& name : list_folder(site_)) {
      const auto other = DistName::parse(name);
      if (other && other->project == held.wheel.name.project && name != kept_info)
        rename_path(site_ / name, site_ / (name + std::string(kRetired)));
    }
  }

  [[nodiscard]] std::vector<RecordRow> record_of(const std::string& info) const {
    return parse_record(read_file(site_ / info / "RECORD").value_or(""));
  }

  void remove_with_empty_folders(fs::path path) {
    if (::unlink(path.c_str()) != 0 && !holds(std::array{ENOENT, ENOTDIR, EISDIR}, errno))
      throw io_error("remove", path, errno);
    while (is_under((path = path.parent_path()).native(), site_.native()) &&
           (::rmdir(path.c_str()) == 0 || errno == ENOENT))
      made_.erase(path.native());
  }

  fs::path site_;
  std::string boot_ = current_boot();
  Files files_;
  std::vector<Distribution> installed_;
  std::set<std::string> made_;
  uint64_t bytes_left_ = 0;
};

}  // namespace

bool can_be_linked(const HeldWheel& held) {
  const std::string info = dist_info_of(held);
  const Members& members = held.entry.members();
  const auto takes_more = [](const Member& member) {
    return member.is_link() || top_of(member).ends_with(".data");
  };
  return !info.empty() && std::none_of(members.begin(), members.end(), takes_more) &&
         !member_text(held, info + "/METADATA").empty() &&
         !contains(member_text(held, info + "/entry_points.txt"), "_scripts]");
}

Installed install_wheels(const std::string& site, const std::vector<const HeldWheel*>& wheels) {
  const File lock = lock_folder(site);
  Installer installer(site);
  installer.refuse_conflicts(wheels);
  ScratchDir::sweep(site);
  installer.remove_retired();  // by a run that was killed
  for (const HeldWheel* held : wheels) installer.install(*held);
  installer.remove_retired();
  installer.result.copies = installer.linker.copies();
  return installer.result;
}

}  // namespace curig
