// Why a required name does not resolve.
#include <algorithm>

#include "base/rel_path.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"
#include "host/identity.h"

namespace curig {
namespace {

// Names that one fix would bring.
struct Group {
  Strings names;
  Strings evidence;
  Strings folders;
  uint64_t cuda = 0;
  Severity severity = Severity::warning;
};

class NameRules {
 public:
  explicit NameRules(Exam& exam) : exam_(exam), files_(exam.files), survey_(exam.survey) {}

  void judge(const Process& process, const Use& use) {
    if (use.answer().is_good()) return check_stub(use);
    if (use.answer().object != nullptr || use.necessity == Necessity::optional ||
        exam_.is_explained(use))
      return;
    // The interpreter that imports an extension has its own library.
    if (use.name.starts_with("libpython") && use.from != Loader::kProgram) return;
    const auto name = LibraryName::parse(use.name);
    if (!is_unreadable(use) && !is_foreign(use) && !is_unversioned(use)) {
      if (!name || name->is_driver() || name->renamed) {
        report_system_library(use);
      } else if (name->stem == "libnvrtc-builtins") {
        report_builtins(use);
      } else {
        sort_into_group(process, use, *name);
      }
    }
    if (use.necessity == Necessity::required) exam_.explain(use.name);
  }

  void finish() {
    // With the wrong major installed, what is missing altogether has the same cause and fix.
    if (const auto missing = groups_.find(Code::missing_library);
        missing != groups_.end() && groups_.contains(Code::wrong_cuda_major)) {
      Group& wrong = groups_[Code::wrong_cuda_major];
      wrong.names.insert(wrong.names.end(), missing->second.names.begin(),
                         missing->second.names.end());
      wrong.evidence.insert(wrong.evidence.end(), missing->second.evidence.begin(),
                            missing->second.evidence.end());
      wrong.severity = std::min(wrong.severity, missing->second.severity);
      groups_.erase(missing);
    }
    for (auto& [code, group] : groups_) report(code, group);
  }

 private:
  std::string asked(const Use& use) {
    return strf("{} {} {}", exam_.short_name(use.asker()), use.is_linked ? "needs" : "opens",
                use.name);
  }

  void check_stub(const Use& use) {
    const auto name = LibraryName::parse(use.name);
    if (!name || name->is_driver() || !is_stub(survey_, use.answer().found.path)) return;
    exam_.explain(std::string(name->package));
    if (exam_.is_explained("stubs")) return;
    const Strings others = losing_copies(exam_, use);
    exam_.add(parent_of(exam_.path_of(use.answer())),
              {Code::stub_library,
               strf("{} is a stub, which is only for linking", use.name),
               {exam_.describe(use.answer())},
               displace(exam_, use.answer().found, others.empty() ? "" : others[0])});
  }

  std::vector<Candidate> near_misses(const Use& use) {
    return contains(use.name, "/")
               ? std::vector<Candidate>{{absolute_path(survey_.working_folder, use.name)}}
               : use.candidates();
  }

  bool is_unreadable(const Use& use) {
    for (const Candidate& candidate : near_misses(use)) {
      const ElfFile& object = files_.object(candidate.path);
      if (object.error == 0 || object.is_absent() ||
          !holds(files_.names(parent_of(candidate.path)), base_name(candidate.path)))
        continue;
      const std::string path = survey_.tidy(candidate.path);
      exam_.add(path, {Code::unreadable_path,
                       strf("{} {}", path, object.defect()),
                       {asked(use)},
                       object.error == EACCES ? strf("sudo chmod a+r {}", shell_quote(path))
                                              : restore(exam_, path)});
      exam_.explain(candidate.path);
      return true;
    }
    return false;
  }

