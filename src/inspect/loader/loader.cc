#include "inspect/loader/loader.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"

namespace curig {

std::string_view name_of(SearchStep rule) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"path", "already loaded", "LD_PRELOAD", "RPATH", "LD_LIBRARY_PATH", "RUNPATH", "ld.so.cache",
       "default folder", "its package"});
  return kNames[static_cast<size_t>(rule)];
}

Loader::Loader(Survey& survey, const std::string& program)
    : survey_(survey),
      library_path_(replace_all(survey.variable("LD_LIBRARY_PATH").value_or(""), ";", ":")) {
  Loaded& main = all_.emplace_back(Loaded{.name = program, .found = {program}});
  const ElfFile& object = survey.files.object(program);
  const bool is_elf = object.elf.is_good();
  interpreter_ = &survey.interpreter(is_elf ? object.elf.interpreter : "");
  if (!is_elf) return;
  main.object = &object;
  const mode_t mode = object.status.st_mode;
  is_secure_ = ((mode & S_ISUID) != 0 && object.status.st_uid != ::getuid()) ||
               ((mode & S_ISGID) != 0 && object.status.st_gid != ::getgid()) ||
               (survey.root().is_live() && ::getuid() != 0 &&
                ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

// A program's $ORIGIN follows links, and a library's does not.
std::string Loader::expand(std::string_view text, size_t owner) const {
  std::string result;
  while (!text.empty()) {
    const size_t dollar = std::min(text.find('$'), text.size());
    result += text.substr(0, dollar);
    text.remove_prefix(dollar);
    const auto eat = [&](std::string_view token) {
      if (eat_prefix(text, strf("${{{}}}", token))) return true;
      const size_t end = token.size() + 1;
      const bool goes_on = text.size() > end && (is_alnum(text[end]) || text[end] == '_');
      return !goes_on && eat_prefix(text, strf("${}", token));
    };
    if (text.empty()) break;
    if (eat("ORIGIN")) {
      const std::string& path = all_[owner].found.path;
      result += parent_of(owner == kProgram ? survey_.root().real(path).value_or(path) : path);
    } else if (eat("LIB")) {
      result += interpreter_->lib;
    } else if (eat("PLATFORM")) {
      result += interpreter_->platform;
    } else {
      result += '$';
      text.remove_prefix(1);
    }
  }
  return absolute_path(survey_.working_folder, result);
}

void Loader::add_folders(std::string_view list, size_t owner, SearchStep rule,
                         std::vector<Candidate>& path) {
  if (list.empty()) return;
  for (const std::string_view entry : split(list, ':')) {
    path.push_back(
        {expand(entry, owner), rule,
         rule == SearchStep::library_path ? std::string(entry) : all_[owner].found.path});
  }
}

std::vector<Candidate> Loader::search_path(size_t from) {
  const auto [known, is_new] = search_paths_.emplace(from, std::vector<Candidate>());
  std::vector<Candidate>& path = known->second;
  if (!is_new) return path;
  static const Elf nothing;
  const auto elf_of = [&](size_t at) -> const Elf& {
    return all_[at].object != nullptr ? all_[at].object->elf : nothing;
  };
  const Elf& elf = elf_of(from);
  for (size_t at = from; !elf.runpath && at != Loaded::kNone; at = all_[at].parent) {
    add_folders(elf_of(at).rpath.value_or(""), at, SearchStep::rpath, path);
  }
  if (!is_secure_) add_folders(library_path_, kProgram, SearchStep::library_path, path);
  add_folders(elf.runpath.value_or(""), from, SearchStep::runpath, path);
  if (!interpreter_->cache_path.empty())
    path.push_back({interpreter_->cache_path, SearchStep::cache});
  for (const std::string& folder : interpreter_->default_folders) {
    if (!elf.no_default_folders) path.push_back({folder, SearchStep::default_folder});
  }
  return path;
}

const Strings& Loader::with_subfolders(const std::string& folder) {
  const auto [known, is_new] = subfolders_.emplace(folder, Strings());
  if (!is_new) return known->second;
  const auto exists = [&](const std::string& path) {
    return survey_.files.object(path).error == EISDIR;
  };
  if (survey_.files.object(folder).is_absent()) return known->second;
  for (const std::string& name : interpreter_->subfolders) {
    if (exists(strf("{}/{}", folder, split(name, '/')[0])) && exists(strf("{}/{}", folder, name))) {
      known->second.push_back(strf("{}/{}", folder, name));
    }
  }
  known->second.push_back(folder);
  return known->second;
}

// Stops when `use` returns true. Without `all`, it skips what the real loader would never try.
bool Loader::each_candidate(const std::string& name, size_t from, bool all,
                            const std::function<bool(const Candidate&)>& use) {
  const bool no_defaults =
      all_[from].object != nullptr && all_[from].object->elf.no_default_folders;
  const Candidate* abandoned = nullptr;
  if (!search_paths_.contains(from)) search_path(from);
  for (const Candidate& step : search_paths_[from]) {
    if (step.rule == SearchStep::cache) {
      for (const auto& [key, path] : interpreter_->cache->entries()) {
        if (key != name) continue;
        const auto& defaults = interpreter_->default_folders;
        const auto holds_it = [&, path = path](auto& folder) { return is_under(path, folder); };
        const bool is_barred =
            no_defaults && std::any_of(defaults.begin(), defaults.end(), holds_it);
        if (!is_barred && use({std::string(path), SearchStep::cache, step.path})) return true;
        if (!all) break;
      }
      continue;
    }
    if (abandoned != nullptr && abandoned->rule == step.rule &&
        (step.rule == SearchStep::library_path || abandoned->via == step.via)) {
      continue;
    }
    for (const std::string& folder : with_subfolders(step.path)) {
      const Candidate candidate{absolute_path(folder, name), step.rule, step.via};
      const ElfFile& object = survey_.files.object(candidate.path);
      if (!object.is_absent() && use(candidate)) return true;
      // An error other than "absent" or "denied" ends the search of this list of folders.
      const bool is_loop = object.error == ELOOP && survey_.root().is_folder(folder);
      if (!all && is_loop && folder == step.path) abandoned = &step;
    }
  }
  return false;
}

std::vector<Candidate> Loader::candidates(const std::string& name, size_t from) {
  std::vector<Candidate> found;
  each_candidate(name, from, true, [&](const Candidate& candidate) {
    const ElfFile& object = survey_.files.object(candidate.path);
    const auto is_same = [&](auto& other) { return &survey_.files.object(other.path) == &object; };
    if (!object.is_absent() && std::none_of(found.begin(), found.end(), is_same)) {
      found.push_back(candidate);
    }
    return false;
  });
  return found;
}

std::optional<Candidate> Loader::search(const std::string& name, size_t from) {
  std::optional<Candidate> winner;
  const auto wins = [&](const Candidate& candidate) {
    const ElfFile& object = survey_.files.object(candidate.path);
    const bool opens = object.error == 0 || object.error == EISDIR || object.error == ENODEV;
    if (opens && !object.elf.is_foreign_to(survey_.machine)) winner = candidate;
    return winner.has_value();
  };
  if (contains(name, "/")) {
    wins({expand(name, from)});
    return winner;
  }
  // The loader is there before anything else, wherever it lies.
  if (name == base_name(interpreter_->path) && wins({interpreter_->path})) return winner;
  if (const auto path = first ? first(name) : std::nullopt;
      path && wins({*path, SearchStep::package})) {
    return winner;
  }
  if (each_candidate(name, from, false, wins)) return winner;
  if (const auto path = fallback ? fallback(name) : std::nullopt)
    wins({*path, SearchStep::package});
  return winner;
}

size_t Loader::add(const std::string& name, const std::optional<Candidate>& found, size_t from) {
  const ElfFile* object = found ? &survey_.files.object(found->path) : nullptr;
  if (const auto known = by_file_.find(object); known != by_file_.end()) {
    all_[known->second].aliases.push_back(name);
    return by_name_[name] = known->second;
  }
  const size_t index = all_.size();
  all_.push_back({name, found.value_or(Candidate()), object, from, started_});
  if (object == nullptr) return not_found_[name] = index;
  by_file_.emplace(object, index);
  by_name_.emplace(name, index);
  if (!object->elf.soname.empty()) by_name_.emplace(object->elf.soname, index);
  return index;
}

std::optional<size_t> Loader::find(std::string_view name) const {
  const auto known = by_name_.find(name);
  return known != by_name_.end() ? std::optional(known->second) : std::nullopt;
}

size_t Loader::map(const std::string& name, size_t from) {
  if (const auto index = contains(name, "$") ? std::nullopt : find(name)) return *index;
  const auto found = skips && skips(name) ? std::nullopt : search(name, from);
  const auto missed = not_found_.find(name);
  return !found && missed != not_found_.end() ? missed->second : add(name, found, from);
}

void Loader::load_needs(size_t begin) {
  for (size_t index = begin; index < all_.size(); ++index) {
    if (!all_[index].is_good() || !all_[index].needs.empty()) continue;
    for (const std::string& name : all_[index].object->elf.needed) {
      const size_t need = map(name, index);
      all_[index].needs.push_back(need);
    }
  }
}

void Loader::adopt(const Strings& paths) {
  for (const std::string& path : paths) {
    const ElfFile& object = survey_.files.object(path);
    if (!object.is_library_for(survey_.machine)) continue;
    add(object.elf.soname.empty() ? std::string(base_name(path)) : object.elf.soname,
        {{path, SearchStep::loaded}}, kProgram);
  }
}

size_t Loader::open_as(const std::string& name, const Candidate& found) {
  not_found_.clear();
  const size_t begin = all_.size();
  const size_t index = add(name, found, kProgram);
  load_needs(begin);
  return index;
}

void Loader::unload_from(size_t count) {
  for (; all_.size() > count; all_.pop_back()) {
    const Loaded& last = all_.back();
    Strings names = last.aliases;
    if (last.object != nullptr) names.insert(names.end(), {last.name, last.object->elf.soname});
    for (const std::string& name : names) {
      if (find(name) == all_.size() - 1) by_name_.erase(name);
    }
    by_file_.erase(last.object);
    search_paths_.erase(all_.size() - 1);
  }
  not_found_.clear();
}

size_t Loader::observe(const std::string& name, const Candidate& found, size_t from,
                       bool is_linked) {
  started_ = started_ || !is_linked;
  return add(name, found.path.empty() ? std::nullopt : std::optional(found), from);
}

std::vector<size_t> Loader::closure_of(size_t index) const {
  std::vector<size_t> found{index};
  for (size_t at = 0; at < found.size(); ++at) {
    for (const size_t need : all_[found[at]].needs) {
      if (!holds(found, need)) found.push_back(need);
    }
  }
  return found;
}

Strings Loader::run_path_of(size_t index) {
  Strings folders;
  for (const Candidate& step : search_path(index)) {
    if (step.rule == SearchStep::rpath || step.rule == SearchStep::runpath)
      folders.push_back(survey_.tidy(step.path));
  }
  return folders;
}

void Loader::prepend_to_library_path(const Strings& folders) {
  set_library_path(join(folders, ":") + (library_path_.empty() ? "" : ":") + library_path_);
}

void Loader::set_library_path(std::string list) {
  library_path_ = std::move(list);
  search_paths_.clear();
}

void Loader::start() {
  std::string preloads = is_secure_ ? "" : survey_.variable("LD_PRELOAD").value_or("");
  preloads += " " + survey_.root().read("/etc/ld.so.preload");
  std::replace_if(
      preloads.begin(), preloads.end(), [](char c) { return c == ':' || is_control(c); }, ' ');
  for (const std::string_view word : words(preloads)) {
    const std::string name(word);
    auto found = find(name) ? std::nullopt : search(name, kProgram);
    // The loader warns of one that it cannot load, and goes on.
    if (!found || !survey_.files.object(found->path).elf.is_good()) continue;
    add(name, {{found->path, SearchStep::preload, name}}, kProgram);
  }
  load_needs(kProgram);
  started_ = true;
}

size_t Loader::open(const std::string& name, size_t from) {
  not_found_.clear();
  const size_t begin = all_.size();
  const size_t index = map(name, from);
  // What is opened does not inherit its opener's DT_RPATH, only the program's.
  if (index >= begin) all_[index].parent = kProgram;
  load_needs(begin);
  return index;
}

}  // namespace curig
