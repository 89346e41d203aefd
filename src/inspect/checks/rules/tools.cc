// What XLA and CuPy, which compile at run time, need besides libraries.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

constexpr std::string_view kLibdevice = "/nvvm/libdevice/libdevice.10.bc";
constexpr std::string_view kDataFlag = "--xla_gpu_cuda_data_dir=";

// A native program has XLA in it if it knows XLA's flag.
const Process* process_where(const Diagnosis& d, bool Framework::*trait) {
  for (const Process& process : d.processes) {
    const Framework* framework = process.package != nullptr ? process.package->framework : nullptr;
    if (framework != nullptr && framework->*trait && process.cuda) return &process;
    if (trait != &Framework::is_xla || !d.subject.sites.empty()) continue;
    for (const Use& use : process.uses) {
      const auto& name = use.library;
      if (name && !name->is_driver() && use.asker().is_good() && !cuda_name_of(use.asker()) &&
          !d.files.strings(*use.asker().object, kDataFlag.substr(2, kDataFlag.size() - 3))
               .empty() &&
          !holds_curig(d.files, *use.asker().object)) {
        return &process;
      }
    }
  }
  return nullptr;
}

std::optional<Version> release_of(const Diagnosis& d, const Process& process) {
  for (const std::string_view package : {kRuntimePackage, kNvrtcPackage}) {
    for (const Loaded* loaded : process.libraries_of(package)) {
      if (d.version_of(*loaded)) return d.version_of(*loaded);
    }
  }
  return std::nullopt;
}

Strings wheel_tops(const Diagnosis& d, std::string_view before_13) {
  Strings tops;
  for (const std::string& site : d.subject.sites) {
    for (const std::string& folder : d.files.children(site + "/nvidia")) {
      if (base_name(folder) == before_13 || spelled_major(base_name(folder)))
        tops.push_back(folder);
    }
  }
  return tops;
}

