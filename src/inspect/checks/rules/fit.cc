// Whether this driver and these GPUs can run the CUDA, and the releases of its libraries, that
// would be loaded.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

// With a stub or a stale copy in its place, nothing is known of the real driver.
Topics about_the_driver(const Diagnosis& d) {
  return d.assumptions.checks_installed_driver() ? Topics{{Topic::Kind::driver}} : Topics();
}

Finding old_driver(const Diagnosis& d, uint64_t major, const std::string& title) {
  const Driver& driver = d.driver;
  const auto floor = driver_floor(major);
  const std::string rest =
      strf("built for CUDA {}, which needs {}, and this one is {}", major,
           floor ? strf("driver {} or later", floor->str()) : "a newer driver",
           driver.version ? driver.version->str() : strf("for CUDA {}", driver.cuda.value().str()));
  Finding finding{.code = Code::driver_too_old,
                  .message = strf("{} is {}", title, rest),
                  .evidence = {"this is error 35, \"driver version is insufficient\""},
                  .fix = {fix::Advice{strf("upgrade the driver{}, or use a build for CUDA {}",
                                           floor ? strf(" to {} or later", floor->str()) : "",
                                           driver.cuda ? driver.cuda->part(0) : major - 1)}},
                  .about = about_the_driver(d),
                  .explains = {{Topic::Kind::driver_age}},
                  .cause = std::to_string(major),
                  .item = title,
                  .plural = "{} are " + rest};
  if (driver.cuda)
    finding.evidence.push_back(
        strf("this driver runs builds for CUDA {} and earlier", driver.cuda->part(0)));
  finding.evidence.emplace_back(
      "on a data-centre GPU, `curig add compat` and `curig run` can stand in for a newer driver");
  return finding;
}

// A major's floor is for all its minors, and 11.0 came with a driver below that.
bool has_its_own_driver(const Diagnosis& d, const Process& process) {
  return process.cuda == kOldestCuda && d.driver.cuda &&
         std::ranges::any_of(process.libraries_of(kRuntimePackage), [&](const Loaded* runtime) {
           return d.version_of(*runtime) && d.version_of(*runtime)->starts_with(*d.driver.cuda, 2);
         });
}

Findings check_majors_fit(const Diagnosis& d) {
  Findings found;
  // The majors of a lock may be for extras that exclude each other.
  const auto fits = [&](const Process& one) { return judge_fit({one.cuda}, d.driver).empty(); };
  const bool has_choice =
      d.subject.kind == Subject::Kind::lock && std::ranges::any_of(d.processes, fits);
  for (const Process& process : d.processes) {
    for (const Misfit& misfit : judge_fit({process.cuda}, d.driver)) {
      if (misfit.reason == Misfit::Reason::driver_too_old && has_its_own_driver(d, process))
        continue;
      Finding& finding =
          found.emplace_back(misfit_finding(d, misfit, process.cuda, process.package));
      if (has_choice) finding.severity = Severity::warning;
      finding.leaves_doubt = has_choice;
    }
    if (process.cuda <= kNewestKnownCuda || d.driver.probe.cuda || d.assumptions.no_driver)
      continue;
    found.push_back(d.finding_for(
        process.package,
        {.code = Code::not_known,
         .message = strf("which drivers and GPUs CUDA {} needs is not known", process.cuda),
         .evidence = {"it is newer than this curig"},
         .fix = {fix::Advice{"upgrade curig", "upgrade this program"}},
         .severity = Severity::note}));
  }
  return found;
}