  std::optional<std::string> versioned_twin(const Use& use) {
    if (!use.name.ends_with(".so") || contains(use.name, "/")) return std::nullopt;
    Strings names;
    for (const Candidate& step : use.loader->search_path(use.from)) {
      for (const std::string& path : files_.children(step.path, use.name + "."))
        names.emplace_back(base_name(path));
    }
    for (const auto& [name, path] : use.loader->interpreter().cache->entries()) {
      if (name.starts_with(use.name + ".")) names.emplace_back(name);
    }
    for (const std::string& name : names) {
      for (const Candidate& candidate : use.loader->candidates(name, use.from)) {
        if (is_shared_object_name(name) &&
            files_.object(candidate.path).is_library_for(survey_.machine))
          return survey_.tidy(candidate.path);
      }
    }
    return std::nullopt;
  }

  static std::string link_to(const std::string& twin, const std::string& name) {
    return strf(
        "mkdir -p ~/.local/lib/links && ln -sf {} ~/.local/lib/links/{} && export "
        "LD_LIBRARY_PATH=~/.local/lib/links${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
        shell_quote(twin), shell_quote(name));
  }

  bool is_foreign(const Use& use) {
    for (const Candidate& candidate : near_misses(use)) {
      const Elf& elf = files_.object(candidate.path).elf;
      if (!elf.is_foreign_to(survey_.machine)) continue;
      const std::string wanted = Elf{.machine = survey_.machine}.architecture();
      const auto twin = versioned_twin(use);
      const auto name = LibraryName::parse(use.name);
      exam_.add(parent_of(candidate.path),
                {Code::wrong_architecture,
                 strf("the only {} is built for {}, not for {}", base_name(use.name),
                      elf.architecture(), wanted),
                 {asked(use), strf("the loader passes over {}", survey_.tidy(candidate.path))},
                 twin ? link_to(*twin, use.name)
                 : name && !name->is_driver()
                     ? get_libraries(exam_, {use.name}, exam_.cuda_major())
                     : advice(strf("install the {} build of {}", wanted, use.name))});
      return true;
    }
    return false;
  }

  bool is_unversioned(const Use& use) {
    const auto twin = versioned_twin(use);
    if (!twin) return false;
    exam_.add(use.name,
              {Code::unversioned_name_missing,
               strf("{} does not resolve, although {} does", use.name, base_name(*twin)),
               {asked(use), strf("there is {}", *twin),
                "the name without a version is a link that only development packages have"},
               link_to(*twin, use.name)});
    return true;
  }

  void report_system_library(const Use& use) {
    static const std::map<std::string, std::string> debian{{"libz.so.1", "zlib1g"},
                                                           {"libstdc++.so.6", "libstdc++6"},
                                                           {"libgcc_s.so.1", "libgcc-s1"},
                                                           {"libgomp.so.1", "libgomp1"},
                                                           {"libibverbs.so.1", "libibverbs1"},
                                                           {"libnuma.so.1", "libnuma1"}};
    const auto package = debian.find(use.name);
    exam_.add(
        use.name,
        {Code::missing_system_library,
         strf("{}, which is not found", asked(use)),
         {strf("{} is {}", exam_.short_name(use.asker()), exam_.describe(use.asker()))},
         package != debian.end()
             ? "sudo apt install " + package->second
             : advice(strf("install the package that has {}, or add its folder to LD_LIBRARY_PATH",
                           use.name))});
  }

  // A copy that would do, wherever it is: beside `neighbour` if there is one there.
  std::optional<std::string> good_copy(const std::string& name, uint64_t cuda,
                                       const std::string& neighbour = "") {
    Strings paths{absolute_path(dir_name(neighbour), name)};
    for (const Copy& copy : exam_.copies()) {
      if (base_name(copy.path) == name) paths.push_back(copy.path);
    }
    for (const std::string& path : paths) {
      const ElfFile& object = files_.object(path);
      if (!object.is_library_for(survey_.machine) || is_stub(survey_, path)) continue;
      const auto soname = LibraryName::parse(object.elf.soname);
      const uint64_t wanted = LibraryName::parse(name)->generation();
      if (soname && wanted != 0 && soname->generation() != wanted) continue;
      const uint64_t its = survey_.identify(path).cuda;
      if (cuda == 0 || its == 0 || its == cuda) return path;
    }
    return std::nullopt;
  }

