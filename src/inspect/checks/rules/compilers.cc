// The compilers that builds of extensions, and packages that compile at run time, will find.
#include <unistd.h>

#include <algorithm>

#include "base/rel_path.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/mounts.h"

namespace curig {
namespace {

using Packages = std::vector<const PythonPackage*>;

Packages packages_that(const Diagnosis& d, bool Framework::*trait) {
  Packages found = d.packages(PythonPackage::Use::declared);
  std::erase_if(found,
                [&](auto* one) { return one->framework == nullptr || !(one->framework->*trait); });
  if (d.subject.kind != Subject::Kind::environment) found.clear();
  return found;
}

// As torch.utils.cpp_extension and FlashInfer look for it. It may not exist.
std::pair<std::string, std::string> find_nvcc(const Diagnosis& d) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto home = d.survey.variable(variable))
      return {absolute_path(d.survey.working_folder, *home + "/bin/nvcc"), variable};
  }
  if (const auto path = d.survey.find_on_path(kCompilerPackage)) return {*path, "PATH"};
  return {"/usr/local/cuda/bin/nvcc", "default"};
}

// Why a compiler of this release will not do, if it will not.
std::optional<std::string> misfit_of(const Diagnosis& d, const Version& release,
                                     const PythonPackage* framework) {
  if (framework != nullptr && framework->release->part(0) != release.part(0))
    return strf("{} is built for CUDA {}", framework->title(), framework->release->str());
  for (const Gpu& gpu : d.driver.gpus) {
    if (!gpu.capability || release_supports_gpu(release, *gpu.capability)) continue;
    const auto first = first_cuda_for_gpu(*gpu.capability);
    return strf("this GPU (sm_{}) needs {}", *gpu.capability,
                first ? strf("{} or later", first->str()) : "an older one");
  }
  return std::nullopt;
}

// The folder above the bin/ of a tool that would do.
std::optional<std::string> home_of_fit(const Diagnosis& d, const std::string& tool,
                                       const PythonPackage* framework) {
  Strings homes = d.files.children("/usr/local", "cuda");
  homes.insert(homes.end(), {"/opt/cuda", d.subject.environment});
  for (const std::string& site : d.subject.sites) {
    for (std::string& folder : d.files.children(site + "/nvidia"))
      homes.push_back(std::move(folder));
  }
  for (const std::string& home : homes) {
    const std::string path = strf("{}/bin/{}", home, tool);
    const auto version = d.survey.root().exists(path) ? d.tool_version(path) : std::nullopt;
    if (version && !misfit_of(d, *version, framework)) return home;
  }
  return std::nullopt;
}

const OwnCode::Compiling* own_compiling(const Diagnosis& d) {
  if (!d.python || d.python->own_code().compiling.empty()) return nullptr;
  return &*std::ranges::max_element(d.python->own_code().compiling, {},
                                    &OwnCode::Compiling::is_sure);
}

std::optional<std::string> unknown_architecture(const Diagnosis& d, const Version& release) {
  const std::string list =
      replace_all(d.survey.variable("TORCH_CUDA_ARCH_LIST").value_or(""), ";", " ");
  for (const std::string_view word : words(list)) {
    const auto number =
        parse_unsigned(replace_all(word.substr(0, word.find_first_of("+af")), ".", ""));
    if (number && *number < 1000 && !release_supports_gpu(release, static_cast<int>(*number)))
      return strf("TORCH_CUDA_ARCH_LIST has {}, which it does not compile for", word);
  }
  return std::nullopt;
}

