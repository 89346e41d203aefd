#include "inspect/machine/site.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/libraries.h"

namespace curig {
namespace {

constexpr int kDeepestPackage = 32;

void walk_site(Files& files, const std::string& folder, int depth, Strings& found) {
  const auto items = files.root().items(folder);
  if (!items) return files.note_obstacle(folder, errno);
  const bool is_source_tree =
      depth == 0 && !folder.ends_with("-packages") && !folder.ends_with(".egg") &&
      std::none_of(items->begin(), items->end(), [](auto& item) {
        return item.name.ends_with(".dist-info") || item.name == "base_library.zip";
      });
  for (const auto& [name, is_folder] : *items) {
    const auto path = [&, &name = name] { return strf("{}/{}", folder, name); };
    // Only a package itself may be a link, which rules out loops.
    if (is_folder || (depth == 0 && files.root().is_folder(path()))) {
      // What pip was removing when it was stopped starts with a tilde. An egg is a site of its own.
      const bool is_skipped = name == "__pycache__" || name.ends_with(".dist-info") ||
                              (depth == 0 && name.ends_with(".egg")) || name == "include" ||
                              name.starts_with('~') || name.starts_with(".curig-") ||
                              name == kThinHook ||
                              (is_source_tree && !files.root().exists(path() + "/__init__.py"));
      if (!is_skipped && depth < kDeepestPackage) walk_site(files, path(), depth + 1, found);
    } else if (is_shared_object_name(name)) {
      found.push_back(path());
    }
  }
}

std::optional<std::string> visible_base(const Root& root, const std::string& environment) {
  std::map<std::string, std::string> settings;
  const std::string text = root.read(environment + "/pyvenv.cfg");
  for (const std::string_view line : words(text, '\n')) {
    const size_t equals = line.find('=');
    settings[std::string(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
  }
  if (lower(settings["include-system-site-packages"]) != "true") return std::nullopt;
  return parent_of(settings["home"]);
}

}  // namespace

std::string Distribution::read(std::string_view name) const {
  return root_->read(strf("{}/{}", folder_, name));
}

std::optional<std::string_view> Distribution::nvidia_package() const {
  if (!project.starts_with("nvidia-") && !project.starts_with("cutensor-") &&
      !project.starts_with("tensorrt-")) {
    return std::nullopt;
  }
  if (!component_) component_ = find_component(project);
  return *component_ != nullptr ? std::optional((*component_)->name) : std::nullopt;
}

const std::optional<PutOffWheel>& Distribution::put_off() const {
  if (!put_off_) put_off_ = nvidia_package() ? PutOffWheel::parse(read(kPutOffNote)) : std::nullopt;
  return *put_off_;
}

const std::vector<RecordRow>& Distribution::shared_objects() const {
  if (!shared_objects_) {
    shared_objects_ = parse_record(read("RECORD"), ".so");
    std::erase_if(*shared_objects_,
                  [](const RecordRow& row) { return !is_shared_object_name(row.path); });
    if (put_off()) std::ranges::copy(put_off()->libraries, std::back_inserter(*shared_objects_));
  }
  return *shared_objects_;
}

const RecordRow* Distribution::row_of(std::string_view path) const {
  for (const RecordRow& row : shared_objects()) {
    if (row.path == path) return &row;
  }
  return nullptr;
}

const std::vector<Requirement>& Distribution::requirements() const {
  if (requirements_) return *requirements_;
  MarkerValues values = linux_marker_values("", "");
  values.erase("extra");
  values.erase("platform_machine");
  requirements_.emplace();
  for (const std::string& line : metadata_values(read("METADATA"), "Requires-Dist")) {
    auto one = Requirement::parse(line);
    if (one && (one->marker.empty() || evaluate_marker(one->marker, values) == true)) {
      requirements_->push_back(std::move(*one));
    }
  }
  return *requirements_;
}

Strings Distribution::modules() const {
  Strings found;
  const std::string record = read("RECORD");
  for (std::string_view line : words(record, '\n')) {
    line = line.substr(0, line.find(','));
    const bool is_alone = !contains(line, "/") && (line.ends_with(".py") || line.ends_with(".so"));
    if (is_alone || (line.ends_with("/__init__.py") && is_importable(line)))
      found.push_back(module_of(line));
  }
  std::sort(found.begin(), found.end());
  Strings outermost;
  for (std::string& module : found) {
    if (module.starts_with('.') || module.starts_with("__editable__")) continue;
    if (outermost.empty() || !module.starts_with(outermost.back() + "."))
      outermost.push_back(std::move(module));
  }
  return outermost;
}

bool is_named_for_gpus(std::string_view name) {
  return std::ranges::any_of(words(name, '-'), [](std::string_view part) {
    return part == "gpu" || part.starts_with("cuda") || spelled_major(part);
  });
}

bool Distribution::is_gpu_build() const {
  const auto brings_cuda = [](const Requirement& one) {
    return is_cuda_wheel(one.project) && applies_with(one);
  };
  return is_named_for_gpus(project) || std::ranges::any_of(requirements(), brings_cuda);
}

bool applies_with(const Requirement& requirement, std::string_view extra) {
  if (requirement.marker.empty()) return true;
  MarkerValues values = linux_marker_values("", extra);
  values.erase("platform_machine");
  return evaluate_marker(requirement.marker, values) == true;
}

std::vector<Distribution> read_distributions(Files& files, const std::string& site) {
  std::vector<Distribution> found;
  for (const std::string& folder : files.names(site)) {
    if (auto name = DistName::parse(folder)) {
      found.emplace_back(files.root(), site, folder, std::move(*name));
    }
  }
  return found;
}

bool is_shared_object_name(std::string_view name) {
  const size_t at = name.rfind(".so");
  if (at == std::string_view::npos) return false;
  const std::string_view rest = name.substr(at + 3);
  return rest.empty() || (rest[0] == '.' && rest.find_first_not_of(".0123456789") == rest.npos);
}

bool is_python_name(std::string_view path) {
  std::string_view name = base_name(path);
  return eat_prefix(name, "python") && name.find_first_not_of(".0123456789t") == name.npos;
}

std::optional<std::string> site_holding(std::string_view path) {
  for (std::string_view at = path; !at.empty(); at = dir_name(at)) {
    if (at.ends_with("/site-packages") || at.ends_with("/dist-packages")) return std::string(at);
  }
  const size_t wheels = path.rfind("/nvidia/");
  if (wheels == std::string_view::npos || wheels == 0) return std::nullopt;
  return std::string(path.substr(0, wheels));
}

std::optional<std::string> environment_holding(const Root& root, const std::string& path) {
  if (const auto site = site_holding(path); site && site->ends_with("-packages")) {
    const std::string_view python = dir_name(*site);
    if (base_name(python).starts_with("python")) return parent_of(dir_name(python));
  }
  for (std::string at = path; at != "/"; at = parent_of(at)) {
    if (root.exists(at + "/pyvenv.cfg") || root.is_folder(at + "/conda-meta")) return at;
  }
  if (is_python_name(path) && !root.is_folder(path)) return parent_of(dir_name(path));
  return std::nullopt;
}

Strings sites_of(Files& files, const std::string& environment) {
  const Root& root = files.root();
  Strings tops{environment};
  if (const auto base = visible_base(root, environment)) tops.push_back(*base);
  Strings sites;
  for (const std::string& top : tops) {
    for (const std::string_view lib : {"local/lib", "lib", "lib64"}) {
      Strings pythons = files.children(absolute_path(top, lib), "python");
      // conda has python3.1 as a link to python3.10 and later.
      std::stable_partition(pythons.begin(), pythons.end(),
                            [](auto& one) { return !one.ends_with("python3.1"); });
      for (const std::string& python : pythons) {
        for (const std::string_view name : {"/site-packages", "/dist-packages"}) {
          const std::string site = python + std::string(name);
          const auto is_known = [&](auto& known) { return root.real(known) == root.real(site); };
          if (root.is_folder(site) && std::none_of(sites.begin(), sites.end(), is_known)) {
            sites.push_back(site);
          }
        }
      }
    }
  }
  return sites;
}

Strings wheel_folders(Files& files, const std::string& site) {
  Strings folders;
  const Strings& names = files.names(site);
  std::vector<std::string_view> tops{"nvidia"};
  for (const Component& component : facts::components) tops.push_back(component.wheel_folder);
  for (const std::string_view top : tops) {
    if (!holds(names, top)) continue;
    const std::string folder = strf("{}/{}", site, top);
    if (top != "nvidia") {
      folders.push_back(top == "tensorrt_libs" ? folder : folder + "/lib");
      continue;
    }
    for (const std::string& package : files.children(folder)) {
      if (base_name(package).starts_with("__")) continue;
      folders.push_back(package + (package.ends_with("/cuda_nvcc") ? "/nvvm/lib64" : "/lib"));
    }
  }
  return folders;
}

Strings shared_objects_in(Files& files, const std::string& site) {
  Strings found;
  walk_site(files, site, 0, found);
  const Strings folders = wheel_folders(files, site);
  std::erase_if(found, [&](const std::string& path) {
    const auto is_known = [&](const std::string& name) {
      return LibraryName::parse(name).has_value();
    };
    if (!holds(folders, dir_name(path))) return false;
    const Strings& names = files.names(parent_of(path));
    return std::any_of(names.begin(), names.end(), is_known);
  });
  return found;
}

bool is_added_by_auditwheel(std::string_view path) { return dir_name(path).ends_with(".libs"); }

bool is_importable(std::string_view path) {
  return is_made_of(path.substr(0, path.rfind('/') + 1), "_/");
}

std::string module_of(std::string_view path) {
  const size_t name = path.rfind('/') + 1;
  path = path.substr(0, path.find('.', name));
  eat_suffix(path, "/__init__");
  return replace_all(path, "/", ".");
}

}  // namespace curig
