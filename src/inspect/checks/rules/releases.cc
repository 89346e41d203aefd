// Libraries that load, and do not belong together.
#include <algorithm>

#include "base/rel_path.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

// One file's DT_NEEDED of one of NVIDIA's libraries.
struct Link {
  const Loaded* asker;
  std::string name;
  Majors majors;
  bool resolves;
};

// Those of its leaders' files count too, where it links those.
std::vector<Link> cuda_links_of(const Process& process) {
  const Loader& loader = *process.loader;
  std::set<size_t> files;
  for (const size_t own : process.own_files()) {
    if (files.contains(own)) continue;
    for (const size_t index : loader.closure_of(own)) files.insert(index);
  }
  std::vector<Link> links;
  for (const size_t index : files) {
    const Loaded& asker = loader[index];
    for (size_t i = 0; i < asker.needs.size(); ++i) {
      const std::string& needed = asker.object->elf.needed[i];
      if (const auto name = LibraryName::parse(needed); name && !name->renamed)
        links.push_back({&asker, needed, name->majors(), loader[asker.needs[i]].object != nullptr});
    }
  }
  return links;
}

std::string with_wheel(const Diagnosis& d, const Loaded& file) {
  const Distribution* wheel = d.wheel_of(file.found.path);
  return d.short_name(file) + (wheel != nullptr ? strf(" (of {})", wheel->title()) : "");
}

std::optional<Finding> two_majors(const Diagnosis& d, const Process& process) {
  const std::vector<Link> links = cuda_links_of(process);
  const auto newer = std::max_element(
      links.begin(), links.end(), [](auto& a, auto& b) { return a.majors.first < b.majors.first; });
  const auto older = std::min_element(
      links.begin(), links.end(), [](auto& a, auto& b) { return a.majors.last < b.majors.last; });
  if (links.empty() || older->majors.last >= newer->majors.first) return std::nullopt;
  Finding finding{
      .code = Code::mixed_cuda_majors,
      .message = strf("{} is built for CUDA {}, and {} for CUDA {}", with_wheel(d, *newer->asker),
                      newer->majors.first, with_wheel(d, *older->asker), older->majors.last),
      .evidence = {strf("{} needs {}", d.path_of(*newer->asker), newer->name),
                   strf("{} needs {}", d.path_of(*older->asker), older->name)},
      .fix = {fix::Advice{"install builds of both for one CUDA major; fetching the other's "
                          "libraries only hides this"}},
      .severity = Severity::warning,
      .about = {{Topic::Kind::name, newer->name},
                {Topic::Kind::name, older->name},
                {Topic::Kind::file, d.path_of(*newer->asker)},
                {Topic::Kind::file, d.path_of(*older->asker)}},
      .cause = d.title_of(process.package)};
  for (const Link& link : links) {
    const bool is_contested =
        link.majors.last < newer->majors.first || link.majors.first > older->majors.last;
    if (!is_contested || link.resolves) continue;
    finding.severity = Severity::error;
    finding.explains.push_back({Topic::Kind::file, d.path_of(*link.asker)});
  }
  return finding;
}

// A wheel may carry cuDNN's front library alone, renamed. That only passes calls on, so it works
// with the parts of a newer release, unless another package may have loaded other parts first.
bool takes_any_parts(const Diagnosis& d, const Loaded& front, const Loaded& part) {
  const LibraryName name = cuda_name_of(front).value();
  if (!name.renamed || !name.family().has_parts || name.is_part() || !d.version_of(part) ||
      d.version_of(part) < d.version_of(front))
    return false;
  return std::ranges::none_of(d.wheels(), [&](const Distribution* wheel) {
    return wheel->nvidia_package() == name.package && wheel->version.part(0) == name.generation() &&
           !may_be_same_release(wheel->version, *d.version_of(part));
  });
}

bool is_mixed(const Diagnosis& d, std::vector<const Loaded*> family) {
  const auto is_part = [](const Loaded* one) { return cuda_name_of(*one)->is_part(); };
  if (const auto found = std::ranges::find_if(family, is_part); found != family.end()) {
    const Loaded& part = **found;
    std::erase_if(family, [&](const Loaded* one) { return takes_any_parts(d, *one, part); });
  }
  for (const Loaded* one : family) {
    for (const Loaded* other : family) {
      const auto& version = d.version_of(*one);
      const LibraryName name = cuda_name_of(*other).value();
      const bool is_stray =
          version && name.is_part() && !d.version_of(*other) &&
          version->part(0) == name.generation() &&
          !holds(core_stems(name.package, name.generation(), version), name.stem) &&
          parent_of(d.path_of(*one)) != parent_of(d.path_of(*other));
      if (is_stray) return true;
      if (version && d.version_of(*other) &&
          !may_be_same_release(*version, *d.version_of(*other)) &&
          cuda_name_of(*one)->generation() == cuda_name_of(*other)->generation()) {
        return true;
      }
    }
  }
  return false;
}