Findings check_ninja(const Diagnosis& d) {
  const OwnCode::Compiling* own = own_compiling(d);
  if (own == nullptr || !d.survey.variable("PATH") || d.survey.find_on_path("ninja")) return {};
  Fix steps{fix::Prepend{"PATH", {d.subject.environment + "/bin"}}};
  if (holds(d.survey.folders_in("PATH"), d.subject.environment + "/bin")) steps.clear();
  if (!d.survey.root().exists(d.subject.environment + "/bin/ninja"))
    steps.insert(steps.begin(), fix::InstallPackages{{"ninja"}});
  return {{.code = Code::nvcc_unfit,
           .message = strf("{} builds its kernels with ninja, which is not on PATH", own->path),
           .fix = std::move(steps),
           .severity = own->is_sure ? Severity::error : Severity::warning,
           .leaves_doubt = true,
           .cause = "ninja"}};
}

Findings check_nvcc(const Diagnosis& d) {
  Packages builders = packages_that(d, &Framework::builds_extensions);
  std::erase_if(builders, [](auto* one) { return !one->release; });
  const PythonPackage* framework = builders.empty() ? nullptr : builders[0];
  Packages compilers = packages_that(d, &Framework::compiles_with_nvcc);
  std::erase_if(compilers,
                [&](auto* one) { return d.installed(one->framework->prebuilt) != nullptr; });
  if (framework == nullptr && compilers.empty()) return {};

  const auto [nvcc, found_by] = find_nvcc(d);
  const PythonPackage* user = compilers.empty() ? framework : compilers[0];
  const OwnCode::Compiling* own = framework != nullptr ? own_compiling(d) : nullptr;
  const bool is_sure = own != nullptr && own->is_sure;
  Finding finding{.code = Code::nvcc_unfit,
                  .severity = compilers.empty() && !is_sure ? Severity::warning : Severity::error,
                  .leaves_doubt = own != nullptr};
  std::optional<std::string> unknown;
  if (d.survey.root().exists(nvcc)) {
    const auto version = d.tool_version(nvcc);
    if (!version) return {};
    if (own != nullptr) unknown = unknown_architecture(d, *version);
    auto misfit = unknown ? unknown : misfit_of(d, *version, own != nullptr ? nullptr : framework);
    // A build at run time does not compare the majors, as a setup.py does, and may well work.
    if (!misfit && own != nullptr) {
      misfit = misfit_of(d, *version, framework);
      if (compilers.empty()) finding.severity = Severity::warning;
    }
    if (!misfit) return {};
    finding.message = strf("the nvcc that {} is {}.{}, and {}",
                           own != nullptr      ? own->path + " compiles with"
                           : compilers.empty() ? "builds of extensions will find"
                                               : user->title() + " compiles with",
                           version->part(0), version->part(1), *misfit);
    finding.evidence = {strf("it is {}, found by {}", nvcc, found_by)};
  } else {
    if (compilers.empty() && own == nullptr) return {};
    const auto cannot_do_without =
        std::find_if(compilers.begin(), compilers.end(), [](const PythonPackage* one) {
          const auto releases = one->framework->needs_nvcc.empty()
                                    ? std::nullopt
                                    : Specifier::parse(one->framework->needs_nvcc);
          return one->use == PythonPackage::Use::wanted && releases && !one->wheels.empty() &&
                 releases->matches(one->wheels[0]->version);
        });
    if (cannot_do_without != compilers.end()) user = *cannot_do_without;
    if (cannot_do_without == compilers.end() && !is_sure) finding.severity = Severity::warning;
    finding.message =
        strf("{} compiles {}kernels with nvcc when they are first used, and there is none",
             own != nullptr ? own->path : user->title(),
             finding.severity == Severity::error ? "its " : "some ");
    finding.evidence = {
        strf("it takes CUDA_HOME, then PATH, then /usr/local/cuda; {} does not exist", nvcc)};
  }
  // The folders of wheels have an nvcc too, but nothing that -lcudart or -lcuda would find.
  const auto home = home_of_fit(d, std::string(kCompilerPackage), framework);
  if (unknown) {
    finding.fix = {fix::ShellCommand{"unset TORCH_CUDA_ARCH_LIST"}};
  } else if (home && !site_holding(*home)) {
    finding.fix = {fix::SetVariable{"CUDA_HOME", *home}};
  } else if (framework == nullptr || !misfit_of(d, *framework->release, framework)) {
    const std::string& top = d.subject.environment.empty() ? d.subject.path : d.subject.environment;
    finding.fix = {
        fix::ShellCommand{strf("curig run --with toolkit --for {} -- \"$SHELL\"", shell_quote(top)),
                          "install the CUDA toolkit, and set CUDA_HOME to its folder"}};
  } else {
    finding.fix = {fix::Advice{
        "install a CUDA toolkit that suits the framework and the GPU, and set CUDA_HOME to it"}};
  }
  return {d.finding_for(user, std::move(finding))};
}