Strings other_tops(const Diagnosis& d) {
  Strings tops{d.subject.environment};
  for (const char* name : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"})
    tops.push_back(d.survey.variable(name).value_or(""));
  for (std::string& top : d.files.children("/usr/local", "cuda")) tops.push_back(std::move(top));
  for (const char* top : {"/opt/cuda", "/usr/lib/cuda", "/usr"}) tops.emplace_back(top);
  std::erase(tops, "");
  return tops;
}

std::optional<std::string> first_with(const Diagnosis& d, const Strings& tops,
                                      std::string_view path) {
  for (const std::string& top : tops) {
    if (d.survey.root().exists(top + std::string(path))) return top;
  }
  return std::nullopt;
}

// Whatever brings the libraries brings these too.
Findings tool_finding(const Diagnosis& d, const Process& process, Finding finding) {
  finding.about.push_back({Topic::Kind::runtime});
  const PythonPackage* package = process.package;
  if (package != nullptr && !package->wheels.empty() &&
      package->wheels[0]->version < Version::parse(package->framework->xla_since)) {
    finding.severity = Severity::warning;
    finding.remarks = {"this release uses XLA only where your code asks for it"};
  }
  return {d.finding_for(process.package, std::move(finding))};
}

// XLA has looked in NVIDIA's wheel only since the frameworks began to offer that as an extra.
bool knows_wheels(const Process& process) {
  const auto is_compiler = [](const Requirement& one) {
    return package_identity(one.project) == kCompilerPackage;
  };
  const PythonPackage* package = process.package;
  return package == nullptr || package->framework->xla_since.empty() || process.cuda >= 12 ||
         std::ranges::any_of(package->wheels, [&](const Distribution* wheel) {
           return std::ranges::any_of(wheel->requirements(), is_compiler);
         });
}

fix::Step point_xla_at(const std::string& top) {
  return fix::ShellCommand{strf("export XLA_FLAGS=\"${{XLA_FLAGS:+$XLA_FLAGS }}\"{}",
                                shell_quote(std::string(kDataFlag) + top))};
}

Strings xla_folders(const Diagnosis& d, const Process& process) {
  Strings folders = knows_wheels(process) ? wheel_tops(d, "cuda_nvcc") : Strings();
  const std::string flags = d.survey.variable("XLA_FLAGS").value_or("");
  if (const size_t at = flags.rfind(kDataFlag); at != std::string::npos) {
    std::string_view value = std::string_view(flags).substr(at + kDataFlag.size());
    const bool is_quoted = eat_prefix(value, "\"") || eat_prefix(value, "'");
    value = value.substr(0, value.find_first_of(is_quoted ? "\"'" : " \t\n"));
    folders.insert(folders.begin(), absolute_path(d.survey.working_folder, value));
  }
  folders.emplace_back("/usr/local/cuda");
  if (process.package == nullptr) return folders;
  const auto since = Version::parse(process.package->framework->cuda_root_since);
  const auto& wheels = process.package->wheels;
  if (const auto top = d.survey.variable("CUDA_ROOT");
      top && since && (wheels.empty() || wheels[0]->version >= *since))
    folders.push_back(*top);
  if (first_with(d, folders, kLibdevice)) return folders;
  // Later releases also look in Arch's toolkit, and at the top of a conda environment. Only their
  // strings show that, and those are many.
  for (const auto& [text, top] : {std::pair<std::string, std::string>{"/opt/cuda", "/opt/cuda"},
                                  {"../../../../..", d.subject.environment}}) {
    const auto names_it = [&, &text = text](size_t index) {
      const Loaded& file = (*process.loader)[index];
      return framework_of(file.found.path) != nullptr && d.files.has_string(*file.object, text);
    };
    if (first_with(d, {top}, kLibdevice) && std::ranges::any_of(process.own_files(), names_it))
      folders.push_back(top);
  }
  return folders;
}

Findings check_libdevice(const Diagnosis& d) {
  const Process* process = process_where(d, &Framework::is_xla);
  if (process == nullptr) return {};
  const Strings folders = xla_folders(d, *process);
  if (first_with(d, folders, kLibdevice)) return {};
  Finding finding{Code::libdevice_missing,
                  "XLA does not find libdevice, which it needs to compile maths functions",
                  {strf("XLA looks for {} under {}", kLibdevice.substr(1), join(folders, ", "))}};
  Strings others = wheel_tops(d, "cuda_nvcc");
  add_new(others, other_tops(d));
  if (const auto elsewhere = first_with(d, others, kLibdevice)) {
    finding.evidence.push_back(strf("there is {}{}", *elsewhere, kLibdevice));
    finding.fix = {point_xla_at(*elsewhere)};
    if (knows_wheels(*process))
      finding.alternatives = {
          {fix::GetPackage{kCompilerPackage, process->cuda, release_of(d, *process)}}};
  } else {
    finding.fix = {fix::GetPackage{kCompilerPackage, process->cuda, release_of(d, *process)}};
    finding.explains = {{Topic::Kind::family, std::string(kCompilerPackage)}};
    if (!knows_wheels(*process))
      finding.afterwards = {point_xla_at(process->package->site + "/nvidia/cuda_nvcc")};
  }
  return tool_finding(d, *process, std::move(finding));
}

Findings check_ptxas(const Diagnosis& d) {
  const Process* process = process_where(d, &Framework::is_xla);
  if (process == nullptr) return {};
  const Strings folders = xla_folders(d, *process);
  Strings paths;
  if (auto path = d.survey.find_on_path("ptxas")) paths.push_back(std::move(*path));
  for (const std::string& folder : folders) {
    if (d.survey.root().exists(folder + "/bin/ptxas")) paths.push_back(folder + "/bin/ptxas");
  }
  const auto release = release_of(d, *process);
  Finding finding{.code = Code::ptxas_unusable,
                  .fix = {fix::GetPackage{kCompilerPackage, process->cuda, release}},
                  .about = {{Topic::Kind::family, std::string(kCompilerPackage)}}};
  if (paths.empty()) {
    finding.message = "XLA does not find ptxas, which it needs to compile kernels";
    finding.evidence = {strf("it looks on PATH, and under {}", join(folders, ", "))};
    return tool_finding(d, *process, std::move(finding));
  }
  const auto is_too_old = [&](const std::string& path) {
    const auto version = release ? d.tool_version(path) : std::nullopt;
    return version && std::pair(version->part(0), version->part(1)) <
                          std::pair(release->part(0), release->part(1));
  };
  if (!is_too_old(paths[0])) return {};
  finding.message = strf("the ptxas that XLA finds first is {}, older than its CUDA {}.{}",
                         d.tool_version(paths[0])->str(), release->part(0), release->part(1));
  for (const std::string& path : paths) {
    const auto version = d.tool_version(path);
    finding.evidence.push_back(
        strf("{} is {}", path, version ? version->str() : "of an unknown version"));
  }
  if (const auto better = std::find_if_not(paths.begin(), paths.end(), is_too_old);
      better != paths.end())
    finding.fix = {fix::Prepend{"PATH", {parent_of(*better)}}};
  return tool_finding(d, *process, std::move(finding));
}

Findings check_headers(const Diagnosis& d) {
  const Process* process = process_where(d, &Framework::compiles_with_headers);
  if (process == nullptr) return {};
  const auto compilers = process->libraries_of(kNvrtcPackage);
  const auto release = !compilers.empty() && d.version_of(*compilers[0])
                           ? d.version_of(*compilers[0])
                           : release_of(d, *process);
  if (process->cuda < 13 && (!release || *release < Version::parse("12.2"))) return {};
  Strings tops = wheel_tops(d, "cuda_runtime");
  for (const Loaded* compiler : compilers)
    tops.push_back(parent_of(dir_name(d.path_of(*compiler))));
  for (const std::string& top : other_tops(d)) {
    tops.push_back(top);
    for (std::string& target : d.files.children(top + "/targets"))
      tops.push_back(std::move(target));
  }
  if (first_with(d, tops, "/include/vector_types.h")) return {};
  return tool_finding(
      d, *process,
      {Code::headers_missing,
       "CuPy compiles kernels against the CUDA runtime's headers, and there is no vector_types.h",
       {"it is in no toolkit's include/, and in no wheel",
        strf("{} has it", find_component(kRuntimePackage)->wheel_project(*process->cuda))},
       {fix::GetPackage{kRuntimePackage, process->cuda, release}}});
}

}  // namespace

Rules tool_rules() { return {{check_libdevice}, {check_ptxas}, {check_headers}}; }

}  // namespace curig
