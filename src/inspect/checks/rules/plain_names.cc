#include "inspect/checks/rules/plain_names.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

// The name does not say which cuDNN is meant, but a function that cuDNN 9 has dropped does.
std::optional<std::string> soname_for(const Diagnosis& d, const Process& process,
                                      const LibraryName& name, uint64_t major) {
  if (name.package != kCudnnPackage) return soname_in(name.stem, major);
  const bool is_for_8 = std::ranges::any_of(process.own_files(), [&](size_t index) {
    return d.files.has_string(*(*process.loader)[index].object, "cudnnSetRNNDescriptor_v6");
  });
  return strf("{}.so.{}", name.stem, is_for_8 ? 8 : 9);
}

// A file may open a library only by its plain name, as Paddle does. A runtime image has no such
// link.
Findings check_plain_names(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    const std::vector<size_t> own = process.own_files();
    for (const Use& use : process.uses) {
      const auto& name = use.library;
      if (!name || name->is_driver() || use.matters() || use.answer().object != nullptr ||
          cuda_name_of(use.asker()) || !std::ranges::binary_search(own, use.from))
        continue;
      const auto is_loaded = [&](const Loaded& one) {
        return one.is_good() && one.library && one.library->package == name->package;
      };
      if (std::ranges::any_of(process.loader->all(), is_loaded)) continue;
      auto finding = only_versioned(d, use);
      if (!finding) continue;
      finding->leaves_doubt = true;
      found.push_back(d.finding_for(use, std::move(*finding)));
    }
  }
  return found;
}

}  // namespace

std::optional<std::string> versioned_twin(const Diagnosis& d, const Use& use) {
  if (!use.name.ends_with(".so") || contains(use.name, "/")) return std::nullopt;
  Strings names;
  for (const Candidate& step : use.loader->search_path(use.from)) {
    for (const std::string& path : d.files.children(step.path, use.name + "."))
      names.emplace_back(base_name(path));
  }
  for (const auto& [name, path] : use.loader->interpreter().cache->entries()) {
    if (name.starts_with(use.name + ".")) names.emplace_back(name);
  }
  for (const std::string& name : names) {
    for (const Candidate& candidate : use.loader->candidates(name, use.from)) {
      if (is_shared_object_name(name) &&
          d.files.object(candidate.path).is_library_for(d.survey.machine))
        return d.survey.tidy(candidate.path);
    }
  }
  return std::nullopt;
}

std::optional<Finding> only_versioned(const Diagnosis& d, const Use& use) {
  const auto twin = versioned_twin(d, use);
  if (!twin) return std::nullopt;
  return Finding{
      .code = Code::unversioned_name_missing,
      .message = strf("{} does not resolve, although {} does", use.name, base_name(*twin)),
      .evidence = {d.asked(use), strf("there is {}", *twin),
                   "the name without a version is a link that only development packages have"},
      .fix = {fix::LinkPlainNames{{*twin}}},
      .cause = use.name};
}

// NVIDIA's wheels have no such names, so a fix that installs one must also make the link.
std::optional<Finding> lacking_by_plain_name(const Diagnosis& d, const Process& process,
                                             const Use& use) {
  const auto& name = use.library;
  if (!name || name->is_driver() || name->renamed || !name->suffix.empty() ||
      cuda_name_of(use.asker()) || use.package == nullptr ||
      std::ranges::any_of(d.copies(), [&](auto& copy) { return base_name(copy.path) == use.name; }))
    return std::nullopt;
  const uint64_t major = major_to_get(d, {{use.name}, process.cuda});
  const auto soname = soname_for(d, process, *name, major);
  const auto folder = record_of(name->package).folder_in_wheel(major);
  if (!soname || !folder) return std::nullopt;
  const auto copy = std::ranges::find_if(
      d.copies(), [&](const Copy& one) { return base_name(one.path) == *soname; });
  const bool has_copy = copy != d.copies().end();
  const std::string path =
      has_copy ? copy->path : strf("{}/{}/{}", use.package->site, *folder, *soname);
  Finding finding{
      .code = has_copy ? Code::unversioned_name_missing : Code::missing_library,
      .message = use.name + (has_copy ? " does not resolve" : " is not on this machine"),
      .evidence = {d.asked(use) + (has_copy ? "; there is only " + path : "")},
      .fix = {put_on_library_path({parent_of(path)}), fix::LinkPlainNames{{path}}},
      .cause = "plain names",
      .item = use.name,
      .plural = has_copy ? "{} do not resolve" : "{} are not on this machine"};
  if (!has_copy) finding.fix.insert(finding.fix.begin(), fix::GetLibraries{{*soname}, major});
  return finding;
}

Rules plain_name_rules() { return {{check_plain_names}}; }

}  // namespace curig