// torch only uses it for torch.compile. Whatever else has it, has it to run kernels.
const PythonPackage* user_of_triton(const Diagnosis& d, const PythonPackage& triton) {
  for (const PythonPackage* package : d.packages()) {
    const bool leads = package->framework != nullptr && package->framework->leads;
    const bool is_known = package->framework != nullptr && package->framework->uses_triton;
    if (is_known || (!leads && package->declares(triton.name))) return package;
  }
  const bool was_asked_for =
      d.subject.imports ? triton.use == PythonPackage::Use::wanted : triton.is_top_level();
  return was_asked_for ? &triton : nullptr;
}

std::optional<Finding> no_c_compiler(const Diagnosis& d) {
  if (const auto named = d.survey.variable("CC")) {
    if (contains(*named, "/") ? d.survey.root().exists(*named)
                              : d.survey.find_on_path(*named).has_value())
      return std::nullopt;
    return Finding{
        .message = strf("the C compiler that CC names, {}, does not exist", ticked(*named)),
        .fix = {fix::ShellCommand{"unset CC"}}};
  }
  // An image is judged with no PATH, and has the usual one when it runs.
  for (const std::string name : {"gcc", "clang"}) {
    if (d.survey.variable("PATH") ? d.survey.find_on_path(name).has_value()
                                  : d.survey.root().exists("/usr/bin/" + name))
      return std::nullopt;
  }
  return Finding{.message = "there is no C compiler",
                 .evidence = {"it takes CC, then gcc or clang on PATH"},
                 .fix = {fix::ShellCommand{"sudo apt install gcc libc6-dev"}}};
}

std::optional<Finding> no_python_headers(const Diagnosis& d) {
  const std::string python = d.survey.root().real(d.survey.program).value_or("");
  const std::string_view name = base_name(python);
  if (!contains(name, ".")) return std::nullopt;
  const std::string header =
      absolute_path(parent_of(dir_name(python)), strf("include/{}/Python.h", name));
  // A virtualenv may hold a copy of its Python, and not a link.
  if (d.survey.root().exists(header) ||
      d.survey.root().exists(parent_of(dir_name(python)) + "/pyvenv.cfg"))
    return std::nullopt;
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH"}) {
    for (const std::string& folder : d.survey.folders_in(variable)) {
      if (d.survey.root().exists(folder + "/Python.h")) return std::nullopt;
    }
  }
  return Finding{.message = "there is no Python.h",
                 .evidence = {strf("{} does not exist", header)},
                 .fix = {fix::ShellCommand{
                     strf("sudo apt install {}", shell_quote(std::string(name) + "-dev"))}}};
}

// The source that finds the driver, which moved in 3.0.
std::string driver_source(const Diagnosis& d, const PythonPackage& triton) {
  return d.survey.root().read(triton.site + "/triton/backends/nvidia/driver.py") +
         d.survey.root().read(triton.site + "/triton/common/build.py");
}

