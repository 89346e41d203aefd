// What programs that compile at run time need besides libraries.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"
#include "host/identity.h"

namespace curig {
namespace {

constexpr std::string_view kLibdevice = "/nvvm/libdevice/libdevice.10.bc";
constexpr std::string_view kDataFlag = "--xla_gpu_cuda_data_dir=";

const Process* process_where(Exam& exam, bool Framework::*trait) {
  for (const Process& process : exam.processes) {
    for (const Use& use : process.uses) {
      const auto name = LibraryName::parse(use.name);
      if (!name || name->is_driver() || !use.asker().is_good() || cuda_name_of(use.asker()))
        continue;
      const Framework* framework = framework_of(exam.path_of(use.asker()));
      if (framework != nullptr && framework->*trait) return &process;
      const bool is_native = trait == &Framework::is_xla && exam.subject.sites.empty();
      if (is_native &&
          !exam.files.strings(*use.asker().object, kDataFlag.substr(2, kDataFlag.size() - 3))
               .empty())
        return &process;
    }
  }
  return nullptr;
}

std::optional<Version> release_of(Exam& exam, const Process& process) {
  for (const char* package : {"cudart", "nvrtc"}) {
    for (const Loaded* loaded : process.libraries_of(package)) {
      if (exam.version_of(*loaded)) return exam.version_of(*loaded);
    }
  }
  return std::nullopt;
}

Strings wheel_tops(Exam& exam, std::string_view before_13) {
  Strings tops;
  for (const std::string& site : exam.subject.sites) {
    for (const std::string& folder : exam.files.children(site + "/nvidia")) {
      if (base_name(folder) == before_13 || spelled_major(base_name(folder)))
        tops.push_back(folder);
    }
  }
  return tops;
}

Strings other_tops(Exam& exam) {
  Strings tops{exam.subject.environment};
  for (const char* name : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"})
    tops.push_back(exam.survey.variable(name).value_or(""));
  for (std::string& top : exam.files.children("/usr/local", "cuda")) tops.push_back(std::move(top));
  for (const char* top : {"/opt/cuda", "/usr/lib/cuda", "/usr"}) tops.emplace_back(top);
  std::erase(tops, "");
  return tops;
}

std::optional<std::string> first_with(Exam& exam, const Strings& tops, std::string_view path) {
  for (const std::string& top : tops) {
    if (exam.survey.root().exists(top + std::string(path))) return top;
  }
  return std::nullopt;
}

std::string get_package(Exam& exam, const Process& process, std::string_view package,
                        const std::optional<Version>& release) {
  const uint64_t major = std::max(exam.cuda_major(process), kOldestCuda);
  if (exam.subject.sites.empty())
    return strf("curig add {} --cuda {} && curig sync && eval \"$(curig env)\"", package, major);
  const std::string minor = release ? strf("=={}.{}.*", release->part(0), release->part(1)) : "";
  return pip(exam, "install --force-reinstall",
             {find_component(package)->wheel_project(major) + minor});
}

Strings xla_folders(Exam& exam) {
  Strings folders = wheel_tops(exam, "cuda_nvcc");
  const std::string flags = exam.survey.variable("XLA_FLAGS").value_or("");
  if (const size_t at = flags.rfind(kDataFlag); at != std::string::npos) {
    std::string_view value = std::string_view(flags).substr(at + kDataFlag.size());
    const bool is_quoted = eat_prefix(value, "\"") || eat_prefix(value, "'");
    value = value.substr(0, value.find_first_of(is_quoted ? "\"'" : " \t\n"));
    folders.insert(folders.begin(), absolute_path(exam.survey.working_folder, value));
  }
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

void check_libdevice(Exam& exam, const Process& process, const Strings& folders) {
  if (first_with(exam, folders, kLibdevice)) return;
  const auto elsewhere = first_with(exam, other_tops(exam), kLibdevice);
  Strings evidence{strf("XLA looks for {} under {}", kLibdevice.substr(1), join(folders, ", "))};
  if (elsewhere) evidence.push_back(strf("there is {}{}", *elsewhere, kLibdevice));
  exam.add("", {Code::libdevice_missing,
                "XLA does not find libdevice, which it needs to compile maths functions", evidence,
                elsewhere ? strf("export XLA_FLAGS=\"${{XLA_FLAGS:+$XLA_FLAGS }}\"{}",
                                 shell_quote(std::string(kDataFlag) + *elsewhere))
                          : get_package(exam, process, "nvcc", release_of(exam, process))});
}

std::optional<Version> ptxas_version(Exam& exam, const std::string& path) {
  for (const Distribution* wheel : exam.wheels()) {
    if (wheel->nvidia_package() == "nvcc" && is_under(path, wheel->site) &&
        contains(wheel->read("RECORD"), path.substr(wheel->site.size() + 1))) {
      return wheel->version;
    }
  }
  if (auto version = compiler_version(exam.files, exam.files.object(path))) return version;
  const std::string real = exam.survey.root().real(path).value_or(path);
  std::string_view top = base_name(dir_name(dir_name(real)));
  return eat_prefix(top, "cuda-") ? Version::parse(top) : std::nullopt;
}

void check_ptxas(Exam& exam, const Process& process, const Strings& folders) {
  Strings paths;
  if (auto path = exam.survey.find_on_path("ptxas")) paths.push_back(std::move(*path));
  for (const std::string& folder : folders) {
    if (exam.survey.root().exists(folder + "/bin/ptxas")) paths.push_back(folder + "/bin/ptxas");
  }
  const auto release = release_of(exam, process);
  if (paths.empty()) {
    // One package brings both, so one finding covers both.
    const bool is_covered =
        std::any_of(exam.findings.begin(), exam.findings.end(), [](const Finding& finding) {
          return finding.code == Code::libdevice_missing && !finding.fix.starts_with("export");
        });
    if (is_covered) return;
    return exam.add("", {Code::ptxas_unusable,
                         "XLA does not find ptxas, which it needs to compile kernels",
                         {strf("it looks on PATH, and under {}", join(folders, ", "))},
                         get_package(exam, process, "nvcc", release)});
  }
  const auto is_too_old = [&](const std::string& path) {
    const auto version = release ? ptxas_version(exam, path) : std::nullopt;
    return version && std::pair(version->part(0), version->part(1)) <
                          std::pair(release->part(0), release->part(1));
  };
  if (!is_too_old(paths[0])) return;
  Strings evidence;
  for (const std::string& path : paths) {
    const auto version = ptxas_version(exam, path);
    evidence.push_back(strf("{} is {}", path, version ? version->str() : "of an unknown version"));
  }
  const auto better = std::find_if_not(paths.begin(), paths.end(), is_too_old);
  exam.add(
      "", {Code::ptxas_unusable,
           strf("the ptxas that XLA finds first is {}, older than its CUDA {}.{}",
                ptxas_version(exam, paths[0])->str(), release->part(0), release->part(1)),
           evidence,
           better != paths.end() ? strf("export PATH={}:\"$PATH\"", shell_quote(parent_of(*better)))
                                 : get_package(exam, process, "nvcc", release)});
}

void check_headers(Exam& exam, const Process& process) {
  const auto compilers = process.libraries_of("nvrtc");
  const auto release = !compilers.empty() && exam.version_of(*compilers[0])
                           ? exam.version_of(*compilers[0])
                           : release_of(exam, process);
  if (exam.cuda_major(process) < 13 && (!release || *release < Version::parse("12.2"))) return;
  Strings tops = wheel_tops(exam, "cuda_runtime");
  for (const Loaded* compiler : compilers)
    tops.push_back(parent_of(dir_name(exam.path_of(*compiler))));
  for (const std::string& top : other_tops(exam)) {
    tops.push_back(top);
    for (std::string& target : exam.files.children(top + "/targets"))
      tops.push_back(std::move(target));
  }
  if (first_with(exam, tops, "/include/vector_types.h")) return;
  exam.add(
      "",
      {Code::headers_missing,
       "CuPy compiles kernels against the CUDA runtime's headers, and there is no vector_types.h",
       {"it is in no toolkit's include/, and in no wheel"},
       get_package(exam, process, "cudart", release)});
}

}  // namespace

void check_tools(Exam& exam) {
  // Whatever brings the libraries brings these too.
  if (exam.has(Code::missing_library) || exam.has(Code::wrong_cuda_major)) return;
  if (const Process* process = process_where(exam, &Framework::is_xla)) {
    const Strings folders = xla_folders(exam);
    check_libdevice(exam, *process, folders);
    check_ptxas(exam, *process, folders);
  }
  if (const Process* process = process_where(exam, &Framework::compiles_with_headers))
    check_headers(exam, *process);
}

}  // namespace curig