// A package may accept any release of the bindings, and an installer then takes the newest major.
// Their runtime needs that major's driver, though their calls to the driver itself mostly work.
Findings check_bindings_fit(const Diagnosis& d) {
  const Distribution* bindings = d.installed(kBindingsWheel);
  if (bindings == nullptr || d.subject.kind != Subject::Kind::environment || !d.driver.cuda ||
      !d.driver.objection_to(bindings->version.part(0)))
    return {};
  const auto leads = [](auto* one) { return one->framework != nullptr && one->framework->leads; };
  const auto needs_them = [](const PythonPackage* one) {
    return one->framework == nullptr &&
           (one->declares(kBindingsWheel) || one->declares(kBindingsMetaWheel));
  };
  for (const PythonPackage* package : d.packages()) {
    if (package->framework != nullptr || std::ranges::none_of(package->closure(), needs_them))
      continue;
    Finding finding = old_driver(d, bindings->version.part(0), bindings->title());
    finding.evidence.insert(finding.evidence.begin(), strf("{} requires it", package->title()));
    finding.about.push_back({Topic::Kind::driver_age});
    const Distribution* meta = d.installed(kBindingsMetaWheel);
    finding.fix = {fix::InstallPackages{
        {strf("{}=={}.*", (meta != nullptr ? meta : bindings)->project, d.driver.cuda->part(0))}}};
    if (std::ranges::any_of(d.packages(), leads)) {
      finding.severity = Severity::warning;
      finding.explains.clear();
    }
    return {d.finding_for(package, std::move(finding))};
  }
  return {};
}

// Before CUDA 11, each minor needed a driver of its own time.
Findings check_old_minors(const Diagnosis& d) {
  for (const Use* use : d.driver.cuda ? d.uses() : std::vector<const Use*>()) {
    const auto& name = use->library;
    const auto release =
        name && name->package == kRuntimePackage ? Version::parse(name->suffix) : std::nullopt;
    if (!release || !use->matters() || release->part(0) >= kOldestCuda ||
        *release <= *d.driver.cuda || release->starts_with(*d.driver.cuda, 2))
      continue;
    Topics about = about_the_driver(d);
    about.push_back({Topic::Kind::driver_age});
    return {d.finding_for(
        use->package,
        {.code = Code::driver_too_old,
         .message = strf("{} is built for CUDA {}, and this driver runs {} and earlier",
                         d.title_of(use->package), release->str(), d.driver.cuda->str()),
         .evidence = {strf("it loads {}", use->name),
                      "this is error 35, \"driver version is insufficient\""},
         .fix = {fix::Advice{
             strf("upgrade the driver, or use a build for CUDA {}", d.driver.cuda->str())}},
         .about = about,
         .explains = {{Topic::Kind::driver_age}}})};
  }
  return {};
}

// A driver that has answered has the GPUs that it names.
Findings check_driver_knows_gpus(const Diagnosis& d) {
  Findings found;
  if (!d.driver.version || d.driver.probe.works()) return found;
  for (const Gpu& gpu : d.driver.gpus) {
    const auto misfit =
        gpu.capability ? judge_driver(*d.driver.version, *gpu.capability) : std::nullopt;
    if (!misfit) continue;
    found.push_back({.code = misfit->code,
                     .message = misfit->text,
                     .fix = {fix::Advice{misfit->advice}},
                     .severity = d.severity_for_one_gpu(),
                     .about = about_the_driver(d),
                     .cause = "gpu"});
    found.back().about.push_back({Topic::Kind::driver_age});
    if (misfit->code == Code::gpu_arch_unsupported)
      found.back().about.push_back({Topic::Kind::gpu_code, std::to_string(*gpu.capability)});
  }
  return found;
}

const Loaded* with_version(const Diagnosis& d, const Process& process, std::string_view family) {
  for (const Loaded* loaded : process.libraries_of(family)) {
    if (d.version_of(*loaded)) return loaded;
  }
  return nullptr;
}

// Another copy on this machine, against which nothing is known.
std::optional<std::string> sound_copy(const Diagnosis& d, const Loaded& loaded) {
  const CudaMajor cuda = d.survey.identify(loaded.found.path).cuda;
  for (const Copy& copy : d.copies()) {
    if (base_name(copy.path) != loaded.object->elf.soname ||
        !d.files.object(copy.path).is_library_for(d.survey.machine) ||
        &d.files.object(copy.path) == loaded.object)
      continue;
    const Identity& its = d.survey.identify(copy.path);
    if (its.version && (!its.cuda.conflicts_with(cuda)) &&
        judge_fit({its.cuda, copy.name.package, its.version}, d.driver).empty())
      return copy.path;
  }
  return std::nullopt;
}

