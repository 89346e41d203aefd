#include "output/install.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/digest.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "host/site.h"
#include "output/linker.h"

namespace curig {
namespace {

// In the dist-info: which wheel it was, and the boot that wrote it. Nothing here is flushed, so in
// a later boot it is installed again.
constexpr std::string_view kSourceNote = "curig.sha256";
constexpr std::string_view kRetired = ".curig-old";  // ends a dist-info that is being uninstalled

std::string_view top_of(const Member& member) {
  return std::string_view(member.path).substr(0, member.path.find('/'));
}

std::string dist_info_of(const Stored& held) {
  for (const Member& member : held.entry.members()) {
    const auto name = DistName::parse(top_of(member));
    if (name && name->project == held.artifact.name) return std::string(top_of(member));
  }
  return "";
}

std::string member_text(const Stored& held, const std::string& path) {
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
  Installer(const Guard& guard, const std::string& site)
      : guard_(guard),
        site_(site),
        files_(Root(), {}),
        installed_(read_distributions(files_, site)) {}

  void refuse_conflicts(const std::vector<const Stored*>& wheels) {
    std::map<std::string_view, std::pair<const Stored*, std::string>> owners;
    for (const Stored* held : wheels) {
      for (const Member& member : held->entry.members()) {
        const std::string checksum = held->entry.file(member.content).stamp.checksum;
        const auto& [other, its] = owners.try_emplace(member.path, held, checksum).first->second;
        if (its == checksum) continue;
        throw shared_path(held->artifact.title(), other->artifact.title(), member.path,
                          "an environment can hold only one of them; --cuda chooses from a lock");
      }
      bytes_left_ += size_of(*held);
    }
    for (const Distribution& other : installed_) {
      const auto replaces_it = [&](const Stored* held) {
        return held->artifact.name == other.project;
      };
      if (!is_nvidia_project(other.project) ||
          std::any_of(wheels.begin(), wheels.end(), replaces_it))
        continue;
      for (const RecordRow& row : other.shared_objects()) {
        const auto owner = owners.find(row.path);
        if (owner == owners.end()) continue;
        throw shared_path(owner->second.first->artifact.title(), "the installed " + other.title(),
                          row.path, strf("first run `pip uninstall {}`", other.project));
      }
    }
  }

  // An editable install may be a link to its source tree. The link is its own, and the tree is not.
  void refuse_detours(const Stored& held) {
    for (const std::string& name : list_folder(site_)) {
      const auto other = DistName::parse(name);
      if (!other || other->project != held.artifact.name || is_installed(held, name)) continue;
      for (RecordRow& row : record_of(name))
        replaced_[(site_ / row.path).lexically_normal()] = std::move(row);
    }
    std::set<std::string_view> folders;
    for (const Member& member : held.entry.members()) {
      if (!folders.insert(dir_name(member.path)).second) continue;
      const fs::path folder = site_ / dir_name(member.path);
      const auto detour = Guard::detour(site_, folder);
      if (detour && replaced_.contains(*detour) && fs::is_symlink(*detour)) {
        own_links_.insert(*detour);
      } else if (detour) {
        Guard::require_direct(site_, folder);
      }
    }
  }

  void install(const Stored& held) {
    const std::string info = dist_info_of(held);
    const bool was_ours = is_installed(held, info);
    retire_others(held, was_ours ? info : "");
    std::vector<const Member*> lacking;
    for (const Member& member : held.entry.members()) {
      if (top_of(member) == info && (!was_ours || is_written_here(member))) continue;
      // Another release's file can have the same size and seal.
      if (!was_ours || !looks_untouched(site_ / member.path, held.entry.file(member.content).stamp))
        lacking.push_back(&member);
    }
    make_way(held, lacking);
    for (const Member* member : lacking)
      place(held.entry.file(member->content), site_, member->path);
    bytes_left_ -= size_of(held);
    if (was_ours) {
      result.repaired += lacking.empty() ? 0 : 1;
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
    const auto is_retired = [](const std::string& name) {
      std::string_view info = name;
      return eat_suffix(info, kRetired) && DistName::parse(info);
    };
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
        const fs::path& top = is_under(path.native(), site_.native()) ? site_ : environment;
        if (!kept.contains(row.path) && is_under(path.native(), top.native()) &&
            !Guard::detour(top, path.parent_path()) && !was_edited(path, row))
          remove_with_empty_folders(path);
      }
      remove_tree(site_ / name);
    }
  }

  Installed result;
  Linker linker{false};

 private:
  static uint64_t size_of(const Stored& held) {
    uint64_t size = 0;
    for (const Member& member : held.entry.members()) size += member.size;
    return size;
  }

  // An environment that cannot be written, as in an image, could not be healed.
  [[nodiscard]] bool is_noted(const Stored& held, const std::string& info) const {
    const std::string note = read_file(site_ / info / kSourceNote).value_or("");
    const auto lines = words(note, '\n');
    return lines.size() == 2 && lines[0] == held.artifact.sha256 &&
           (survives(lines[1], boot_) || ::access(site_.c_str(), W_OK) != 0);
  }

  static bool is_written_here(const Member& member) {
    const std::string_view name = std::string_view(member.path).substr(top_of(member).size() + 1);
    return name == "RECORD" || name == "INSTALLER" || name == kSourceNote;
  }

  [[nodiscard]] bool is_installed(const Stored& held, const std::string& info) const {
    return is_noted(held, info) && is_regular(site_ / info / "RECORD");
  }