std::optional<Finding> no_ldconfig(const Diagnosis& d, const std::string& source) {
  const bool can_be_told =
      contains(source, "libcuda_path") || contains(source, "TRITON_LIBCUDA_PATH");
  if (!d.assumptions.checks_installed_driver() || d.driver.path.empty() ||
      (can_be_told && d.survey.variable("TRITON_LIBCUDA_PATH")))
    return std::nullopt;
  if (contains(source, "[\"ldconfig\"") && d.survey.variable("PATH") &&
      !d.survey.find_on_path("ldconfig"))
    return Finding{.message = "it runs ldconfig, which is not on PATH",
                   .fix = {fix::Prepend{"PATH", {"/sbin"}}}};
  if (!can_be_told || !contains(source, "\"/sbin/ldconfig\"") ||
      d.survey.root().exists("/sbin/ldconfig"))
    return std::nullopt;
  return Finding{.message = "it runs /sbin/ldconfig, which this system lacks",
                 .fix = {fix::SetVariable{"TRITON_LIBCUDA_PATH", parent_of(d.driver.path)}},
                 .about = {{Topic::Kind::driver}}};
}

// Older releases import it and do not require it, and a new environment has none.
std::optional<Finding> no_setuptools(const Diagnosis& d, const PythonPackage& triton,
                                     std::string source) {
  source += d.survey.root().read(triton.site + "/triton/runtime/build.py");
  if (!contains(source, "\nimport setuptools") || d.python->modules().find("setuptools"))
    return std::nullopt;
  return Finding{.message = "it imports setuptools, which is not installed",
                 .fix = {fix::InstallPackages{{"setuptools"}}}};
}

// It writes a module there, and imports that.
std::optional<Finding> no_cache(const Diagnosis& d) {
  const Root& root = d.survey.root();
  const auto home = d.survey.variable("TRITON_HOME") ? d.survey.variable("TRITON_HOME")
                                                     : d.survey.variable("HOME");
  const auto named = d.survey.variable("TRITON_CACHE_DIR");
  if ((!named && !home) || !d.assumptions.checks_installed_driver()) return std::nullopt;
  const std::string cache =
      absolute_path(d.survey.working_folder, named ? *named : *home + "/.triton/cache");
  std::string nearest = cache;
  while (nearest != "/" && !root.exists(nearest)) nearest = parent_of(nearest);
  const bool is_noexec = Mounts(root).noexec_above(nearest).has_value();
  if (!is_noexec && root.access_error(nearest, W_OK) == 0) return std::nullopt;
  return Finding{
      .message = strf("its cache, {}, {}", cache,
                      is_noexec ? "is on a noexec mount" : "cannot be written"),
      .fix = {fix::Advice{"set TRITON_CACHE_DIR to a folder where you can write and run files"}}};
}

// It asks ldconfig where libcuda.so.1 is, and failing that looks on LD_LIBRARY_PATH.
std::optional<Finding> no_driver_to_link(const Diagnosis& d, const PythonPackage& triton,
                                         const std::string& source) {
  if (!d.assumptions.checks_installed_driver() || d.driver.path.empty()) return std::nullopt;
  Strings folders = d.survey.folders_in("TRITON_LIBCUDA_PATH");
  const bool is_named = !folders.empty();
  const Interpreter& system = d.survey.interpreter("");
  for (const auto& [name, path] : system.cache->entries()) {
    if (!is_named && name == kDriverLibrary) folders.push_back(parent_of(path));
  }
  const bool is_before_3 = d.survey.root().exists(triton.site + "/triton/common/build.py");
  if (folders.empty() && (!is_before_3 || contains(source, "LD_LIBRARY_PATH"))) {
    folders = d.survey.folders_in("LD_LIBRARY_PATH");
    std::erase_if(folders, [&](auto& folder) {
      return !d.survey.root().exists(absolute_path(folder, kDriverLibrary));
    });
  }
  const std::string name = is_before_3 || contains(source, "libraries = ['cuda']")
                               ? "libcuda.so"
                               : std::string(kDriverLibrary);
  const bool has_folder = !folders.empty();
  for (const Strings& more : {d.survey.folders_in("LIBRARY_PATH"), system.default_folders})
    folders.insert(folders.end(), more.begin(), more.end());
  const auto has_it = [&](const std::string& folder) {
    return d.survey.root().exists(absolute_path(folder, name));
  };
  if (has_folder && std::any_of(folders.begin(), folders.end(), has_it)) return std::nullopt;
  const std::string beside = parent_of(d.driver.path);
  return Finding{
      .message = strf("it does not find {} to link to", name),
      .evidence = {has_folder
                       ? strf("the driver is {}, and the linker needs the name {}", d.driver.path,
                              name)
                       : strf("it asks ldconfig, and {} is not in ld.so.cache", d.driver.path)},
      .fix = {has_it(beside) && is_before_3
                  ? fix::ShellCommand{strf("sudo ldconfig {}", shell_quote(beside))}
              : has_it(beside)
                  ? fix::Step(fix::SetVariable{"TRITON_LIBCUDA_PATH", beside})
                  : fix::ShellCommand{strf("sudo ln -s libcuda.so.1 {} && sudo ldconfig",
                                           shell_quote(beside + "/libcuda.so"))}},
      .about = {{Topic::Kind::driver}}};
}