  void report_builtins(const Use& use) {
    const std::string nvrtc = exam_.path_of(use.asker());
    const auto copy = good_copy(use.name, 0, nvrtc);
    const Distribution* wheel = exam_.owner_of(nvrtc);
    const bool matters = std::any_of(exam_.uses.begin(), exam_.uses.end(), [&](const Use& other) {
      return other.answer().object == use.asker().object &&
             (other.is_linked || !cuda_name_of(other.asker()));
    });
    exam_.add(use.name,
              {Code::nvrtc_builtins_missing,
               strf("NVRTC opens {} when it first compiles, and does not find it", use.name),
               {strf("NVRTC is {}", exam_.describe(use.asker())),
                copy ? strf("there is {}, but NVRTC has no run path to it", *copy)
                     : "builtins of another minor do not serve"},
               copy               ? put_on_library_path({parent_of(*copy)})
               : wheel != nullptr ? reinstall(exam_, *wheel)
                                  : get_libraries(exam_,
                                                  {use.asker().object->elf.soname.empty()
                                                       ? use.name
                                                       : use.asker().object->elf.soname},
                                                  0),
               matters ? Severity::error : Severity::warning});
  }

  // The same library, or for cuDNN any file of it, that is there and of another major.
  std::optional<std::string> other_major(const LibraryName& name, uint64_t cuda) {
    for (const Copy& copy : exam_.copies()) {
      const bool is_kin =
          name.package == "cudnn" ? copy.name.package == "cudnn" : copy.name.stem == name.stem;
      if (!is_kin || copy.name.suffix.empty() ||
          !files_.object(copy.path).is_library_for(survey_.machine))
        continue;
      if (name.suffix.empty() || copy.name.generation() > 100) continue;
      const uint64_t its = survey_.identify(copy.path).cuda;
      if (copy.name.generation() != name.generation() || (cuda != 0 && its != 0 && its != cuda))
        return copy.path;
    }
    return std::nullopt;
  }

  void sort_into_group(const Process& process, const Use& use, const LibraryName& name) {
    const uint64_t cuda =
        name.majors().only() != 0 ? name.majors().only() : exam_.cuda_major(process);
    const auto copy = good_copy(std::string(base_name(use.name)), cuda, exam_.path_of(use.asker()));
    const auto other = other_major(name, cuda);
    const auto& all = exam_.copies();
    const auto is_its_cudnn = [&](const Copy& one) {
      return one.name.package == "cudnn" && one.name.generation() == name.generation();
    };
    const auto asker = cuda_name_of(use.asker());

    Code code = copy    ? Code::not_on_search_path
                : other ? Code::wrong_cuda_major
                        : Code::missing_library;
    if (name.package == "cudnn" && asker && asker->package == "cudnn")
      code = Code::cudnn_sublibrary_missing;
    if (name.package == "cudnn" && other && !copy &&
        std::none_of(all.begin(), all.end(), is_its_cudnn))
      code = Code::wrong_cudnn_major;

    Group& group = groups_[code];
    if (use.necessity == Necessity::required) group.severity = Severity::error;
    if (holds(group.names, use.name)) return;
    group.names.push_back(use.name);
    group.cuda = std::max(group.cuda, cuda);
    if (code == Code::cudnn_sublibrary_missing || code == Code::wrong_cudnn_major)
      cudnn_front_ = asker ? &use.asker() : nullptr;
    if (copy && holds(group.folders, parent_of(*copy))) return;
    if (copy) {
      group.folders.push_back(parent_of(*copy));
      group.evidence.push_back(strf("{}; there is {}", asked(use), exam_.describe(*copy)));
    } else if (other && code != Code::cudnn_sublibrary_missing) {
      group.evidence.push_back(
          strf("{} ({}); there is only {}", asked(use), name.package, exam_.describe(*other)));
      others_.emplace(code, *other);
    } else {
      group.evidence.push_back(strf("{}, from the package {}", asked(use), name.package));
    }
  }

