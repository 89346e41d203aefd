#include "write/site_packages/install.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/digest.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/machine/site.h"
#include "write/prefix/linker.h"
#include "write/site_packages/bytecode.h"
#include "write/site_packages/changes.h"
#include "write/site_packages/wheel_files.h"

namespace curig {
namespace {

constexpr std::string_view kRetired = ".curig-old";  // ends a dist-info that is being uninstalled

struct Wheel {
  const Stored* held = nullptr;
  std::string info;
  std::vector<WheelItem> items;
  std::map<std::string, std::string> notes;

  [[nodiscard]] bool is_info(const WheelItem& item) const { return is_under(item.path, info); }
  [[nodiscard]] bool is_written_here(const WheelItem& item) const {
    const std::string_view name = base_name(item.path);
    return dir_name(item.path) == info &&
           (name == "RECORD" || name == "INSTALLER" || name == kSourceNote ||
            notes.contains(std::string(name)));
  }
  [[nodiscard]] uint64_t size() const {
    uint64_t total = 0;
    for (const WheelItem& item : items) total += item.stamp.size;
    return total;
  }
};

std::string csv_field(const std::string& text) {
  return !contains(text, ",") && !contains(text, "\"")
             ? text
             : strf("\"{}\"", replace_all(text, "\"", "\"\""));
}

Error shared_path(const std::string& one, const std::string& other, const std::string& path,
                  const std::string& hint) {
  return {ErrorKind::usage,
          strf("cannot install {}: it and {} both own {}", one, other, ticked(path)), hint};
}

mode_t current_umask() {
  const mode_t mask = ::umask(0077);
  ::umask(mask);
  return mask;
}

class Installer {
 public:
  Installer(const Guard& guard, const std::string& site, const InstallStyle& style)
      : linker(style.copy),
        guard_(guard),
        site_(real_path(site)),
        style_(style),
        files_(Root(), {}),
        installed_(read_distributions(files_, site_)) {}

  Wheel read(const WheelToInstall& wheel) {
    return {wheel.stored, dist_info_of(*wheel.stored),
            items_of(wheel, site_, style_, [&] { return scratch(); }), wheel.notes};
  }

  [[nodiscard]] Strings occupied(const std::vector<Wheel>& wheels) const {
    Strings places;
    std::map<std::string_view, bool> is_there;
    for (const Wheel& wheel : wheels) {
      for (const WheelItem& item : wheel.items) {
        const auto [top, is_new] =
            is_there.try_emplace(std::string_view(item.path).substr(0, item.path.find('/')));
        if (is_new) top->second = examine(site_ / top->first).has_value();
        if (top->second && examine(place_of(item))) places.push_back(place_of(item));
      }
    }
    return places;
  }

