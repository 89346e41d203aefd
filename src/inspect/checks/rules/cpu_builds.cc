// Packages and programs that were built without CUDA.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "inspect/checks/rules.h"
#include "inspect/loader/plugins.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

// The major of what is there already, else the newest that the machine can run.
CudaMajor major_to_install(const Diagnosis& d) {
  if (d.cuda_major()) return d.cuda_major();
  for (const Distribution* wheel : d.wheels()) {
    if (wheel->project == "nvidia-cuda-runtime") return wheel->version.part(0);
  }
  const bool runs_newest = d.driver.cuda && judge_fit({kNewestKnownCuda}, d.driver).empty();
  return runs_newest ? kNewestKnownCuda : kNewestKnownCuda - 1;
}

// A package that is only a dependency is often meant for the CPU, where something else has the GPU.
Severity severity_without_cuda(const Diagnosis& d, const PythonPackage& package) {
  const auto all = d.packages();
  const auto is_led = [&](const PythonPackage* other) {
    return other->uses_gpu() && holds(other->leaders, &package);
  };
  if (std::none_of(all.begin(), all.end(), [](auto* other) { return other->uses_gpu(); }) ||
      std::any_of(all.begin(), all.end(), is_led)) {
    return Severity::error;
  }
  if (package.name.ends_with("-cpu")) return Severity::note;
  if (package.is_top_level()) return Severity::error;
  return package.framework == nullptr || package.framework->leads ? Severity::warning
                                                                  : Severity::note;
}

std::optional<Finding> framework_without_cuda(const Diagnosis& d, const PythonPackage& package) {
  const Framework& framework = *package.framework;
  const bool is_built = !package.files.empty() || (framework.leads && !package.wheels.empty());
  if (!is_built || (framework.gpu_build.empty() && framework.essential.empty()))
    return std::nullopt;
  Fix fix{fix::Advice{strf("install a CUDA build of {}", framework.name)}};
  if (const auto owner = d.conda_owner_of(package)) {
    const std::string top = shell_quote(d.subject.environment);
    const bool is_held =
        std::ranges::any_of(conda_packages(d.survey, d.subject.environment),
                            [](const CondaPackage& one) { return one.name == "cpuonly"; });
    fix = {
        fix::ShellCommand{strf("{}conda install -p {} -c conda-forge {}",
                               is_held ? strf("conda remove --force -p {} cpuonly && ", top) : "",
                               top, shell_quote(owner->name + "=*=*cuda*"))}};
  } else if (!framework.gpu_build.empty()) {
    fix = {fix::InstallPackages{
        {replace_all(framework.gpu_build, "%", std::to_string(*major_to_install(d)))}}};
    // JAX's CUDA is a part that is added. The others' is another build.
    if (framework.parts.empty()) fix.insert(fix.begin(), fix::UninstallPackages{{package.name}});
  }
  return Finding{
      .message = strf("{} is a build of {} without CUDA", package.title(), framework.name),
      .evidence = {"none of its files links CUDA or holds GPU code"},
      .fix = fix};
}

Finding host_without_cuda(const Diagnosis& d, const std::string& title, const PluginHost& host,
                          const std::string& file) {
  Finding finding{.code = Code::cpu_only_build,
                  .message = strf("{} has no CUDA back end, so it runs on the CPU", title),
                  .evidence = {strf("{} is {}, whose back end is {}, and it has none", file,
                                    host.name, words(host.plugins).back())},
                  .fix = {fix::Advice{std::string(host.gpu_build)}},
                  .cause = title};
  for (const std::string_view pattern : words(host.folders)) {
    const std::string folder = d.survey.tidy(absolute_path(parent_of(file), pattern));
    if (d.files.children(folder, "libggml").empty() && pattern != ".") continue;
    if (!d.files.children(folder, "libggml-vulkan").empty())
      finding.remarks = {"it has a Vulkan back end, which may reach the GPU without CUDA"};
    finding.evidence.push_back(strf("it is not in {}", folder));
  }
  return finding;
}

Findings check_cpu_builds(const Diagnosis& d) {
  Findings found;
  for (const auto& [host, file] : d.hosts_without_cuda) {
    Finding finding = host_without_cuda(d, d.title_of(nullptr), *host, file);
    if (d.cuda_major()) finding.severity = Severity::warning;
    found.push_back(d.finding_for(nullptr, std::move(finding)));
  }
  const bool is_whole = d.subject.kind == Subject::Kind::environment && !d.subject.imports;
  for (const PythonPackage* package :
       d.packages(is_whole ? PythonPackage::Use::optional : PythonPackage::Use::wanted)) {
    if (package->uses_gpu() || d.subject.kind != Subject::Kind::environment) continue;
    auto finding =
        package->framework != nullptr ? framework_without_cuda(d, *package) : std::nullopt;
    for (const std::string& path : package->files) {
      const PluginHost* host = plugin_host_named(path);
      if (!finding && host != nullptr && host->is_rarely_for_cpus)
        finding = host_without_cuda(d, package->title(), *host, path);
    }
    if (!finding) continue;
    finding->code = Code::cpu_only_build;
    finding->severity = severity_without_cuda(d, *package);
    finding->cause = package->name;
    // Replacing it would leave the requirement of whatever brought it in unmet.
    if (finding->severity == Severity::note)
      finding->fix = {
          fix::Advice{"nothing, unless you want it on the GPU too; then install its GPU build"}};
    for (const PythonPackage* other : d.packages(PythonPackage::Use::optional)) {
      if (holds(other->leaders, package))
        finding->explains.push_back({Topic::Kind::package, other->name});
    }
    found.push_back(d.finding_for(package, std::move(*finding)));
  }
  return found;
}