std::optional<Finding> unfit_ptxas(const Diagnosis& d, const PythonPackage& triton) {
  const std::string folder = triton.site + "/triton/backends/nvidia/bin";
  for (const Gpu& gpu : d.driver.gpus) {
    const bool has_own =
        gpu.capability >= 100 && d.survey.root().exists(folder + "/ptxas-blackwell");
    const char* const variable = has_own ? "TRITON_PTXAS_BLACKWELL_PATH" : "TRITON_PTXAS_PATH";
    // Every release of it that is in use knows Hopper, and reading it takes time.
    if (gpu.capability <= 90) continue;
    const std::string path =
        d.survey.variable(variable).value_or(folder + (has_own ? "/ptxas-blackwell" : "/ptxas"));
    const auto version = d.tool_version(path);
    if (!version || release_supports_gpu(*version, *gpu.capability)) continue;
    const auto home = home_of_fit(d, "ptxas", nullptr);
    return Finding{
        .code = Code::ptxas_unusable,
        .message = strf("its ptxas is {}.{}, which does not know this GPU (sm_{})",
                        version->part(0), version->part(1), *gpu.capability),
        .evidence = {path},
        .fix = {home ? fix::Step(fix::SetVariable{variable, *home + "/bin/ptxas"})
                     : fix::Advice{strf("upgrade Triton, or set {} to a newer ptxas", variable)}},
        .about = {{Topic::Kind::gpu_code, std::to_string(*gpu.capability)}}};
  }
  return std::nullopt;
}

Findings check_triton(const Diagnosis& d) {
  Findings found;
  for (const PythonPackage* triton : packages_that(d, &Framework::is_triton)) {
    const PythonPackage* user = user_of_triton(d, *triton);
    const std::string source = driver_source(d, *triton);
    for (auto finding :
         {no_c_compiler(d), no_python_headers(d), no_setuptools(d, *triton, source), no_cache(d),
          no_ldconfig(d, source), no_driver_to_link(d, *triton, source), unfit_ptxas(d, *triton)}) {
      if (!finding) continue;
      const bool is_ptxas = finding->code == Code::ptxas_unusable;
      if (!is_ptxas) finding->code = Code::triton_cannot_build;
      finding->cause = finding->message;
      finding->message =
          strf("Triton cannot {}: {}", is_ptxas ? "compile kernels" : "build its launcher",
               finding->message);
      finding->severity = user != nullptr ? Severity::error : Severity::warning;
      finding->evidence.push_back(
          user == nullptr ? "only torch.compile and Triton's kernels need that"
                          : strf("{} needs that when it first runs a kernel", user->title()));
      found.push_back(d.finding_for(user != nullptr ? user : triton, std::move(*finding)));
    }
  }
  return found;
}

}  // namespace

Rules compiler_rules() { return {{check_nvcc}, {check_ninja}, {check_triton}}; }

}  // namespace curig