  // Hashing a large library would take longer than all the rest, so that is judged by its size.
  static bool was_edited(const fs::path& path, const RecordRow& row) {
    constexpr uint64_t kLargestHashed = uint64_t{1} << 20U;
    const auto status = file_status(path);  // uv can install links to its cache
    if (!status || !row.size) return false;
    if (!S_ISREG(status->st_mode)) return true;
    if (is_blank(real_path(path))) return false;
    const auto size = static_cast<uint64_t>(status->st_size);
    return size != *row.size ||
           (size <= kLargestHashed && row.hash.starts_with("sha256=") &&
            row.hash != record_hash(small_sha256(read_file(path).value_or(""))) &&
            !looks_untouched(*status, stamp_of(path)));
  }

  // Whether it holds nothing that would be missed.
  [[nodiscard]] bool is_replaceable(const fs::path& path, const struct stat& status,
                                    const Stamp& next) const {
    if (const auto row = replaced_.find(path); row != replaced_.end() && !S_ISDIR(status.st_mode))
      return !was_edited(path, row->second);
    if (!S_ISREG(status.st_mode)) return false;
    const Stamp stamp = stamp_of(path);
    return stamp.checksum == next.checksum || looks_untouched(status, stamp) || is_blank(path);
  }

  // Python tells old bytecode by its source's size and second alone.
  static void remove_bytecode(const fs::path& source) {
    const fs::path folder = source.parent_path() / "__pycache__";
    if (source.extension() != ".py" || Guard::detour(source.parent_path(), folder)) return;
    for (const std::string& name : list_folder(folder)) {
      if (name.starts_with(source.stem().native() + ".") && name.ends_with(".pyc"))
        ::unlink((folder / name).c_str());
    }
    ::rmdir(folder.c_str());
  }

  // What is the user's goes beside site-packages if it can, where Python does not import it.
  void make_way(const Stored& held, const std::vector<const Member*>& members) {
    Strings taken;
    for (const Member* member : members) {
      const fs::path place = site_ / member->path;
      std::erase_if(own_links_, [&](const fs::path& link) {
        if (!is_under(place.native(), link.native())) return false;
        remove_tree(link);
        return true;
      });
      const auto old = examine(place);
      if (!old || is_replaceable(place, *old, held.entry.file(member->content).stamp)) continue;
      taken.push_back(member->path);
      remove_bytecode(place);
    }
    guard_.set_aside(site_, taken, Guard::aside_of(site_));
  }

  void place(const StoredFile& stored, const fs::path& top, const std::string& path) {
    const fs::path place = top / path;
    if (made_.insert(place.parent_path().native()).second) make_folders(place.parent_path());
    auto old = examine(place);
    if (old) remove_bytecode(place);
    if (old && looks_untouched(*old, stored.stamp)) old.reset();  // no upgrade, so it needs no date
    linker.replace(stored, place, bytes_left_, old);
  }

  // The wheel's own hashes are kept, since rehashing is most of what an installer spends.
  void write_dist_info(const Stored& held, const std::string& info, const fs::path& stage) {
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
    write(kSourceNote, strf("{}\n{}\n", held.artifact.sha256, boot_));
    write("RECORD", record);
  }

  // From here on pip and uv take it for uninstalled, so a kill cannot leave one that is half there.
  void retire_others(const Stored& held, const std::string& kept_info) {
    for (const std::string& name : list_folder(site_)) {
      const auto other = DistName::parse(name);
      if (other && other->project == held.artifact.name && name != kept_info)
        rename_path(site_ / name, site_ / (name + std::string(kRetired)));
    }
  }

  [[nodiscard]] std::vector<RecordRow> record_of(const std::string& info) const {
    return parse_record(read_file(site_ / info / "RECORD").value_or(""));
  }

  void remove_with_empty_folders(fs::path path) {
    if (::unlink(path.c_str()) != 0 && !holds(std::array{ENOENT, ENOTDIR, EISDIR}, errno))
      throw io_error("remove", path, errno);
    remove_bytecode(path);
    while (is_under((path = path.parent_path()).native(), site_.native()) &&
           (::rmdir(path.c_str()) == 0 || errno == ENOENT))
      made_.erase(path.native());
  }

  const Guard& guard_;
  fs::path site_;
  std::string boot_ = current_boot();
  Files files_;
  std::vector<Distribution> installed_;
  std::set<std::string> made_;
  std::map<fs::path, RecordRow> replaced_;  // the files of the versions that go
  std::set<fs::path> own_links_;            // of those, the links that are in the way
  uint64_t bytes_left_ = 0;
};

}  // namespace

bool can_be_linked(const Stored& held) {
  const std::string info = dist_info_of(held);
  const Members& members = held.entry.members();
  const auto takes_more = [](const Member& member) {
    return member.is_link() || top_of(member).ends_with(".data");
  };
  return !info.empty() && std::none_of(members.begin(), members.end(), takes_more) &&
         !member_text(held, info + "/METADATA").empty() &&
         !contains(member_text(held, info + "/entry_points.txt"), "_scripts]");
}

Installed install_wheels(const Guard& guard, const std::string& site,
                         const std::vector<const Stored*>& wheels) {
  const File lock = lock_folder(site);
  Installer installer(guard, site);
  installer.refuse_conflicts(wheels);
  for (const Stored* held : wheels) installer.refuse_detours(*held);
  ScratchDir::sweep(site);
  installer.remove_retired();  // by a run that was killed
  for (const Stored* held : wheels) installer.install(*held);
  installer.remove_retired();
  installer.result.copies = installer.linker.copies();
  return installer.result;
}

}  // namespace curig