Finding older_than_the_gpu(const Diagnosis& d, const Loaded& loaded, std::string_view title,
                           int gpu) {
  const std::string first = first_cuda_for_gpu(gpu).value().str();
  return {.code = Code::gpu_arch_unsupported,
          .message = strf("{} {} is older than this GPU (sm_{}), which came with CUDA {}", title,
                          d.version_of(loaded)->str(), gpu, first),
          .evidence = {d.describe(loaded), "it may compile for an older GPU, or refuse this one"},
          .fix = {fix::Advice{strf("use a build for CUDA {} or later", first)}},
          .severity = Severity::warning,
          .about = {{Topic::Kind::failure}},
          .cause = "older than the GPU"};
}

// The loaded copy's folder stays on the path, for the other libraries in it.
fix::Step put_before(const Loaded& loaded, const std::string& better) {
  return loaded.found.rule == SearchStep::library_path ? put_on_library_path({parent_of(better)})
                                                       : displace(loaded.found, better);
}

Finding caveat_of_copy(const Diagnosis& d, const Loaded& loaded, const Misfit& misfit) {
  const Caveat& caveat = *misfit.caveat;
  const std::string_view title = family_of_package(caveat.package)->title;
  const Distribution* wheel = d.survey.identify(loaded.found.path).wheel;
  Finding finding = caveat_finding(d, misfit, strf("{} {}", title, d.version_of(loaded)->str()));
  finding.evidence = {d.describe(loaded)};
  finding.fix = {fix::Advice{
      caveat.good.empty() ? strf("use a build for a later CUDA major, with the newest {}", title)
                          : strf("use {} {}", title, caveat.good)}};
  if (wheel != nullptr && !caveat.good.empty())
    finding.fix = {fix::InstallPackages{{wheel->project + std::string(caveat.good)}}};
  if (const auto better = sound_copy(d, loaded)) {
    finding.fix = {put_before(loaded, *better)};
  } else if (caveat.cannot_run && wheel == nullptr && !d.subject.sites.empty() &&
             !is_under(d.path_of(loaded), d.subject.environment)) {
    // The machine's own copy would still win over the wheel's.
    const std::string& name = loaded.object->elf.soname;
    finding.fix = {
        fix::GetLibraries{{name}, d.cuda_major()},
        put_before(loaded, strf("{}/nvidia/{}/lib/{}", d.subject.sites[0], caveat.package, name))};
  }
  if (caveat.below_driver != 0) {
    finding.about.push_back({Topic::Kind::driver_age});
    finding.fix = {fix::Advice{
        strf("nothing, if it works; else upgrade the driver, or use {} {}", title, caveat.good)}};
  }
  return finding;
}

Findings check_caveats(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    const Loaded* cublas = with_version(d, process, kCublasPackage);
    for (const LibraryFamily& family : facts::families) {
      const auto has_row = [&](const Caveat& row) { return row.package == family.package; };
      if (!family.follows_gpus && std::ranges::none_of(facts::caveats, has_row)) continue;
      const Loaded* loaded = with_version(d, process, family.package);
      if (loaded == nullptr) continue;
      const Software software{d.survey.identify(loaded->found.path).cuda, family.package,
                              d.version_of(*loaded),
                              cublas != nullptr ? d.version_of(*cublas) : std::nullopt};
      for (const Misfit& misfit : judge_fit(software, d.driver)) {
        if (misfit.caveat == nullptr) {
          // Machine code runs on the later GPUs of its family. Only NVRTC must know this very one.
          if (family.package != kNvrtcPackage &&
              software.version >= first_cuda_for_gpu(misfit.gpu / 10 * 10))
            continue;
          found.push_back(d.finding_for(process.package,
                                        older_than_the_gpu(d, *loaded, family.title, misfit.gpu)));
          continue;
        }
        Finding finding = caveat_of_copy(d, *loaded, misfit);
        if (misfit.caveat->cannot_run)
          finding.about.push_back(gpu_code_topic(process.package, misfit.gpu));
        found.push_back(d.finding_for(process.package, std::move(finding)));
      }
    }
  }
  return found;
}