// An extension's setup.py leaves its kernels out, without a word, where it finds no nvcc or no GPU.
// What is left has a complaint for those who ask for them.
Findings check_cpu_extensions(const Diagnosis& d) {
  constexpr std::string_view kSigns =
      "ot compiled with GPU support|ot compiled with CUDA support|get_compiling_cuda_version";
  Findings found;
  const auto all = d.packages(PythonPackage::Use::declared);
  const auto has_cuda = [](auto* one) {
    return one->framework != nullptr && one->framework->leads && one->uses_gpu();
  };
  if (d.subject.kind != Subject::Kind::environment || std::ranges::none_of(all, has_cuda))
    return found;
  for (const PythonPackage* package : all) {
    // Through libtorch.so, any extension links CUDA at one remove.
    const auto has_kernels = [&](const std::string& path) { return uses_cuda(d.survey, path); };
    if (std::ranges::any_of(package->gpu_files, has_kernels)) continue;
    for (const std::string& path : package->files) {
      const ElfFile& object = d.files.object(path);
      const auto has_sign = [&](auto sign) { return !d.files.strings(object, sign).empty(); };
      if (!holds(object.elf.needed, "libc10.so") ||
          std::ranges::none_of(split(kSigns, '|'), has_sign))
        continue;
      found.push_back(d.finding_for(
          package,
          {.code = Code::cpu_only_build,
           .message =
               strf("{} was built without CUDA, so its operations fail on a GPU", package->title()),
           .evidence = {strf("{} has no GPU code, though torch is a CUDA build", path),
                        "a build leaves the kernels out where it finds no nvcc or no GPU, "
                        "as in docker build"},
           .fix = {fix::Advice{
               "build it again with CUDA_HOME, FORCE_CUDA=1 and TORCH_CUDA_ARCH_LIST set, "
               "and with pip's --no-cache-dir"}},
           .severity = package->use == PythonPackage::Use::wanted || d.python->is_imported(path)
                           ? Severity::error
                           : Severity::warning,
           .cause = package->name}));
    }
  }
  return found;
}

// A program calls nothing in libtorch_cuda.so, which only registers itself, so a linker drops it.
Findings check_libtorch(const Diagnosis& d) {
  constexpr std::string_view kBackEnd = "libtorch_cuda.so";
  if (d.subject.kind != Subject::Kind::program || !d.runs.empty()) return {};
  const auto& all = d.processes.at(0).loader->all();
  const auto core = std::ranges::find(all, "libtorch_cpu.so", &Loaded::name);
  const auto asks_for_it = [&](const Loaded& one) {
    const bool is_torchs = one.name.starts_with("libtorch") || one.name.starts_with("libc10");
    return base_name(one.name).starts_with("libtorch_cuda") ||
           (one.is_good() && !is_torchs && !one.library && !one.is_glibc() &&
            d.files.opens_libraries(*one.object) &&
            holds(d.files.strings(*one.object, "lib"), kBackEnd));
  };
  if (core == all.end() || !core->is_good() || std::ranges::any_of(all, asks_for_it)) return {};
  const std::string folder = parent_of(d.path_of(*core));
  const bool is_there = d.survey.root().exists(absolute_path(folder, kBackEnd));
  return {d.finding_for(
      nullptr, {.code = Code::cpu_only_build,
                .message = is_there ? strf("{} does not link {}, so torch has no CUDA in it",
                                           d.title_of(nullptr), kBackEnd)
                                    : strf("{} uses a libtorch that is built for the CPU",
                                           d.title_of(nullptr)),
                .evidence = {strf("{} has {}{}", folder, is_there ? "" : "no ", kBackEnd)},
                .fix = {fix::Advice{is_there ? "link it again with -Wl,--no-as-needed -ltorch_cuda"
                                             : "link it again with a CUDA build of libtorch"}},
                .severity = is_there || !d.cuda_major() ? Severity::error : Severity::warning})};
}

}  // namespace

Rules cpu_build_rules() { return {{check_cpu_builds}, {check_cpu_extensions}, {check_libtorch}}; }

}  // namespace curig
