// Whether each library that a program or package loads has code for the GPU. NVIDIA's own keep much
// of theirs outside .nv_fatbin, and are judged by their versions instead.
#include "formats/elf/gpu_code.h"

#include <algorithm>

#include "inspect/checks/rules.h"
#include "inspect/machine/opened.h"

namespace curig {
namespace {

struct CodeFit {
  std::set<GpuCode> codes;
  size_t containers = 0;
  size_t with_machine_code = 0;
  size_t with_only_ptx = 0;
  int ptx_version = 0;  // the newest that any container needs the driver to compile

  // A stray source file that was built with other flags says nothing of the rest.
  static constexpr size_t kEnough = 8;
  [[nodiscard]] bool is_most(size_t count) const {
    return count >= kEnough || count * 10 >= containers;
  }
  [[nodiscard]] bool has_machine_code() const { return is_most(with_machine_code); }
  [[nodiscard]] bool has_any_code() const { return is_most(with_machine_code + with_only_ptx); }
};

// A library has a container for each source file.
CodeFit fit_in(Reader& reader, std::string_view section, std::optional<int> gpu, bool reads_all) {
  CodeFit fit;
  const auto add = [&](const std::vector<GpuCode>& codes) {
    bool has_machine_code = false;
    std::optional<int> oldest_ptx;
    for (const GpuCode& code : codes) {
      fit.codes.insert(code);
      if (gpu && !code.runs_on(*gpu)) continue;
      has_machine_code = has_machine_code || !code.is_ptx;
      if (code.is_ptx)
        oldest_ptx = std::min(oldest_ptx.value_or(code.ptx_version), code.ptx_version);
    }
    ++fit.containers;
    fit.with_machine_code += has_machine_code ? 1 : 0;
    if (!has_machine_code && oldest_ptx) {
      ++fit.with_only_ptx;
      fit.ptx_version = std::max(fit.ptx_version, *oldest_ptx);
    }
    return reads_all || fit.with_machine_code < CodeFit::kEnough;
  };
  each_gpu_container(reader, add, section);
  return fit;
}

// To link relocatable code again, the driver needs code from every object.
CodeFit fit_of(Reader& reader, std::optional<int> gpu, bool reads_all) {
  CodeFit fit = fit_in(reader, kLinkedGpuCode, gpu, reads_all);
  if (fit.has_any_code()) return fit;
  CodeFit objects = fit_in(reader, kRelocatableGpuCode, gpu, true);
  if (objects.containers > 0 &&
      objects.with_machine_code + objects.with_only_ptx == objects.containers)
    return objects;
  fit.codes.insert(objects.codes.begin(), objects.codes.end());
  return fit;
}

Strings names_of(const CodeFit& fit) {
  std::set<std::pair<int, std::string>> sorted;
  for (const GpuCode& code : fit.codes) sorted.emplace(code.arch, code.name());
  Strings names;
  for (const auto& [arch, name] : sorted) names.push_back(name);
  return names;
}

std::string nvcc_flags_for(std::optional<int> gpu) {
  return gpu ? strf("nvcc -gencode arch=compute_{0},code=sm_{0}", *gpu) : "nvcc -arch=native";
}

std::optional<Finding> unfit_ptx(const Diagnosis& d, const Process& process,
                                 const std::string& owner, int version, std::optional<int> gpu) {
  const auto& known = d.driver.cuda;
  auto needed = cuda_of_ptx(version);
  for (const Loaded* runtime : process.libraries_of(kRuntimePackage)) {
    if (version == 0 && !needed) needed = d.version_of(*runtime);
  }
  const std::string ptx = version == 0 ? "PTX" : strf("PTX {}.{}", version / 10, version % 10);
  const bool is_past_the_table = version > facts::newest_ptx;
  if (is_past_the_table && (!known || known > cuda_of_ptx(facts::newest_ptx))) {
    return Finding{Code::not_known,
                   strf("for this GPU {} has only {}, and which drivers compile that is not known",
                        owner, ptx),
                   {"it is newer than this curig"},
                   {fix::Advice{"upgrade curig", "upgrade this program"}},
                   Severity::note};
  }
  if (!known || (!is_past_the_table && (!needed || std::pair(needed->part(0), needed->part(1)) <=
                                                       std::pair(known->part(0), known->part(1)))))
    return std::nullopt;
  Finding finding{
      Code::ptx_newer_than_driver,
      strf("for this GPU {} has only {}, from {}, and the driver compiles up to CUDA {}", owner,
           ptx,
           needed ? strf("CUDA {}.{}", needed->part(0), needed->part(1))
                  : "a CUDA that is not known",
           known->str()),
      {strf("the driver is {}; this is error 222",
            d.driver.version ? d.driver.version->str() : "of an unknown version")},
      {fix::Advice{
          strf("upgrade the driver, or build machine code for this GPU: {}", nvcc_flags_for(gpu))}},
      version == 0 ? Severity::warning : Severity::error};
  finding.about = {{Topic::Kind::driver_age}};
  if (d.assumptions.checks_installed_driver()) finding.about.push_back({Topic::Kind::driver});
  return finding;
}

// libcuda opens its compiler by name, which those who copy the driver's files by hand overlook.
std::optional<Finding> without_ptx_compiler(const Diagnosis& d, const Process& process,
                                            const std::string& file) {
  const std::string name = "libnvidia-ptxjitcompiler.so.1";
  const auto driver = process.loader->find(kDriverLibrary);
  if (!d.assumptions.checks_installed_driver() || d.machine.is_wsl || !driver ||
      !(*process.loader)[*driver].is_good() || !process.loader->candidates(name, *driver).empty() ||
      !d.files.has_string(*(*process.loader)[*driver].object, name))
    return std::nullopt;
  return Finding{
      .code = Code::driver_part_missing,
      .message = strf("{} has PTX to compile, and the driver's {} is not found", file, name),
      .fix = {fix::Advice{
          "install that library of your driver beside libcuda.so.1, and run ldconfig"}},
      .about = {{Topic::Kind::driver}}};
}

Finding no_code(const Diagnosis& d, const std::string& owner, const std::string& file,
                const CodeFit& fit, int gpu) {
  const auto [oldest, newest] = std::ranges::minmax(fit.codes, {}, &GpuCode::arch);
  const auto first = first_cuda_for_gpu(gpu);
  const std::string build = gpu >= 100 && first      ? strf("CUDA {} or later", first->str())
                            : last_cuda_for_gpu(gpu) ? "CUDA 12.6 or earlier"
                                                     : strf("sm_{}", gpu);
  return {
      Code::gpu_arch_unsupported,
      strf("{} has no code for this GPU (sm_{}), which {}", owner, gpu,
           gpu < oldest.arch   ? "is too old for it"
           : gpu > newest.arch ? "is too new for it"
                               : "its build has left out"),
      {strf("{} has {}", file, join(names_of(fit), " ")),
       "a newer driver does not help; this is error 209, \"no kernel image is available\""},
      {fix::Advice{strf("get a build for {}, or build it with {}", build, nvcc_flags_for(gpu))}},
      d.severity_for_one_gpu()};
}

// torch 2.14's linear algebra starts at sm_80, and the rest of it at sm_75.
bool is_for_some_operations(const Process& process, const std::string& path) {
  return process.package != nullptr &&
         std::any_of(process.package->entries.begin(), process.package->entries.end(),
                     [&](const NativeEntry& entry) {
                       return !entry.is_loaded_by_import && holds(entry.variants.shipped, path);
                     });
}

Findings judge_code(const Diagnosis& d, const Process& process, std::optional<int> gpu) {
  Findings found;
  std::set<size_t> unfit;
  for (const size_t index : process.own_files()) {
    const Loaded& loaded = (*process.loader)[index];
    const bool is_target = index == process.root && d.subject.kind == Subject::Kind::library;
    if ((cuda_name_of(loaded) && !is_target) || !d.files.has_gpu_code(*loaded.object)) continue;
    const CodeFit fit = fit_of(d.files.reader(*loaded.object), gpu, gpu && d.driver.cuda);
    const std::string file = d.short_name(loaded);
    const std::string owner =
        process.package != nullptr && !is_target ? process.package->title() : file;
    std::optional<Finding> finding;
    if (fit.has_any_code() && fit.with_only_ptx > 0) {
      const bool is_partial = fit.has_machine_code();
      finding = unfit_ptx(d, process,
                          is_partial                       ? "a part of " + file
                          : process.role == Role::optional ? file
                                                           : owner,
                          fit.ptx_version, gpu);
      if (!finding) finding = without_ptx_compiler(d, process, file);
      if (finding) finding->evidence.push_back(strf("{} has {}", file, join(names_of(fit), " ")));
      if (finding && is_partial) finding->severity = std::max(finding->severity, Severity::warning);
    } else if (!fit.has_any_code() && gpu) {
      finding = no_code(d, owner, file, fit, *gpu);
      if (is_for_some_operations(process, d.path_of(loaded))) {
        finding->message =
            strf("some operations of {} have no code for this GPU (sm_{})", owner, *gpu);
        finding->severity = Severity::warning;
      } else if (process.role != Role::optional) {
        finding->explains = {gpu_code_topic(process.package, *gpu)};
      }
    }
    if (!finding) continue;
    if (finding->severity == Severity::error) unfit.insert(index);
    const bool is_by_file =
        finding->code == Code::ptx_newer_than_driver &&
        (finding->severity != Severity::error || process.role == Role::optional);
    if (finding->code != Code::not_known)
      finding->cause = strf("{} {}", is_by_file ? file : owner, gpu.value_or(0));
    finding->about.push_back(gpu_code_topic(process.package, gpu.value_or(0)));
    // Where the framework cannot run, what is built on it does not matter.
    for (const PythonPackage* leader : leaders_of(process.package))
      finding->about.push_back(gpu_code_topic(leader, gpu.value_or(0)));
    found.push_back(d.finding_for(process.package, std::move(*finding)));
  }
  const auto is_a_way = [&](const Use& use) {
    if (use.from != Loader::kProgram || !use.answer().is_good() || cuda_name_of(use.answer()))
      return false;
    const auto files = process.loader->closure_of(use.to);
    return std::ranges::none_of(files, [&](size_t at) { return unfit.contains(at); }) &&
           std::ranges::any_of(files, [&](size_t at) {
             const Loaded& file = (*process.loader)[at];
             return file.is_good() && !cuda_name_of(file) && d.files.has_gpu_code(*file.object);
           });
  };
  const bool has_another_way = process.role == Role::one_of_several && !unfit.empty() &&
                               std::ranges::any_of(process.uses, is_a_way);
  return has_another_way ? Findings() : found;
}

Findings check_gpu_code(const Diagnosis& d) {
  if (d.assumptions.no_driver) return {};
  std::set<std::optional<int>> gpus;
  for (const Gpu& gpu : d.driver.gpus) gpus.insert(gpu.capability);
  if (gpus.empty()) gpus.emplace();
  Findings found;
  for (const Process& process : d.processes) {
    for (const auto& gpu : gpus) {
      for (Finding& finding : judge_code(d, process, gpu)) found.push_back(std::move(finding));
    }
  }
  return found;
}

// A program that never asks NVRTC for machine code gives its PTX to the driver.
Findings check_nvrtc_ptx(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.driver.cuda ? d.uses() : std::vector<const Use*>()) {
    const auto& name = use->library;
    if (!name || name->package != kNvrtcPackage || name->is_companion || !use->matters() ||
        !use->answer().is_good() || !use->asker().is_good() || cuda_name_of(use->asker()))
      continue;
    const auto& version = d.version_of(use->answer());
    const auto asks_for = [&](std::string_view function) {
      const ElfFile& file = *use->asker().object;
      return use->is_linked ? d.files.calls(file, function) : d.files.has_string(file, function);
    };
    if (!version || *version < *d.driver.cuda || version->starts_with(*d.driver.cuda, 2) ||
        !asks_for("nvrtcGetPTX") || asks_for("nvrtcGetCUBIN"))
      continue;
    // With no other compiler and no kernels that were built ahead, that is all that it can run.
    const auto is_another_way = [&](const Loaded& one) {
      const auto its = cuda_name_of(one);
      return one.is_good() &&
             (its ? its->stem == "libnvJitLink" : d.files.has_gpu_code(*one.object));
    };
    const bool is_vital = (use->is_linked || use->package == nullptr) &&
                          std::ranges::none_of(use->loader->all(), is_another_way);
    found.push_back(d.finding_for(
        *use,
        {.code = Code::ptx_newer_than_driver,
         .message = strf("{} gives the PTX of NVRTC {} to a driver that compiles up to CUDA {}",
                         d.asker_name(*use), version->str(), d.driver.cuda->str()),
         .evidence = {d.describe(use->answer()), "this is error 222"},
         .fix = {fix::Advice{
             strf("upgrade the driver, or use NVRTC {} or earlier", d.driver.cuda->str())}},
         .severity = is_vital ? Severity::error : Severity::warning,
         .about = {{Topic::Kind::driver_age}, {Topic::Kind::machine}},
         .cause = use->name}));
  }
  return found;
}

constexpr std::string_view kPtxVersion = ".version ";

std::optional<int> version_in_ptx(std::string_view line) {
  const auto version =
      eat_prefix(line, kPtxVersion) ? Version::parse(trim(line)) : std::optional<Version>();
  if (!version) return std::nullopt;
  return static_cast<int>(version->part(0) * 10 + version->part(1));
}

// A program may give the driver a file of PTX that lies beside it, and that it names.
Findings check_ptx_files(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    const Loaded& program = (*process.loader)[process.root];
    if (process.package != nullptr || !program.is_good() || d.assumptions.no_driver) continue;
    const auto gpu = d.driver.gpus.empty() ? std::nullopt : d.driver.gpus[0].capability;
    for (const std::string& path : d.files.children(parent_of(d.path_of(program)))) {
      const std::string name(base_name(path));
      if (!name.ends_with(".ptx") || !d.files.has_string(*program.object, name)) continue;
      const std::string start = d.survey.root().read(path, 4096);
      for (const std::string_view line : words(start, '\n')) {
        const auto version = version_in_ptx(line);
        auto finding = version ? unfit_ptx(d, process, name, *version, gpu) : std::nullopt;
        if (finding) found.push_back(d.finding_for(nullptr, std::move(*finding)));
      }
    }
  }
  return found;
}