Findings check_two_majors(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    if (auto finding = two_majors(d, process))
      found.push_back(d.finding_for(process.package, std::move(*finding)));
  }
  return found;
}

// cuDNN has one SONAME for all majors, and opens the cuBLAS of its own.
Findings check_major_of_parts(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    for (const LibraryFamily& family : facts::families) {
      const auto files =
          family.has_parts ? process.libraries_of(family.package) : std::vector<const Loaded*>();
      const CudaMajor its = files.empty() ? 0 : d.survey.identify(files[0]->found.path).cuda;
      if (!its.conflicts_with(process.cuda) || is_mixed(d, files)) continue;
      found.push_back(d.finding_for(
          process.package,
          {.code = Code::mixed_cuda_majors,
           .message = strf("{} is built for CUDA {}, and the {} that it gets for CUDA {}",
                           d.title_of(process.package), process.cuda, family.title, its),
           .evidence = {d.describe(*files[0])},
           .fix = {fix::RunWithCurig{}},
           .severity = Severity::warning,
           .about = {{Topic::Kind::family, std::string(family.package)}},
           .cause = d.title_of(process.package)}));
    }
  }
  return found;
}

Findings check_one_release(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    for (const LibraryFamily& family : facts::families) {
      if (family.is_one_release && is_mixed(d, process.libraries_of(family.package)))
        found.push_back(mixed_release_finding(d, process, family.package, ""));
    }
  }
  return found;
}

bool is_forced(const Loaded& loaded) {
  return loaded.found.rule == SearchStep::library_path || loaded.found.rule == SearchStep::preload;
}

// A copy of `intruder` that belongs with `front`.
std::string copy_beside(const Diagnosis& d, const Loaded& front, const Loaded& intruder) {
  const auto& version = d.version_of(front);
  std::string better;
  for (const Copy& copy : d.copies()) {
    if (base_name(copy.path) != intruder.object->elf.soname ||
        &d.files.object(copy.path) == intruder.object)
      continue;
    const auto& its = d.survey.identify(copy.path).version;
    const bool is_beside = parent_of(copy.path) == parent_of(d.path_of(front));
    if (is_beside || (better.empty() && its && version && may_be_same_release(*its, *version)))
      better = copy.path;
  }
  return better;
}

}  // namespace

Finding mixed_release_finding(const Diagnosis& d, const Process& process, std::string_view package,
                              const std::string& sign) {
  const auto family = process.libraries_of(package);
  const Loaded* front = family.at(0);
  for (const Loaded* loaded : family) {
    if (cuda_name_of(*loaded)->stem == core_stems(package, 0).back()) front = loaded;
  }
  const auto& version = d.version_of(*front);
  const LibraryFamily& traits = *family_of_package(package);
  Finding finding{
      .code = code_for_mixed(package),
      .message = traits.has_parts
                     ? strf("the files of {} come from different releases", traits.title)
                     : strf("{0} and {0}Lt come from different releases", traits.title),
      .about = {{Topic::Kind::family, std::string(package)}},
      .explains = {{Topic::Kind::family, std::string(package)}}};
  const Loaded* intruder = nullptr;
  for (const Loaded* loaded : family) {
    finding.evidence.push_back(d.describe(*loaded));
    finding.about.push_back({Topic::Kind::file, d.path_of(*loaded)});
    const bool is_apart = parent_of(d.path_of(*loaded)) != parent_of(d.path_of(*front));
    const auto& its = d.version_of(*loaded);
    if (intruder == nullptr && is_apart && !(its && version && may_be_same_release(*its, *version)))
      intruder = loaded;
  }
  if (!sign.empty()) finding.evidence.push_back(sign);
  if (intruder != nullptr && !is_forced(*intruder) && is_forced(*front)) std::swap(intruder, front);

  const std::string better = intruder != nullptr ? copy_beside(d, *front, *intruder) : "";
  const std::string& soname = front->object->elf.soname;
  fix::Step step =
      fix::GetLibraries{{soname.empty() ? front->name : soname}, process.cuda, version};
  if (const Distribution* wheel = d.survey.identify(front->found.path).wheel)
    step = fix::Reinstall{wheel};
  if (intruder != nullptr && (!better.empty() || is_forced(*intruder)))
    step = displace(intruder->found, better);
  finding.fix = {step};
  return d.finding_for(process.package, std::move(finding));
}

Rules major_rules() { return {{check_two_majors, Rule::Scope::any_part}, {check_major_of_parts}}; }

Rules release_rules() { return {{check_one_release}}; }

}  // namespace curig
