#include "inspect/loader/plugins.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "catalog/libraries.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

class PluginSearch {
 public:
  PluginSearch(Survey& survey, Loader& loader, CudaMajor newest_major)
      : survey_(survey), files_(survey.files), loader_(loader), newest_major_(newest_major) {}

  Plugins run() {
    std::vector<const PluginHost*> seen;
    for (size_t from = 0; from < loader_.all().size(); ++from) {
      const Loaded& asker = loader_[from];
      if (!asker.is_good() || asker.library || asker.is_glibc()) continue;
      const PluginHost* host = host_at(from);
      if (host == nullptr && files_.opens_libraries(*asker.object)) open_named(from);
      if (host == nullptr || std::any_of(seen.begin(), seen.end(), [&](auto* one) {
            return one->plugins == host->plugins;
          })) {
        continue;
      }
      seen.push_back(host);
      open_back_end(*host, from);
    }
    return std::move(result_);
  }

 private:
  const PluginHost* host_at(size_t index) {
    const Loaded& loaded = loader_[index];
    if (index != Loader::kProgram) return plugin_host_named(loaded.found.path);
    for (const PluginHost& host : facts::plugin_hosts) {
      const auto is_it = [&](const Loaded& one) { return plugin_host_named(one.name) == &host; };
      if (!host.marker.empty() && std::ranges::none_of(loader_.all(), is_it) &&
          !files_.strings(*loaded.object, host.marker).empty())
        return holds_curig(files_, *loaded.object) ? nullptr : &host;
    }
    return nullptr;
  }

  void open(const std::string& name, size_t from, Necessity necessity) {
    result_.opened.push_back({from, loader_.open(name, from), name, necessity});
  }

  bool has_cuda_already() {
    return std::any_of(loader_.all().begin(), loader_.all().end(), [&](const Loaded& one) {
      return one.is_good() && uses_cuda(survey_, one.found.path);
    });
  }

  // Whether opening this file would lead to CUDA, by itself or by a library beside it.
  bool leads_to_cuda(const std::string& path) {
    if (plugin_host_named(path) != nullptr || uses_cuda(survey_, path)) return true;
    const Strings& needed = files_.object(path).elf.needed;
    return std::any_of(needed.begin(), needed.end(), [&](const std::string& name) {
      const std::string beside = absolute_path(parent_of(path), name);
      return plugin_host_named(name) != nullptr || uses_cuda(survey_, beside);
    });
  }

  void open_named(size_t from) {
    const ElfFile& object = *loader_[from].object;
    Strings stems;
    for (const auto& [variable, value] : survey_.environment) {
      if (variable.starts_with("LD_") || variable.size() < 4 || contains(value, ":") ||
          !is_shared_object_name(value))
        continue;
      const std::string path = absolute_path(survey_.working_folder, value);
      if (files_.strings(object, variable).empty() || !leads_to_cuda(path)) continue;
      stems.emplace_back(split(base_name(path), '.')[0]);
      open(path, from, Necessity::required);
    }
    Strings found;
    for (const std::string& name : Strings(files_.strings(object, "lib"))) {
      if (LibraryName::parse(name) || loader_.find(name) || holds(stems, split(name, '.')[0]))
        continue;
      // It holds that name, and does not open it to get CUDA.
      if (name == "libtorch.so" && loader_[from].name == "libtorch_cpu.so") continue;
      const auto candidates = loader_.candidates(name, from);
      const std::string beside = absolute_path(folder_of(from), name);
      const std::string& path = candidates.empty() ? beside : candidates[0].path;
      if (files_.object(path).is_library_for(survey_.machine) && leads_to_cuda(path))
        found.push_back(candidates.empty() ? beside : name);
    }
    // One that is the only way to the GPU is needed; of several, any may be the one.
    const bool is_sole = found.size() == 1 && !has_cuda_already();
    for (const std::string& name : found)
      open(name, from, is_sole ? Necessity::required : Necessity::usual);
  }

  std::string folder_of(size_t index) {
    const std::string& path = loader_[index].found.path;
    return parent_of(index == Loader::kProgram ? survey_.root().real(path).value_or(path) : path);
  }

  Strings back_ends_of(const PluginHost& host, size_t from) {
    if (const auto named = survey_.variable(host.variable))
      return {absolute_path(survey_.working_folder, *named)};
    Strings found;
    for (const size_t origin : {from, Loader::kProgram}) {
      for (const std::string_view pattern : words(host.folders)) {
        const std::string whole = absolute_path(folder_of(origin), pattern);
        const std::string_view last = base_name(whole);
        const Strings folders =
            last.ends_with('*') ? files_.children(parent_of(whole), last.substr(0, last.size() - 1))
                                : Strings{whole};
        for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
          const std::string path = survey_.tidy(absolute_path(*folder, words(host.plugins).back()));
          if (!files_.object(path).is_absent() && !holds(found, path)) found.push_back(path);
        }
      }
    }
    std::stable_partition(found.begin(), found.end(), [&](const std::string& path) {
      return !newest_major_ || cuda_major_of_file(survey_, path) <= newest_major_;
    });
    return found;
  }

  // A host that has its back end linked in needs none beside it.
  bool has_back_end(const PluginHost& host, size_t from) {
    const std::string_view back_end = words(host.plugins).back();
    return uses_cuda(survey_, loader_[from].found.path) ||
           std::any_of(loader_.all().begin(), loader_.all().end(), [&](const Loaded& one) {
             return base_name(one.name).starts_with(back_end);
           });
  }

  void open_back_end(const PluginHost& host, size_t from) {
    if (has_back_end(host, from)) return;
    const Strings found = back_ends_of(host, from);
    if (found.empty()) {
      const auto links_cuda = [&](const Loaded& one) {
        return one.is_good() && plugin_host_named(one.name) == &host &&
               uses_cuda(survey_, one.found.path);
      };
      if (std::none_of(loader_.all().begin(), loader_.all().end(), links_cuda))
        result_.without_cuda.emplace_back(&host, survey_.tidy(loader_[from].found.path));
      return;
    }
    const std::string folder = parent_of(found[0]);
    if (host.extends_path) loader_.prepend_to_library_path({folder, parent_of(folder)});
    const auto names = words(host.plugins);
    for (size_t i = 0; i + 1 < names.size(); ++i)
      open(absolute_path(folder, names[i]), from, Necessity::required);
    open(found[0], from, Necessity::required);
    result_.opened.back().host = &host;
  }

  Survey& survey_;
  Files& files_;
  Loader& loader_;
  CudaMajor newest_major_;
  Plugins result_;
};

}  // namespace

Plugins open_plugins(Survey& survey, Loader& loader, CudaMajor newest_major) {
  return PluginSearch(survey, loader, newest_major).run();
}

const PluginHost* plugin_host_named(std::string_view path) {
  for (const PluginHost& host : facts::plugin_hosts) {
    if (matches_any(host.libraries, base_name(path))) return &host;
  }
  return nullptr;
}

}  // namespace curig
