#include "host/opened.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"

namespace curig {
namespace {

// The catalog knows what NVIDIA's large libraries open, so they are not read.
constexpr uint64_t kSmallStringBytes = uint64_t{1} << 20U;

std::string path_in_site(const std::string& path) {
  const auto site = site_holding(path);
  return site && is_under(path, *site) ? path.substr(site->size() + 1) : "";
}

bool matches_any(std::string_view globs, std::string_view path) {
  const auto all = words(globs);
  return std::any_of(all.begin(), all.end(), [&](auto glob) { return glob_matches(glob, path); });
}

Necessity necessity_for(const Framework* framework, std::string_view package) {
  if (framework == nullptr) return Necessity::optional;
  if (holds(words(framework->vital), package)) return Necessity::required;
  return holds(words(framework->usual), package) ? Necessity::usual : Necessity::optional;
}

class OpenedList {
 public:
  OpenedList(Survey& survey, const std::string& path)
      : survey_(survey),
        path_(path),
        object_(survey.files.object(path)),
        own_(LibraryName::parse(object_.elf.soname.empty() ? path : object_.elf.soname)),
        framework_(own_ ? nullptr : framework_of(path)) {}

  std::vector<Opened> read() {
    if (!object_.elf.is_good() || (own_ && own_->is_driver())) return {};
    Files& files = survey_.files;
    const bool names_its_parts =
        own_ && (own_->stem == "libcudnn" || own_->stem == "libcudnn_graph");
    if (files.opens_libraries(object_)) {
      if (!own_ || names_its_parts || files.string_bytes(object_) <= kSmallStringBytes) {
        for (const std::string& text : files.strings(object_, "lib")) add_string(text);
      }
      if (own_ && own_->stem == "libnvrtc") {
        if (const auto name = builtins_of(survey_, path_)) add(*name, Necessity::required);
      }
    }
    if (own_) {
      for (const std::string& name : opened_by(own_->stem, survey_.identify(path_).cuda)) {
        add(name, Necessity::optional);
      }
      if (own_->stem == "libcudart") add(std::string(kDriverLibrary), Necessity::required);
    }
    if (framework_ != nullptr && matches_any(framework_->opens_declared, path_in_site(path_))) {
      add_declared();
    }
    return std::move(found_);
  }

 private:
  void add(const std::string& name, Necessity necessity) {
    if (name == object_.elf.soname || holds(object_.elf.needed, name)) return;
    for (Opened& known : found_) {
      if (known.name != name) continue;
      known.necessity = std::max(known.necessity, necessity);
      return;
    }
    found_.push_back({name, necessity});
  }

  void add_string(const std::string& text) {
    const LibraryName name = LibraryName::parse(text).value();
    if (name.renamed) return;
    if (own_ && own_->package == "cudnn" && name.stem.starts_with("libcudnn_")) {
      const uint64_t generation = name.suffix.empty() ? own_->generation() : name.generation();
      const bool ships =
          holds(core_stems("cudnn", generation, survey_.identify(path_).version), name.stem);
      return add(strf("{}.so.{}", name.stem, generation),
                 ships ? Necessity::required : Necessity::optional);
    }
    if (name.suffix.empty()) return;
    const bool is_builtins = own_ && own_->stem == "libnvrtc" && name.is_companion;
    add(text, text == kDriverLibrary || is_builtins ? Necessity::required
                                                    : necessity_for(framework_, name.package));
  }

  void add_declared() {
    std::vector<const Component*> components;
    uint64_t cuda = 0;
    for (const Distribution& wheel : survey_.distributions(site_holding(path_).value())) {
      // A build without CUDA may declare the same extras.
      if (!framework_->has_project(wheel.project) || wheel.project.ends_with("-cpu")) continue;
      for (const Requirement& requirement : wheel.requirements()) {
        const Component* component = find_component(requirement.project);
        if (component == nullptr || !requirement.project.starts_with("nvidia-")) continue;
        components.push_back(component);
        cuda = spelled_major(requirement.project).value_or(cuda);
      }
    }
    for (const Component* component : components) {
      const Strings stems = core_stems(component->name, 0);
      const auto name = stems.empty() || cuda == 0 ? std::nullopt : soname_in(stems.back(), cuda);
      if (name && component->name != "nvvm") add(*name, necessity_for(framework_, component->name));
    }
  }

  Survey& survey_;
  const std::string& path_;
  const ElfFile& object_;
  std::optional<LibraryName> own_;
  const Framework* framework_;
  std::vector<Opened> found_;
};

}  // namespace

std::vector<Opened> opened_by(Survey& survey, const std::string& path) {
  return OpenedList(survey, path).read();
}

std::optional<std::string> builtins_of(Survey& survey, const std::string& nvrtc) {
  const ElfFile& object = survey.files.object(nvrtc);
  const auto& version = survey.identify(nvrtc).version;
  if (version && survey.files.string_bytes(object) > kSmallStringBytes) {
    return strf("libnvrtc-builtins.so.{}.{}", version->part(0), version->part(1));
  }
  for (const std::string& name : survey.files.strings(object, "lib")) {
    if (name.starts_with("libnvrtc-builtins.so.")) return name;
  }
  return std::nullopt;
}

const Framework* framework_of(const std::string& path) {
  return framework_holding(path_in_site(path));
}

bool is_core_object(Survey& survey, const std::string& path) {
  const Framework* framework = framework_of(path);
  if (framework == nullptr || matches_any(framework->core, path_in_site(path))) return true;
  // Without any of the core, this is not the layout that the catalog knows.
  for (const std::string_view glob : words(framework->core)) {
    const std::string folder = absolute_path(site_holding(path).value(), dir_name(glob));
    for (const std::string& name : survey.files.names(folder)) {
      if (is_shared_object_name(name) && glob_matches(base_name(glob), name)) return false;
    }
  }
  return true;
}

Strings cuda_objects_in(Survey& survey, const Strings& objects) {
  Strings found;
  for (const std::string& path : objects) {
    const ElfFile& object = survey.files.object(path);
    if (!object.is_library_for(survey.machine)) continue;
    const auto is_cuda = [](const std::string& name) {
      return LibraryName::parse(name).has_value();
    };
    if (std::any_of(object.elf.needed.begin(), object.elf.needed.end(), is_cuda) ||
        !opened_by(survey, path).empty()) {
      found.push_back(path);
    }
  }
  return found;
}

}  // namespace curig
