// Libraries that are found, and lack what is taken from them.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "doctor/fixes.h"
#include "doctor/rules.h"
#include "plan/links.h"

namespace curig {
namespace {

void report_old_system_library(Exam& exam, const Use& use, const std::string& version,
                               const std::string& better) {
  const Code code = code_for_version(version);
  const auto has = newest_version_like(exam.files, *use.answer().object, version);
  const std::string path = exam.path_of(use.answer());
  Strings evidence{strf("{} is {}", use.name, exam.describe(use.answer())),
                   strf("{} needs it", exam.path_of(use.asker()))};
  if (!better.empty()) evidence.push_back(strf("{} has it", better));
  const std::string top = parent_of(dir_name(path));
  std::string fix = advice(code == Code::glibc_too_old
                               ? strf("use an older release of {}, or a newer distribution",
                                      exam.short_name(use.asker()))
                               : "upgrade libstdc++, or use an older release of what needs it");
  if (code == Code::libstdcxx_too_old && exam.survey.root().exists(top + "/conda-meta")) {
    fix = strf("conda install -p {} -c conda-forge libstdcxx-ng", shell_quote(top));
  }
  if (code == Code::libstdcxx_too_old && !better.empty())
    fix = displace(exam, use.answer().found, better);
  exam.add("", {code,
                strf("{} needs {}, and {} {}", exam.short_name(use.asker()), version, use.name,
                     has ? "stops at " + *has : "does not have it"),
                evidence, fix});
}

bool is_defined_in(Exam& exam, const Loader& loader, const Import& symbol) {
  return std::any_of(loader.all().begin(), loader.all().end(), [&](const Loaded& loaded) {
    return loaded.is_good() && exam.files.defines(*loaded.object, symbol);
  });
}

// Nothing says which library a symbol without a version is meant to come from, so one counts only
// if nothing in the process has it, and something points to this library.
std::vector<Import> symbols_lacked(Exam& exam, const Use& use, const Strings& losers) {
  const auto name = LibraryName::parse(use.name);
  std::vector<Import> lacked;
  if (!name && losers.empty()) return lacked;
  const auto asker = cuda_name_of(use.asker());
  const Strings& needed = use.asker().object->elf.needed;
  const bool is_within_family = name && asker && asker->package == name->package;
  const bool has_all_needs =
      std::all_of(use.asker().needs.begin(), use.asker().needs.end(),
                  [&](size_t need) { return (*use.loader)[need].is_good(); });
  const bool is_sole_need =
      name && asker && std::count_if(needed.begin(), needed.end(), [](auto& one) {
                         return LibraryName::parse(one).has_value();
                       }) == 1;
  for (const Import& symbol : exam.files.imports(*use.asker().object)) {
    if (!symbol.version.empty() && (symbol.file != use.name || !name)) continue;
    const auto has_it = [&](const std::string& path) {
      return exam.files.defines(exam.files.object(path), symbol);
    };
    const bool is_its =
        !symbol.version.empty() || std::any_of(losers.begin(), losers.end(), has_it) ||
        (name && has_all_needs &&
         (package_of_symbol(symbol.name) == name->package ||
          ((is_within_family || is_sole_need) && needed.size() <= 2 && symbol.name != "dlopen")));
    if (is_its && !exam.files.defines(*use.answer().object, symbol) &&
        !is_defined_in(exam, *use.loader, symbol)) {
      lacked.push_back(symbol);
    }
  }
  return lacked;
}

void check_link(Exam& exam, const Process& process, const Use& use) {
  const ElfFile& asker = *use.asker().object;
  const Strings losers = losing_copies(exam, use);
  const auto version = lacking_version(exam.files, asker, use.name, *use.answer().object);
  const auto symbols = symbols_lacked(exam, use, losers);
  if (!version && symbols.empty()) return;
  std::string better;
  for (const std::string& path : losers) {
    const ElfFile& other = exam.files.object(path);
    const auto has_it = [&](const Import& symbol) { return exam.files.defines(other, symbol); };
    if (better.empty() && !lacking_version(exam.files, asker, use.name, other) &&
        std::all_of(symbols.begin(), symbols.end(), has_it))
      better = path;
  }
  if (version && code_for_version(*version) != Code::library_too_old)
    return report_old_system_library(exam, use, *version, better);

  const std::string what = symbols.empty() ? "version " + *version : symbols[0].name;
  const auto name = LibraryName::parse(use.name);
  const auto asker_name = cuda_name_of(use.asker());
  if (name && asker_name && name->package == asker_name->package &&
      (name->package == "cudnn" || name->package == "cublas")) {
    return report_mixed(
        exam, process, name->package,
        strf("{} imports {}, which {} lacks", exam.short_name(use.asker()), what, use.name));
  }
  std::string upgrade = advice(strf("upgrade {}", exam.path_of(use.answer())));
  if (name && !name->is_driver() && !name->renamed) {
    const uint64_t cuda =
        name->majors().only() != 0 ? name->majors().only() : exam.cuda_major(process);
    Strings names{use.name};
    if (asker_name && !asker_name->renamed) names.insert(names.begin(), use.asker().name);
    const Distribution* wheel = exam.survey.identify(use.answer().found.path).wheel;
    upgrade = wheel != nullptr ? pip(exam, "install --upgrade --no-deps", {wheel->project})
                               : get_libraries(exam, names, cuda);
  }
  report_lack(exam, use, strf("lacks {}, which {} imports", what, exam.short_name(use.asker())),
              better, {strf("the importer is {}", exam.describe(use.asker().found.path))}, upgrade);
}

// Since 2.41 glibc will not make the stack executable for a library that is opened later.
void check_stack(Exam& exam, const Process& process) {
  const Loader& loader = *process.loader;
  const auto libc = loader.find("libc.so.6");
  std::vector<const ElfFile*> candidates;
  if (libc) candidates.push_back(loader[*libc].object);
  for (const Candidate& one : process.loader->candidates("libc.so.6", Loader::kProgram))
    candidates.push_back(&exam.files.object(one.path));
  const auto newest = candidates.empty()
                          ? std::nullopt
                          : newest_version_like(exam.files, *candidates[0], "GLIBC_2");
  if (!newest || Version::parse(newest->substr(6)) < Version::parse("2.41") ||
      contains(exam.survey.variable("GLIBC_TUNABLES").value_or(""), "glibc.rtld.execstack=2")) {
    return;
  }
  const auto wants_it = [](const Loaded& one) {
    return one.is_good() && one.object->elf.executable_stack;
  };
  for (const Loaded& loaded : loader.all()) {
    if (!wants_it(loaded)) continue;
    if (!loaded.at_run_time) return;  // then the stack is executable from the start
    const std::string path = exam.path_of(loaded);
    exam.add(path, {Code::executable_stack,
                    strf("{} asks for an executable stack, which glibc {} refuses",
                         exam.short_name(loaded), newest->substr(6)),
                    {path,
                     "this is no fault of CUDA's; a newer release of that library probably does "
                     "not ask for it"},
                    strf("patchelf --clear-execstack {}", shell_quote(path))});
  }
}

}  // namespace

Strings losing_copies(Exam& exam, const Use& use) {
  Strings paths;
  if (contains(use.name, "/")) return paths;
  for (const Candidate& candidate : use.candidates()) {
    const ElfFile& object = exam.files.object(candidate.path);
    if (&object != use.answer().object && object.is_library_for(exam.survey.machine))
      paths.push_back(exam.survey.tidy(candidate.path));
  }
  return paths;
}

void report_lack(Exam& exam, const Use& use, const std::string& lack, const std::string& better,
                 Strings evidence, const std::string& upgrade) {
  const Loaded& winner = use.answer();
  const auto& version = exam.version_of(winner);
  const std::string title = use.name + (version ? " " + version->str() : "");
  evidence.insert(evidence.begin(), strf("{} is {}", use.name, exam.describe(winner)));
  if (!better.empty())
    evidence.insert(evidence.begin() + 1,
                    strf("it hides {}, which would do", exam.describe(better)));
  // An upgrade elsewhere is of no use while a variable forces this copy.
  const bool is_forced =
      (winner.found.rule == SearchStep::library_path || winner.found.rule == SearchStep::preload) &&
      exam.survey.identify(winner.found.path).wheel == nullptr && !exam.subject.sites.empty();
  std::string fix = better.empty() ? upgrade : displace(exam, winner.found, better);
  if (better.empty() && is_forced && !upgrade.starts_with('#'))
    fix = strf("{} && {}", displace(exam, winner.found, ""), upgrade);
  const std::string path = exam.path_of(winner);
  exam.add(better.empty() ? path : parent_of(path),
           {better.empty() ? Code::library_too_old : Code::shadowed_library,
            better.empty() ? strf("{} is too old: it {}", title, lack)
                           : strf("the wrong {} is found first: it {}", use.name, lack),
            std::move(evidence), fix});
  exam.explain(path);
}

void check_symbols(Exam& exam) {
  std::set<std::pair<const ElfFile*, const ElfFile*>> checked;
  for (const Process& process : exam.processes) {
    for (const Use& use : process.uses) {
      if (use.is_linked && use.answer().is_good() &&
          checked.emplace(use.asker().object, use.answer().object).second &&
          !exam.is_explained(use)) {
        check_link(exam, process, use);
      }
    }
    check_stack(exam, process);
  }
}

}  // namespace curig