Findings check_jetson(const Diagnosis& d) {
  constexpr uint64_t kFirstWithServerBuilds = 38;
  const auto& release = d.machine.jetson_release;
  Findings found;
  if (!release || *release >= kFirstWithServerBuilds || d.assumptions.no_driver) return found;
  for (const Use* use : d.uses()) {
    if (!use->library || use->library->is_driver()) continue;
    for (const Loaded* loaded : {&use->answer(), &use->asker()}) {
      if (!loaded->is_good()) continue;
      const Distribution* wheel = d.wheel_of(loaded->found.path);
      const Strings tags =
          wheel != nullptr ? metadata_values(wheel->read("WHEEL"), "Tag") : Strings();
      const auto is_for_servers = [](auto& tag) {
        return contains(tag, "manylinux") && contains(tag, "aarch64");
      };
      if (std::none_of(tags.begin(), tags.end(), is_for_servers) &&
          !contains(d.survey.root().real(loaded->found.path).value_or(""), "/sbsa-linux/"))
        continue;
      found.push_back(d.finding_for(
          use->package, {Code::jetson_sbsa_build,
                         strf("{} looks built for Arm servers, and this is a Jetson (R{})",
                              wheel != nullptr ? wheel->title() : d.path_of(*loaded), *release),
                         {d.describe(*loaded), "such builds lack code for a Jetson's GPU"},
                         {fix::Advice{"use JetPack's builds; in curig.toml, the platform "
                                      "linux-aarch64 with source = \"redist\"",
                                      "use JetPack's builds"}},
                         Severity::warning}));
    }
  }
  return found;
}

}  // namespace

Topic gpu_code_topic(const PythonPackage* package, int gpu) {
  return {Topic::Kind::gpu_code, strf("{} {}", package != nullptr ? package->name : "", gpu)};
}

Finding caveat_finding(const Diagnosis& d, const Misfit& misfit, const std::string& release) {
  const Caveat& caveat = *misfit.caveat;
  Finding finding{.code = Code::known_bad_version,
                  .message = strf("{} {}", release, caveat.trouble),
                  .severity = Severity::warning,
                  .about = {{Topic::Kind::family, std::string(caveat.package)}},
                  .cause = std::string(caveat.package)};
  if (caveat.cannot_run) {
    finding.code = Code::gpu_arch_unsupported;
    finding.message += strf(", and this one is sm_{}", misfit.gpu);
    finding.severity = misfit.stops_every_gpu ? Severity::error : d.severity_for_one_gpu();
  }
  return finding;
}

Finding misfit_finding(const Diagnosis& d, const Misfit& misfit, CudaMajor cuda_major,
                       const PythonPackage* package) {
  const std::string title = d.title_of(package);
  if (misfit.reason == Misfit::Reason::driver_too_old)
    return d.finding_for(package, old_driver(d, *cuda_major, title));
  const uint64_t last = last_cuda_for_gpu(misfit.gpu).value_or(*cuda_major);
  const std::string start =
      strf("this GPU (sm_{}) is too old for CUDA {}, which", misfit.gpu, cuda_major);
  Finding finding{.code = Code::gpu_arch_unsupported,
                  .message = strf("{} {} is built for", start, title),
                  .evidence = {strf("CUDA {} is the last that supports it", last),
                               "a newer driver does not help"},
                  .fix = {fix::Advice{
                      strf("use a build for CUDA {}", last == 12 ? "12.6" : std::to_string(last))}},
                  .severity = misfit.stops_every_gpu ? Severity::error : d.severity_for_one_gpu(),
                  .cause = std::to_string(*cuda_major),
                  .item = title,
                  .plural = start + " {} are built for"};
  for (const Gpu& gpu : d.driver.gpus) {
    if (gpu.capability && *gpu.capability <= misfit.gpu)
      finding.explains.insert(finding.explains.end(),
                              {gpu_code_topic(package, *gpu.capability),
                               {Topic::Kind::gpu_code, std::to_string(*gpu.capability)}});
  }
  return d.finding_for(package, std::move(finding));
}

Rules fit_rules() {
  return {{check_majors_fit},
          {check_bindings_fit},
          {check_old_minors},
          {check_driver_knows_gpus},
          {check_jetson}};
}

Rules caveat_rules() { return {{check_caveats}}; }

}  // namespace curig
