// Files that the loader opens and cannot use.
#include "base/rel_path.h"
#include "inspect/checks/rules.h"
#include "inspect/machine/mounts.h"
#include "inspect/select/links.h"

namespace curig {
namespace {

Finding broken_file(const Diagnosis& d, const Use& use) {
  const Loaded& loaded = use.answer();
  const std::string path = d.path_of(loaded);
  Finding finding{.code = code_for_defect(*loaded.object),
                  .message = strf("{} {}", path, loaded.object->defect()),
                  .fix = {fix::Restore{path}},
                  .explains = {{Topic::Kind::name, use.name}, {Topic::Kind::file, path}},
                  // One full disk or one cut download leaves several such files.
                  .cause = parent_of(path)};
  if (loaded.found.rule != SearchStep::path) {
    finding.evidence = {strf("{} asks for it and gets {}", d.asker_name(use), d.describe(loaded)),
                        "the loader stops at this file, so a good copy elsewhere does not help"};
  }
  const Strings others = d.losing_copies(use);
  const bool has_owner = d.wheel_of(path) != nullptr ||
                         d.survey.root().exists(parent_of(dir_name(path)) + "/curig.manifest");
  if (finding.code == Code::empty_library && d.machine.jetson_release) {
    finding.evidence.emplace_back(
        "in a Jetson's container it is a place for JetPack's library to be mounted: do not delete "
        "it");
    finding.fix = {
        fix::Advice{"install it on the device (sudo apt install nvidia-jetpack), and start the "
                    "container with --runtime nvidia"}};
  } else if (!has_owner && !others.empty()) {
    finding.fix = {displace(loaded.found, others[0])};
  }
  if (const auto& name = use.library; name && !name->is_driver() && !name->renamed && !has_owner)
    finding.alternatives = {{fix::GetLibraries{{use.name}, name->majors().only()}}};
  // Whether such a file is opened at all, only the order of imports decides.
  if (d.subject.kind == Subject::Kind::environment && !d.subject.is_frozen && d.python &&
      d.python->has_twin(path)) {
    finding.severity = Severity::warning;
    finding.leaves_doubt = d.python->twin_of(path) == PythonEnv::Twin::may_serve;
  }
  return d.finding_for(use, std::move(finding));
}

Findings check_broken_files(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    const ElfFile* object = use->answer().object;
    // The driver's own rules say more of it.
    if (object == nullptr || !use->matters() || use->name == kDriverLibrary) continue;
    if (!object->elf.is_good() || object->elf.is_program) found.push_back(broken_file(d, *use));
  }
  return found;
}

Findings check_sonames(const Diagnosis& d) {
  Findings found;
  for (const Use* use : d.uses()) {
    const Loaded& loaded = use->answer();
    if (!loaded.is_good() || !use->matters() || contains(use->name, "/")) continue;
    const auto& asked = use->library;
    const auto has = LibraryName::parse(loaded.object->elf.soname);
    if (!asked || !has || asked->suffix.empty() || has->suffix.empty() ||
        asked->generation() == has->generation())
      continue;
    const std::string path = d.path_of(loaded);
    std::string fake = path;
    for (const Candidate& candidate : use->candidates()) {
      if (&d.files.object(candidate.path) == loaded.object) fake = d.survey.tidy(candidate.path);
    }
    found.push_back(d.finding_for(
        *use,
        {.code = Code::soname_mismatch,
         .message = strf("{} is really {}: a copy or link under another major's name", use->name,
                         loaded.object->elf.soname),
         .evidence =
             {strf("{} asks for it and gets {}", d.asker_name(*use), d.describe(loaded)),
              "majors are not compatible, so remove that copy or link, and get the real library"},
         .fix = asked->is_driver() ? Fix{fix::Restore{path}}
                                   : Fix{fix::RemoveFile{fake},
                                         fix::GetLibraries{{use->name}, asked->majors().only()}},
         .explains = {{Topic::Kind::name, use->name}, {Topic::Kind::file, path}},
         .cause = parent_of(fake),
         .item = use->name,
         .plural = "{} are copies or links of another major's libraries"}));
  }
  return found;
}

// The first file that needs one of these names.
std::optional<std::pair<const PythonPackage*, std::string>> user_of(const Diagnosis& d,
                                                                    const Strings& names) {
  for (const Use* use : d.uses()) {
    if (use->necessity == Necessity::required && holds(names, use->name))
      return std::pair(use->package, strf("{} needs {}", d.asker_name(*use), use->name));
  }
  for (const PythonPackage* package : d.packages(PythonPackage::Use::optional)) {
    for (const std::string& path : package->files) {
      for (const std::string& name : d.files.object(path).elf.needed) {
        if (holds(names, name) && !on_own_run_path(d.survey, path, name))
          return std::pair(package, strf("{} needs {}", path, name));
      }
    }
  }
  return std::nullopt;
}

// `apptainer --nv` and GKE put a folder of the host's libraries on the path. Beside NVIDIA's own it
// has some, such as libGLdispatch, that the host's distribution built for the host's glibc. A
// Jetson's runtime passes in the folder of its driver.
Findings check_host_libraries(const Diagnosis& d) {
  Findings found;
  const auto libcs = d.processes[0].loader->candidates("libc.so.6", Loader::kProgram);
  Strings folders = d.survey.folders_in("LD_LIBRARY_PATH");
  std::erase_if(folders, [](const std::string& folder) {
    return folder != "/.singularity.d/libs" && !is_under(folder, "/usr/local/nvidia");
  });
  if (d.machine.jetson_release && d.machine.is_container && !d.driver.path.empty())
    folders.push_back(parent_of(d.driver.path));
  for (const std::string& folder : libcs.empty() ? Strings() : folders) {
    Finding finding{.code = Code::host_library_unusable, .cause = folder};
    Strings names;
    const auto add = [&](const std::string& path) {
      names.emplace_back(base_name(path));
      finding.explains.push_back({Topic::Kind::file, path});
    };
    const Strings paths = d.files.children(folder, "lib");
    for (const std::string& path : paths) {
      const ElfFile& object = d.files.object(path);
      if (!object.is_library_for(d.survey.machine)) continue;
      const ElfFile& libc = d.files.object(libcs[0].path);
      const auto version = lacking_version(d.files, object, "libc.so.6", libc);
      if (!version) continue;
      finding.evidence.push_back(
          strf("{} needs {}, and the image's glibc stops at {}", path, *version,
               newest_version_like(d.files, libc, "GLIBC_2").value_or("less")));
      add(path);
    }
    if (names.empty()) continue;
    for (size_t at = 0; at < names.size(); ++at) {
      for (const std::string& path : paths) {
        if (holds(d.files.object(path).elf.needed, names[at]) && !holds(names, base_name(path)))
          add(path);
      }
    }
    finding.message =
        strf("{} came into this container from the host, and cannot load in its image", names[0]);
    finding.fix = {fix::Advice{
        "use an image that is as new as the host, or pass in only NVIDIA's own libraries (for "
        "Apptainer, --nvccli, or take the others out of nvliblist.conf)"}};
    const auto user = user_of(d, names);
    if (user) finding.evidence.insert(finding.evidence.begin(), user->second);
    finding.severity = user ? Severity::error : Severity::warning;
    found.push_back(user ? d.finding_for(user->first, std::move(finding)) : std::move(finding));
  }
  return found;
}

Findings check_mounts(const Diagnosis& d) {
  if (!d.assumptions.checks_installed_driver() || !d.runs.empty()) return {};
  const Mounts mounts(d.survey.root());
  std::set<std::string> folders;
  for (const Use* use : d.uses()) {
    if (use->necessity != Necessity::required || !use->answer().is_good()) continue;
    const std::string path = d.path_of(use->answer());
    const auto top =
        folders.insert(parent_of(path)).second ? mounts.noexec_above(path) : std::nullopt;
    if (!top) continue;
    return {d.finding_for(
        use->package,
        {.code = Code::unreadable_path,
         .message =
             strf("{} is mounted with noexec, so {} cannot be loaded", *top, base_name(path)),
         .evidence = {path, "the loader says \"failed to map segment from shared object\""},
         .fix = {fix::Advice{"install it on another file system, or mount that one with exec"}},
         .cause = *top})};
  }
  return {};
}

// A virtualenv holds only a link to its Python, which an upgrade or a copy can leave behind.
Findings check_interpreter(const Diagnosis& d) {
  const std::string bin = d.subject.environment + "/bin";
  if (d.subject.kind != Subject::Kind::environment || !d.subject.program.empty() ||
      !d.files.is_dead_link(bin + "/python"))
    return {};
  return {{.code = Code::unreadable_path,
           .message = strf("{}/python is a link to a Python that is not there", bin),
           .fix = {fix::Advice{"install that Python, or make the environment again"}},
           .severity = Severity::warning,
           .leaves_doubt = true,
           .cause = bin}};
}

}  // namespace

Rules file_rules() {
  return {{check_broken_files, Rule::Scope::any_part},
          {check_sonames, Rule::Scope::any_part},
          {check_host_libraries},
          {check_mounts},
          {check_interpreter}};
}

}  // namespace curig