  // Of two other wheels that own one path, the later one has it, as with pip.
  void settle_conflicts(std::vector<Wheel>& wheels) {
    std::unordered_map<std::string_view, std::pair<const Stored*, const WheelItem*>> owners;
    size_t count = 0;
    for (const Wheel& wheel : wheels) count += wheel.items.size();
    owners.reserve(count);
    for (auto wheel = wheels.rbegin(); wheel != wheels.rend(); ++wheel) {
      const Stored& held = *wheel->held;
      for (WheelItem& item : wheel->items) {
        const auto [other, its] = owners.try_emplace(item.path, &held, &item).first->second;
        if (its->stamp.checksum == item.stamp.checksum) continue;
        if (!style_.make_way && is_cuda_wheel(held.artifact.name) &&
            is_cuda_wheel(other->artifact.name)) {
          throw shared_path(other->artifact.title(), held.artifact.title(), item.path,
                            "an environment can hold only one of them; --cuda chooses from a lock");
        }
        item.source = its->source;
        item.stamp = its->stamp;
        item.hash = its->hash;
      }
      bytes_left_ += wheel->size();
    }
    for (const Distribution& other : installed_) {
      const auto replaces_it = [&](const Wheel& wheel) {
        return wheel.held->artifact.name == other.project;
      };
      if (style_.make_way || !is_cuda_wheel(other.project) ||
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

  void require_all_was_read() const { files_.root().require_all_was_read(); }

  // An editable install may be a link to its source tree. The link is its own, and the tree is not.
  void refuse_detours(const Wheel& wheel) {
    const Stored& held = *wheel.held;
    for (const Distribution* other : others_of(held))
      replaced_.merge(recorded_files(*other, site_));
    std::set<std::string_view> folders;
    for (const WheelItem& item : wheel.items) {
      if (!folders.insert(dir_name(item.path)).second) continue;
      const auto detour = Changes{site_}.detour_to(place_of(item));
      if (detour && replaced_.contains(*detour) && fs::is_symlink(*detour)) {
        own_links_.insert(*detour);
      } else if (detour) {
        Guard::require_direct(detour->parent_path(), place_of(item).parent_path());
      }
    }
  }

  // All but the last step, which is publish().
  void install(const Wheel& wheel) {
    const bool was_ours = is_installed(*wheel.held, wheel.info);
    const std::string& info = wheel.info;
    // From here on pip and uv take them for uninstalled, so a kill cannot leave one half there.
    for (const Distribution* other : others_of(*wheel.held))
      rename_path(other->folder(), other->folder() + std::string(kRetired));
    std::vector<const WheelItem*> lacking;
    std::vector<const WheelItem*> bytecode;  // goes last, since a new source removes its old one
    for (const WheelItem& item : wheel.items) {
      if (wheel.is_info(item) && (!was_ours || wheel.is_written_here(item))) continue;
      if (item.is_bytecode) {
        bytecode.push_back(&item);
        continue;
      }
      // Another release's file can have the same size and seal.
      const auto status = was_ours ? link_status(place_of(item)) : std::nullopt;
      if (status && style_.only_what_is_gone) continue;
      if (!status || !looks_untouched(*status, item.stamp) || (style_.copy && status->st_nlink > 1))
        lacking.push_back(&item);
    }
    place_new_folders({&lacking, &bytecode});
    place_all(lacking);
    std::erase_if(bytecode,
                  [&](const WheelItem* item) { return was_ours && link_status(place_of(*item)); });
    place_all(bytecode);
    renew_bytecode_of_dated();
    bytes_left_ -= wheel.size();
    if (was_ours) {
      result.repaired += lacking.empty() ? 0 : 1;
      return;
    }
    write_dist_info(wheel, scratch());
    unpublished_.push_back(info);
  }

  // pip trusts a dist-info, so that appears only once its wheel's files are on the disk.
  void publish() {
    linker.flush();
    for (const std::string& info : std::exchange(unpublished_, {})) {
      rename_path(scratch() / info, site_ / info);
      ++result.added;
    }
  }

  // Their files, but for those that were edited or that an installed wheel owns.
  void remove_retired() {
    Files now(Root(), {});
    std::vector<Distribution> retired;
    for (const std::string& name : list_folder(site_)) {
      std::string_view info = name;
      const auto its_name = eat_suffix(info, kRetired) ? DistName::parse(info) : std::nullopt;
      if (its_name) retired.emplace_back(now.root(), site_, name, *its_name);
    }
    if (retired.empty()) return;
    Changes changes{site_};
    const Uninstalled gone = changes.uninstall(now.root(), pointers_to(retired),
                                               pointers_to(read_distributions(now, site_)));
    for (const auto& [path, row] : gone.files) {
      if (was_edited(path, row)) changes.removed.erase(path);
    }
    now.root().require_all_was_read();
    changes.remove_now();
  }

  Installed result;
  Linker linker;

 private:
  fs::path scratch() {
    const std::lock_guard guard(scratch_mutex_);
    return scratch_ ? scratch_->path() : scratch_.emplace(site_).path();
  }

  [[nodiscard]] fs::path place_of(const WheelItem& item) const {
    return item.path.starts_with("../") ? (site_ / item.path).lexically_normal()
                                        : fs::path(site_.native() + "/" + item.path);
  }

  // An environment that cannot be written, as in an image, could not be healed.
  [[nodiscard]] bool is_installed(const Stored& held, const std::string& info) const {
    const std::string note = read_file(site_ / info / kSourceNote).value_or("");
    const auto lines = words(note, '\n');
    return lines.size() == 2 && lines[0] == held.artifact.sha256 &&
           (survives(lines[1], boot_) || ::access(site_.c_str(), W_OK) != 0) &&
           is_regular(site_ / info / "RECORD");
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

  // What is the user's goes beside site-packages if it can, where Python does not import it.
  void make_way(const std::vector<const WheelItem*>& items) {
    Strings taken;
    for (const WheelItem* item : items) {
      const fs::path place = place_of(*item);
      std::erase_if(own_links_, [&](const fs::path& link) {
        if (!is_under(place.native(), link.native())) return false;
        remove_tree(link);
        return true;
      });
      const auto old = examine(place);
      if (!old || (item->is_bytecode && S_ISREG(old->st_mode)) ||
          is_replaceable(place, *old, item->stamp))
        continue;
      item->path.starts_with("../") ? guard_.set_aside(place) : taken.push_back(item->path);
      remove_bytecode(place);
    }
    guard_.set_aside(site_, taken, Guard::aside_of(site_));
  }

  // A top folder that is not there yet is filled in the scratch folder and then renamed, which
  // takes far fewer calls than giving each file its name in one step. Those items leave their
  // lists.
  void place_new_folders(std::initializer_list<std::vector<const WheelItem*>*> lists) {
    std::map<std::string_view, bool> is_new;
    std::vector<const WheelItem*> items;
    std::vector<std::string_view> paths;
    for (auto* list : lists) {
      std::erase_if(*list, [&](const WheelItem* item) {
        const size_t slash = item->path.find('/');
        if (slash == std::string::npos) return false;
        const auto [top, is_unknown] =
            is_new.try_emplace(std::string_view(item->path).substr(0, slash));
        if (is_unknown) top->second = !examine(site_ / top->first);
        if (!top->second) return false;
        paths.emplace_back(items.emplace_back(item)->path);
        return true;
      });
    }
    if (items.empty()) return;
    const std::string stage = scratch().native() + "/new/";
    for_each_folder(paths, [&](const std::vector<size_t>& run) {
      make_folders(stage + std::string(dir_name(paths[run[0]])));
      std::set<std::string_view> placed;  // a wheel may list one path twice, and the last one wins
      for (auto i = run.rbegin(); i != run.rend(); ++i) {
        const WheelItem& item = *items[*i];
        if (placed.insert(item.path).second)
          linker.stage(item.file(), stage + item.path, bytes_left_, mode_of_copy(item.stamp));
      }
    });
    for (const auto& [top, was_absent] : is_new) {
      if (was_absent) rename_path(stage + std::string(top), site_ / top);
    }
    for (const WheelItem* item : items) linker.flush_too(site_.native() + "/" + item->path);
  }

  [[nodiscard]] std::optional<mode_t> mode_of_copy(const Stamp& stamp) const {
    return style_.is_writable ? std::optional((stamp.executable ? 0777U : 0666U) & ~mask_)
                              : std::nullopt;
  }

  void place_all(std::vector<const WheelItem*> items) {
    if (own_links_.empty()) {
      std::vector<std::string_view> paths;
      paths.reserve(items.size());
      for (const WheelItem* item : items) paths.emplace_back(item->path);
      // Most places are free, and those are filled on all cores.
      for_each_folder(paths, [&](const std::vector<size_t>& run) {
        const fs::path folder = place_of(*items[run[0]]).parent_path();
        std::error_code ignored;
        const bool is_new = fs::create_directories(folder, ignored);
        for (const size_t i : run) {
          const fs::path place = place_of(*items[i]);
          if (!is_new && (link_status(place) || !is_folder(folder))) continue;
          put(std::exchange(items[i], nullptr)->file(), place, {});
        }
      });
      std::erase(items, nullptr);
    }
    make_way(items);
    for (const WheelItem* item : items) place(item->file(), place_of(*item));
  }

  void place(const StoredFile& stored, const fs::path& place) {
    make_folders(place.parent_path());
    auto old = examine(place);
    if (old) remove_bytecode(place);
    if (old && looks_untouched(*old, stored.stamp)) old.reset();  // no upgrade, so it needs no date
    if (old && place.extension() == ".py") dated_.push_back(place);
    put(stored, place, old);
  }

  void renew_bytecode_of_dated() {
    for (const std::string& source : std::exchange(dated_, {})) {
      for (const std::string& path : bytecode_of(source)) {
        Replacement(path, for_source(read_file(path).value_or(""), source), Replacement::Flush::no)
            .commit();
        linker.flush_too(path);
      }
    }
  }

  void put(const StoredFile& stored, const fs::path& place, const std::optional<struct stat>& old) {
    linker.replace(stored, place, bytes_left_, old);
    if (const auto mode = mode_of_copy(stored.stamp);
        mode && link_status(place).value().st_nlink == 1)
      ::chmod(place.c_str(), *mode);
  }

  void write_dist_info(const Wheel& wheel, const fs::path& stage) {
    const std::string& info = wheel.info;
    std::string record;
    for (const WheelItem& item : wheel.items) {
      if (wheel.is_written_here(item)) continue;
      if (wheel.is_info(item)) place(item.file(), stage / item.path);
      if (item.is_bytecode && style_.records_bytecode) record += csv_field(item.path) + ",,\n";
      if (!item.is_bytecode)
        record += strf("{},{},{}\n", csv_field(item.path), csv_field(item.hash), item.stamp.size);
    }
    const auto write = [&](std::string_view name, const std::string& text) {
      record += csv_field(strf("{}/{}", info, name)) + ",,\n";  // before RECORD itself is written
      File file = File::open(stage / info / name, O_WRONLY | O_CREAT | O_EXCL);
      file.write(text);
      file.close();
      linker.flush_too(file.path());
    };
    for (const auto& [name, text] : wheel.notes) write(name, text);
    write("INSTALLER", "curig\n");
    write(kSourceNote, strf("{}\n{}\n", wheel.held->artifact.sha256, kFlushed));
    write("RECORD", record);
  }

  // The installed releases of this wheel's project, other than the wheel itself.
  [[nodiscard]] std::vector<const Distribution*> others_of(const Stored& held) const {
    auto others = pointers_to(installed_);
    std::erase_if(others, [&](const Distribution* other) {
      return other->project != held.artifact.name ||
             is_installed(held, std::string(base_name(other->folder())));
    });
    return others;
  }

  const Guard& guard_;
  fs::path site_;
  const InstallStyle& style_;
  mode_t mask_ = current_umask();
  std::mutex scratch_mutex_;
  std::optional<ScratchDir> scratch_;
  Strings unpublished_;  // dist-infos, which wait in the scratch folder
  Strings dated_;        // sources that have replaced others
  std::string boot_ = current_boot();
  Files files_;
  std::vector<Distribution> installed_;
  RecordRows replaced_;           // the files of the versions that go
  std::set<fs::path> own_links_;  // of those, the links that are in the way
  uint64_t bytes_left_ = 0;
};

}  // namespace

std::string installed_from(const fs::path& info) {
  const std::string note = read_file(info / kSourceNote).value_or("").substr(0, 64);
  return is_sha256(note) ? note : "";
}

Installed install_wheels(const Guard& guard, const std::string& site,
                         const std::vector<WheelToInstall>& wanted, const InstallStyle& style) {
  const File lock = lock_folder(site);
  Installer installer(guard, site, style);
  constexpr size_t kWheelsForAThread = 8;
  std::vector<Wheel> wheels(wanted.size());
  parallel_for(wanted.size(),
               std::min<size_t>(usable_cpus(), 1 + wanted.size() / kWheelsForAThread),
               [&](size_t i) { wheels[i] = installer.read(wanted[i]); });
  installer.settle_conflicts(wheels);
  for (const Wheel& wheel : wheels) installer.refuse_detours(wheel);
  installer.require_all_was_read();
  if (style.make_way) style.make_way(installer.occupied(wheels));
  ScratchDir::sweep(site);
  installer.remove_retired();  // by a run that was killed
  try {
    for (const Wheel& wheel : wheels) installer.install(wheel);
  } catch (const Error&) {
    installer.publish();  // those that are whole
    throw;
  }
  installer.publish();
  installer.remove_retired();
  installer.result.copies = installer.linker.copies();
  return installer.result;
}

}  // namespace curig