  static std::string listed(const Strings& names) {
    if (names.size() > 3) return strf("{}, {} and {} more", names[0], names[1], names.size() - 2);
    if (names.size() == 1) return names[0];
    return strf("{} and {}", join(Strings(names.begin(), names.end() - 1), ", "), names.back());
  }

  // Parts must be of their front library's release.
  std::string get_cudnn(const Group& group) {
    const auto version = cudnn_front_ != nullptr ? exam_.version_of(*cudnn_front_) : std::nullopt;
    const Distribution* wheel =
        cudnn_front_ != nullptr ? survey_.identify(cudnn_front_->found.path).wheel : nullptr;
    if (wheel != nullptr) return reinstall(exam_, *wheel);
    return get_libraries(exam_, group.names, group.cuda, version);
  }

  void report(Code code, Group& group) {
    const std::string names = listed(group.names);
    const std::string_view are = group.names.size() == 1 ? "is" : "are";
    Finding finding{code, "", group.evidence, "", group.severity};
    finding.fix = group.folders.empty() ? get_libraries(exam_, group.names, group.cuda)
                                        : put_on_library_path(group.folders);
    if (code == Code::not_on_search_path) {
      finding.message = strf(
          "{} {} in {}, where the loader does not look", names, are,
          group.folders.size() == 1 ? group.folders[0] : counted(group.folders.size(), "folder"));
      if (holds(survey_.folders_in("PATH"), group.folders[0])) {
        finding.evidence.emplace_back(
            "that folder is on PATH, but libraries are sought on LD_LIBRARY_PATH");
      }
    } else if (code == Code::cudnn_sublibrary_missing) {
      finding.message = strf("cuDNN loads, but does not find its {} {}",
                             group.names.size() == 1 ? "part" : "parts", names);
      finding.evidence.emplace_back(
          "it opens them on first use; every file of the release must be in one folder");
      if (group.folders.empty()) finding.fix = get_cudnn(group);
    } else if (code == Code::wrong_cudnn_major) {
      finding.message = strf("cuDNN {} is needed, and this machine has cuDNN {}",
                             LibraryName::parse(group.names[0])->generation(),
                             LibraryName::parse(others_[code])->generation());
      finding.fix = get_cudnn(group);
    } else if (code == Code::wrong_cuda_major) {
      const uint64_t has = survey_.identify(others_[code]).cuda;
      finding.message =
          group.cuda != 0 && has != 0 && has != group.cuda
              ? strf("CUDA {} is needed, and this machine has CUDA {}", group.cuda, has)
              : strf("{} {} needed, and this machine has another major", names, are);
      finding.evidence.emplace_back(
          "majors are not compatible: get the right one or another build, and never link one name "
          "to another");
    } else {
      finding.message = strf("{} {} not on this machine", names, are);
    }
    if (!group.folders.empty()) {
      finding.evidence.push_back(strf("`curig run`{} would load the set with no variable",
                                      exam_.subject.sites.empty() ? "" : " or curig.preload()"));
    }
    exam_.add("", std::move(finding));
  }

  Exam& exam_;
  Files& files_;
  Survey& survey_;
  std::map<Code, Group> groups_;
  std::map<Code, std::string> others_;
  const Loaded* cudnn_front_ = nullptr;
};

}  // namespace

void check_names(Exam& exam) {
  NameRules rules(exam);
  std::set<std::pair<const ElfFile*, std::string>> judged;
  for (const Process& process : exam.processes) {
    for (const Use& use : process.uses) {
      if (use.answer().object == nullptr || judged.emplace(use.answer().object, use.name).second)
        rules.judge(process, use);
    }
  }
  rules.finish();
  const std::string& interpreter = exam.files.object(exam.survey.program).elf.interpreter;
  if (exam.survey.root().is_live() && !interpreter.empty() &&
      !exam.survey.root().exists(interpreter)) {
    exam.add(interpreter, {Code::missing_system_library,
                           strf("the program's loader, {}, does not exist", interpreter),
                           {},
                           advice("use a build for this distribution")});
  }
}

}  // namespace curig