// Rust's and Go's bindings keep nvcc's PTX as text, and give that to the driver. So do programs for
// OptiX, beside their other kernels.
Findings check_ptx_text(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.assumptions.no_driver ? std::vector<const Use*>() : d.uses()) {
    const Loaded& asker = use->asker();
    if (use->name != kDriverLibrary || !use->matters() || !asker.is_good() || cuda_name_of(asker) ||
        framework_of(asker.found.path) != nullptr)
      continue;
    const auto is_optix = [](const std::string& name) { return name.starts_with("libnvoptix."); };
    const bool has_other_code = use->package != nullptr || d.files.has_gpu_code(*asker.object);
    if ((has_other_code && std::ranges::none_of(d.files.strings(*asker.object, "lib"), is_optix)) ||
        holds_curig(d.files, *asker.object))
      continue;
    std::set<int> versions;
    for (const std::string& text : d.files.strings(*asker.object, kPtxVersion)) {
      if (const auto version = version_in_ptx(text)) versions.insert(*version);
    }
    if (versions.empty() || (d.files.strings(*asker.object, "Generated by NVIDIA NVVM").empty()))
      continue;
    const auto gpu = d.driver.gpus.empty() ? std::nullopt : d.driver.gpus[0].capability;
    const auto process = std::ranges::find_if(
        d.processes, [&](const Process& one) { return one.loader.get() == use->loader; });
    auto finding = unfit_ptx(d, *process, d.short_name(asker), *versions.begin(), gpu);
    if (!finding) finding = without_ptx_compiler(d, *process, d.short_name(asker));
    if (finding) found.push_back(d.finding_for(use->package, std::move(*finding)));
  }
  return found;
}

Findings check_gpu_is_known(const Diagnosis& d) {
  for (const Gpu& gpu : d.driver.gpus) {
    if (gpu.capability || !d.cuda_major()) continue;
    return {
        {.code = Code::not_known,
         .message =
             strf("the architecture of {} is not known, so GPU code is not judged", gpu.name),
         .fix = {fix::Advice{"state it, as in `curig doctor --gpu sm_90`", "nothing, if it works"}},
         .severity = Severity::note,
         .about = {{Topic::Kind::machine}}}};
  }
  return {};
}

}  // namespace

Rules gpu_code_rules() {
  return {{check_gpu_code, Rule::Scope::any_part},
          {check_nvrtc_ptx},
          {check_ptx_text},
          {check_ptx_files},
          {check_gpu_is_known}};
}

}  // namespace curig
