#include "inspect/machine/opened.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/drivers.h"
#include "formats/elf/gpu_code.h"
#include "inspect/machine/built_with.h"

namespace curig {
namespace {

// The catalog knows what NVIDIA's large libraries open, so they are not read.
constexpr uint64_t kSmallStringBytes = uint64_t{1} << 20U;
constexpr uint64_t kLargeStringBytes = uint64_t{20} << 20U;

std::string path_in_site(const std::string& path) {
  const auto site = site_holding(path);
  return site && is_under(path, *site) ? path.substr(site->size() + 1) : "";
}

// A package's copy of LLVM has up to hundreds of megabytes of tables, which would take longer to
// read than all the rest of a large environment. The module that bears its package's name may have
// more, since a package that compiles its own kernels has LLVM there.
bool has_too_many_strings(Files& files, const std::string& path) {
  const std::string inside = path_in_site(path);
  const bool is_main = contains(inside, "/") && base_name(path).starts_with(split(inside, '/')[0]);
  return files.string_bytes(files.object(path)) > kLargeStringBytes * (is_main ? 4 : 1);
}

// It holds LLVM's back end for NVIDIA's GPUs or a template for PTX, and launches what that makes
// through the driver alone.
bool compiles_own_kernels(Files& files, const std::string& path) {
  const ElfFile& object = files.object(path);
  if (!files.opens_libraries(object) || has_too_many_strings(files, path) ||
      LibraryName::parse(path) || framework_of(path) != nullptr)
    return false;
  const Strings& names = files.strings(object, "lib");
  constexpr std::string_view kTarget = ".target sm_";
  const auto is_template = [&](const std::string& line) {
    return line.size() == kTarget.size() || !parse_unsigned(line.substr(kTarget.size(), 1));
  };
  return (holds(names, "libcuda.so") || holds(names, kDriverLibrary)) &&
         files.has_string(object, "cuLaunchKernel") &&
         (files.has_string(object, "nvptx64-nvidia-cuda") ||
          std::ranges::any_of(files.strings(object, kTarget), is_template)) &&
         !holds_curig(files, object);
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
    // The front library opens most parts, and the first part opens the rest.
    const bool names_its_parts =
        own_ && own_->family().has_parts &&
        (!own_->is_part() || own_->stem == core_stems(own_->package, own_->generation())[0]);
    if (files.opens_libraries(object_)) {
      if (own_ ? names_its_parts || files.string_bytes(object_) <= kSmallStringBytes
               : is_worth_reading()) {
        for (const std::string& text : files.strings(object_, "lib")) add_string(text);
      }
      if (!own_ && (path_in_site(path_).empty() || is_self_contained())) add_looked_up();
      if (compiles_own_kernels(files, path_)) add(std::string(kDriverLibrary), Necessity::required);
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
  bool is_worth_reading() {
    Files& files = survey_.files;
    return path_in_site(path_).empty() || !has_too_many_strings(files, path_) ||
           files.has_gpu_code(object_) || links_cuda();
  }

  [[nodiscard]] bool links_cuda() const {
    return std::ranges::any_of(object_.elf.needed,
                               [](auto& name) { return LibraryName::parse(name).has_value(); });
  }

  bool is_self_contained() {
    return framework_ == nullptr && !links_cuda() && survey_.files.has_gpu_code(object_);
  }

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
    const auto parsed = LibraryName::parse(text);
    if (!parsed || parsed->renamed) return;
    const LibraryName& name = *parsed;
    if (own_ && own_->package == name.package && name.is_part()) {
      const uint64_t generation = name.suffix.empty() ? own_->generation() : name.generation();
      const bool ships =
          holds(core_stems(name.package, generation, survey_.identify(path_).version), name.stem);
      return add(strf("{}.so.{}", name.stem, generation),
                 ships ? Necessity::required : Necessity::optional);
    }
    // hashcat and others guess at libnvrtc.so.1, which no release has had.
    if (name.suffix.empty() || name.majors().only() == 1) return;
    const bool is_builtins = own_ && own_->stem == "libnvrtc" && name.is_companion;
    add(text, text == kDriverLibrary || is_builtins ? Necessity::required
                                                    : necessity_for(framework_, name.package));
  }

  // Bindings such as cudarc put a library's name together, and a compiler may fold a short name
  // into instructions, as in Paddle. Only the functions that they look up then show which it is.
  void add_looked_up() {
    Files& files = survey_.files;
    const auto looks_up = [&](std::string_view package) {
      const std::string_view function = family_of_package(package)->entry_point;
      return !function.empty() && files.has_string(object_, function);
    };
    if ((!looks_up(kDriverPackage) && !looks_up(kNvrtcPackage)) || holds_curig(files, object_))
      return;
    for (const LibraryFamily& family : facts::families) {
      const auto is_its = [&](const std::string& text) {
        const auto name = LibraryName::parse(text);
        return name && name->package == family.package;
      };
      const bool is_named =
          std::any_of(object_.elf.needed.begin(), object_.elf.needed.end(), is_its) ||
          std::any_of(found_.begin(), found_.end(), [&](auto& one) { return is_its(one.name); });
      if (is_named || !looks_up(family.package) ||
          (!family.own_string.empty() && files.has_string(object_, family.own_string)))
        continue;
      if (family.package == kDriverPackage) {
        add(std::string(kDriverLibrary), Necessity::required);
      } else {
        const bool is_only_source = family.package == kNvrtcPackage && has_no_kernels();
        found_.push_back({.name = core_stems(family.package, 0).back() + ".so",
                          .necessity = is_only_source ? Necessity::required : Necessity::optional,
                          .has_endings = !files.has_gpu_code(object_)});
      }
    }
  }

  // It gives modules to the driver, and holds neither machine code nor PTX.
  bool has_no_kernels() {
    Files& files = survey_.files;
    return !files.has_gpu_code(object_) && files.has_string(object_, "cuModuleLoadData") &&
           !files.has_string(object_, "cublasCreate_v2") &&
           files.strings(object_, ".target sm_").empty();
  }

  void add_declared() {
    const bool is_curand_vital = needs_curand(survey_, *framework_, site_holding(path_).value());
    for (const std::string& name : names_put_together(survey_, *framework_, path_)) {
      const std::string_view package = LibraryName::parse(name).value().package;
      add(name, is_curand_vital && package == kCurandPackage ? Necessity::required
                                                             : necessity_for(framework_, package));
    }
  }

  Survey& survey_;
  const std::string& path_;
  const ElfFile& object_;
  std::optional<LibraryName> own_;
  const Framework* framework_;
  std::vector<Opened> found_;
};

bool opens_the_driver(Survey& survey, const std::string& path) {
  const auto& opened = survey.opened_by(path);
  return std::any_of(opened.begin(), opened.end(),
                     [](auto& one) { return one.name == kDriverLibrary; });
}

// The major of the runtime that nvcc has linked into a file, or 0 if it holds none.
uint64_t static_runtime_of(Survey& survey, const std::string& path) {
  const ElfFile& object = survey.files.object(path);
  if (!opens_the_driver(survey, path) ||
      !survey.files.has_string(object, "cudaErrorInsufficientDriver") ||
      holds_curig(survey.files, object)) {
    return 0;
  }
  for (auto row = facts::cuda_majors.rbegin(); row != facts::cuda_majors.rend(); ++row) {
    if (survey.files.has_string(object, row->runtime_marker)) return row->major;
  }
  return kOldestCuda;
}

}  // namespace

// Looking for this text is what puts it into such a file.
bool holds_curig(Files& files, const ElfFile& object) {
  return files.has_string(object, "curig's markers are in this file");
}

Necessity necessity_for(const Framework* framework, std::string_view package) {
  if (framework == nullptr) return Necessity::optional;
  if (holds(words(framework->vital), package)) return Necessity::required;
  return holds(words(framework->usual), package) ? Necessity::usual : Necessity::optional;
}

std::vector<Opened> find_opened(Survey& survey, const std::string& path) {
  return OpenedList(survey, path).read();
}

std::optional<std::string> builtins_of(Survey& survey, const std::string& nvrtc) {
  const ElfFile& object = survey.files.object(nvrtc);
  const auto& version = survey.identify(nvrtc).version;
  if (version && version->part(0) < kOldestCuda) return std::nullopt;  // its name had no version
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

bool uses_cuda(Survey& survey, const std::string& path) {
  const ElfFile& object = survey.files.object(path);
  if (!object.elf.is_good()) return false;
  const auto is_cuda = [](const std::string& name) { return LibraryName::parse(name).has_value(); };
  const auto is_vital = [](const Opened& one) {
    return one.necessity == Necessity::required && one.name != kDriverLibrary;
  };
  if (std::any_of(object.elf.needed.begin(), object.elf.needed.end(), is_cuda)) return true;
  if (survey.files.has_gpu_code(object)) return true;
  const auto& opened = survey.opened_by(path);
  return std::any_of(opened.begin(), opened.end(), is_vital) ||
         static_runtime_of(survey, path) != 0 ||
         (opens_the_driver(survey, path) && compiles_own_kernels(survey.files, path));
}

CudaMajor cuda_major_of_file(Survey& survey, const std::string& path) {
  const ElfFile& object = survey.files.object(path);
  const auto major_in = [](const std::string& text) {
    const auto name = LibraryName::parse(text);
    return name ? name->majors().only() : 0;
  };
  CudaMajor major;
  for (const std::string& name : object.elf.needed) major = std::max(major, major_in(name));
  if (major || !object.elf.is_good()) return major;
  for (const Opened& opened : survey.opened_by(path)) {
    if (opened.necessity == Necessity::required) major = std::max(major, major_in(opened.name));
  }
  if (!major) major = static_runtime_of(survey, path);
  if (major || !opens_the_driver(survey, path)) return major;
  int entries = 0;
  each_gpu_code(survey.files.reader(object), [&](const GpuCode& code) {
    if (const auto release = cuda_of_ptx(code.ptx_version)) major = release->part(0);
    return !major && ++entries < 64;
  });
  return major;
}

}  // namespace curig
