// Whether this driver and these GPUs can run what would be loaded.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/drivers.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"

namespace curig {
namespace {

using Codes = std::set<GpuCode>;

std::set<int> capabilities(const Exam& exam) {
  std::set<int> all;
  for (const Gpu& gpu : exam.driver.gpus) {
    if (gpu.capability) all.insert(*gpu.capability);
  }
  return all;
}

// A package may keep code for different GPUs in different files, so they are judged together.
// NVIDIA's own libraries keep much of theirs outside .nv_fatbin, and only their major is judged.
std::map<std::string, std::set<const ElfFile*>> owners_of_code(Exam& exam) {
  std::map<std::string, std::set<const ElfFile*>> owners;
  for (const Process& process : exam.processes) {
    for (const Loaded& loaded : process.loader->all()) {
      const bool is_target =
          &loaded == &process.top() && exam.subject.kind == Subject::Kind::library;
      if (!loaded.is_good() || (cuda_name_of(loaded) && !is_target)) continue;
      const Distribution* wheel =
          exam.subject.sites.empty() ? nullptr : exam.owner_of(loaded.found.path);
      owners[wheel != nullptr && !is_target ? wheel->title() : exam.short_name(loaded)].insert(
          loaded.object);
    }
  }
  return owners;
}

// Absent as soon as there is machine code for the GPU; for any, if it is not known.
std::optional<Codes> code_without_a_fit(Exam& exam, const std::set<const ElfFile*>& objects,
                                        std::optional<int> gpu) {
  Codes codes;
  bool fits = false;
  for (const ElfFile* object : objects) {
    each_gpu_code(exam.files.reader(*object), [&](const GpuCode& code) {
      codes.insert(code);
      fits = !code.is_ptx && (!gpu || code.runs_on(*gpu));
      return !fits;
    });
    if (fits) return std::nullopt;
  }
  return codes.empty() ? std::nullopt : std::optional(codes);
}

std::string build_for(std::optional<int> gpu) {
  return gpu ? strf("nvcc -gencode arch=compute_{0},code=sm_{0}", *gpu) : "nvcc -arch=native";
}

void check_ptx(Exam& exam, const std::string& owner, int ptx_version, std::optional<int> gpu) {
  const auto& known = exam.driver.cuda;
  auto needed = cuda_of_ptx(ptx_version);
  for (const Process& process : exam.processes) {
    for (const Loaded* runtime : process.libraries_of("cudart")) {
      if (ptx_version == 0 && !needed) needed = exam.version_of(*runtime);
    }
  }
  if (!known || !needed || exam.has(Code::driver_too_old) ||
      std::pair(needed->part(0), needed->part(1)) <= std::pair(known->part(0), known->part(1))) {
    return;
  }
  const std::string ptx =
      ptx_version == 0 ? "PTX" : strf("PTX {}.{}", ptx_version / 10, ptx_version % 10);
  exam.add(
      owner,
      {Code::ptx_newer_than_driver,
       strf("for this GPU {} has only {}, from CUDA {}.{}, and the driver compiles up to CUDA {}",
            owner, ptx, needed->part(0), needed->part(1), known->str()),
       {strf("the driver is {}; this is error 222",
             exam.driver.version ? exam.driver.version->str() : "of an unknown version")},
       advice(strf("upgrade the driver, or build machine code for this GPU: {}", build_for(gpu))),
       ptx_version == 0 ? Severity::warning : Severity::error});
}

void check_code(Exam& exam, const std::string& owner, const Codes& codes, std::optional<int> gpu) {
  std::optional<int> oldest_ptx;
  std::set<std::pair<int, std::string>> sorted;
  for (const GpuCode& code : codes) {
    sorted.emplace(code.arch, code.name());
    if (code.is_ptx && (!gpu || code.runs_on(*gpu)))
      oldest_ptx = std::min(oldest_ptx.value_or(code.ptx_version), code.ptx_version);
  }
  if (oldest_ptx) return check_ptx(exam, owner, *oldest_ptx, gpu);
  if (!gpu) return;
  Strings names;
  for (const auto& [arch, name] : sorted) names.push_back(name);
  const bool is_too_old = *gpu < sorted.begin()->first;
  const std::string_view release = *gpu == 110                  ? "13.0"
                                   : *gpu == 103 || *gpu == 121 ? "12.9"
                                                                : "12.8";
  exam.add(owner,
           {Code::gpu_arch_unsupported,
            strf("{} has no code for this GPU (sm_{}), which is {} for it", owner, *gpu,
                 is_too_old                      ? "too old"
                 : *gpu > sorted.rbegin()->first ? "too new"
                                                 : "left out"),
            {strf("it has {}", join(names, " ")),
             "a newer driver does not help; this is error 209, \"no kernel image is available\""},
            advice(*gpu >= 100 && *gpu <= 121
                       ? strf("get a build for CUDA {} or later, or build it with {}", release,
                              build_for(gpu))
                   : *gpu < 75
                       ? strf("get a build for CUDA 12.6 or earlier, or build it with {}",
                              build_for(gpu))
                       : strf("get a build for sm_{}, or build it with {}", *gpu, build_for(gpu))),
            capabilities(exam).size() > 1 ? Severity::warning : Severity::error});
}

void check_jetson(Exam& exam) {
  constexpr uint64_t kFirstWithServerBuilds = 38;
  const auto& release = exam.machine.jetson_release;
  if (!release || *release >= kFirstWithServerBuilds) return;
  for (const Use& use : exam.uses) {
    if (!LibraryName::parse(use.name) || LibraryName::parse(use.name)->is_driver()) continue;
    for (const Loaded* loaded : {&use.answer(), &use.asker()}) {
      if (!loaded->is_good()) continue;
      const Distribution* wheel = exam.owner_of(loaded->found.path);
      const Strings tags =
          wheel != nullptr ? metadata_values(wheel->read("WHEEL"), "Tag") : Strings();
      const auto is_for_servers = [](auto& tag) {
        return contains(tag, "manylinux") && contains(tag, "aarch64");
      };
      if (std::none_of(tags.begin(), tags.end(), is_for_servers) &&
          !contains(exam.survey.root().real(loaded->found.path).value_or(""), "/sbsa-linux/")) {
        continue;
      }
      exam.add("", {Code::jetson_sbsa_build,
                    strf("{} looks built for Arm servers, and this is a Jetson (R{})",
                         wheel != nullptr ? wheel->title() : exam.path_of(*loaded), *release),
                    {exam.describe(*loaded), "such builds lack code for a Jetson's GPU"},
                    advice("use JetPack's builds; in curig.toml, the platform linux-aarch64 with "
                           "source = \"redist\""),
                    Severity::warning});
    }
  }
}

}  // namespace

void report_old_driver(Exam& exam, uint64_t cuda_major) {
  const Driver& driver = exam.driver;
  const auto floor = driver_floor(cuda_major);
  const std::string has =
      driver.version ? driver.version->str() : strf("for CUDA {}", driver.cuda.value().str());
  Strings evidence{"this is error 35, \"driver version is insufficient\""};
  if (driver.cuda)
    evidence.push_back(
        strf("this driver runs builds for CUDA {} and earlier", driver.cuda->part(0)));
  evidence.emplace_back(
      "on a data-centre GPU, `curig add compat` and `curig run` can stand in for a newer driver");
  exam.add("", {Code::driver_too_old,
                strf("CUDA {} needs {}, and this one is {}", cuda_major,
                     floor ? strf("driver {} or later", floor->str()) : "a newer driver", has),
                evidence,
                advice(strf("upgrade the driver{}, or use a build for CUDA {}",
                            floor ? strf(" to {} or later", floor->str()) : "",
                            driver.cuda ? driver.cuda->part(0) : cuda_major - 1))});
}

void report_dropped_gpu(Exam& exam, uint64_t cuda_major, int capability) {
  const uint64_t last = last_cuda_for_gpu(capability).value_or(cuda_major);
  exam.add("",
           {Code::gpu_arch_unsupported,
            strf("this GPU (sm_{}) is too old for CUDA {}", capability, cuda_major),
            {strf("CUDA {} is the last that supports it", last), "a newer driver does not help"},
            advice(strf("use a build for CUDA {}", last == 12 ? "12.6" : std::to_string(last)))});
}

void check_fit(Exam& exam) {
  if (exam.assumptions.no_driver) return;
  const uint64_t major = exam.cuda_major();
  Driver driver = exam.driver;
  // A stub or a stale compat copy has had its finding, and says nothing of the real driver.
  if (exam.assumptions.checks_installed_driver() && exam.is_explained("driver")) {
    exam.driver.cuda = driver.cuda = driver.version = std::nullopt;
  }
  const auto floor = driver_floor(major);
  const bool is_below = floor && driver.version && *driver.version < *floor &&
                        !may_be_same_release(*driver.version, *floor);
  if (is_below || (driver.cuda && driver.cuda->part(0) < major && (floor || driver.probe.cuda)))
    report_old_driver(exam, major);

  const std::set<int> gpus = capabilities(exam);
  if (!gpus.empty() && last_cuda_for_gpu(*gpus.rbegin()).value_or(major) < major) {
    report_dropped_gpu(exam, major, *gpus.rbegin());
  } else {
    std::vector<std::optional<int>> each(gpus.begin(), gpus.end());
    if (each.empty()) each.emplace_back();
    for (const auto& [owner, objects] : owners_of_code(exam)) {
      for (const auto& gpu : each) {
        if (const auto codes = code_without_a_fit(exam, objects, gpu))
          check_code(exam, owner, *codes, gpu);
      }
    }
  }
  if (major > kNewestKnownCuda && !driver.probe.cuda) {
    exam.add("", {Code::not_known,
                  strf("which drivers and GPUs CUDA {} needs is not known", major),
                  {"it is newer than this curig"},
                  advice("upgrade curig"),
                  Severity::note});
  }
  check_jetson(exam);
}

}  // namespace curig
