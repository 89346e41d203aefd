// Libraries that are found, and lack what is taken from them.
//
// For each file, the symbols that nothing in its process exports are found first. Each is then laid
// at the door of one library if anything points to it: the symbol's version, a losing copy that has
// it, or its prefix. The rest are reported as supplied by nothing, but only where all that could
// supply them is in sight, since a plugin may take symbols from a host that is not.
#include <cxxabi.h>

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/checks/rules.h"
#include "inspect/select/links.h"
#include "inspect/target/processes.h"

namespace curig {
namespace {

using Symbols = std::vector<Import>;

// Those of Python, of the driver and of glibc, which may be other files when it really runs.
bool is_given_symbol(const Import& symbol) {
  const std::string& name = symbol.name;
  const bool is_drivers = (name.starts_with("cu") && name.size() > 2 && name[2] >= 'A' &&
                           name[2] <= 'Z' && !package_of_symbol(name)) ||
                          name.starts_with("nvml");
  return is_drivers || name.starts_with("Py") || name.starts_with("_Py") ||
         symbol.version.starts_with("GLIBC_");
}

Symbols unresolved_in(const Diagnosis& d, const Process& process, size_t index) {
  const Loader& loader = *process.loader;
  const std::vector<size_t> linked = loader.closure_of(index);
  Symbols unresolved;
  for (const Import& symbol : d.files.imports(*loader[index].object)) {
    if (is_given_symbol(symbol)) continue;
    const uint32_t hash = ExportTable::hash_of(symbol.name);
    const auto has_it = [&](const Loaded& one) {
      return one.is_good() && d.files.exports(*one.object, symbol.name, hash);
    };
    // Any of the rest may have been opened with RTLD_GLOBAL.
    if (std::ranges::none_of(linked, [&](size_t need) { return has_it(loader[need]); }) &&
        std::ranges::none_of(loader.all(), has_it))
      unresolved.push_back(symbol);
  }
  return unresolved;
}

bool links_are_whole(const Loader& loader, size_t index) {
  const auto closure = loader.closure_of(index);
  return std::all_of(closure.begin(), closure.end(), [&](size_t need) {
    return loader[need].is_good() || is_given(loader[need].name);
  });
}

// Takes those that this library is meant to have out of `unresolved`.
Symbols take_its_symbols(const Diagnosis& d, const Use& use, const Strings& losers,
                         Symbols& unresolved) {
  const auto& name = use.library;
  const auto asker = cuda_name_of(use.asker());
  const Strings& needed = use.asker().object->elf.needed;
  const auto is_cuda = [](const std::string& one) { return LibraryName::parse(one).has_value(); };
  const bool has_no_other = name && asker && needed.size() <= 2 &&
                            (asker->package == name->package ||
                             std::count_if(needed.begin(), needed.end(), is_cuda) == 1);
  const bool is_whole = links_are_whole(*use.loader, use.from);
  Symbols taken;
  std::erase_if(unresolved, [&](const Import& symbol) {
    const auto has_it = [&](const std::string& path) {
      return d.files.defines(d.files.object(path), symbol);
    };
    const bool is_by_prefix = name && is_whole &&
                              (package_of_symbol(symbol.name) == name->package ||
                               (has_no_other && symbol.name != "dlopen"));
    const bool is_its = symbol.version.empty()
                            ? is_by_prefix || std::any_of(losers.begin(), losers.end(), has_it)
                            : symbol.file == use.name;
    if (is_its) taken.push_back(symbol);
    return is_its;
  });
  return taken;
}

fix::Step upgrade_condas_libstdcxx(const std::string& environment) {
  return fix::ShellCommand{
      strf("conda install -p {} -c conda-forge libstdcxx-ng", shell_quote(environment))};
}

Finding old_system_library(const Diagnosis& d, const Use& use, const std::string& version,
                           const std::string& better) {
  const Code code = code_for_version(version);
  const auto has = newest_version_like(d.files, *use.answer().object, version);
  Strings evidence{strf("{} is {}", use.name, d.describe(use.answer())),
                   strf("{} needs it", d.path_of(use.asker()))};
  if (!better.empty()) evidence.push_back(strf("{} has it", better));
  const std::string top = parent_of(dir_name(d.path_of(use.answer())));
  fix::Step step = fix::Advice{
      strf("use an older release of {}, or a newer distribution", d.short_name(use.asker()))};
  if (code == Code::libstdcxx_too_old) {
    step = fix::Advice{"upgrade libstdc++, or use an older release of what needs it"};
    if (d.survey.root().exists(top + "/conda-meta")) step = upgrade_condas_libstdcxx(top);
    if (!better.empty()) step = displace(use.answer().found, better);
  }
  return d.finding_for(use, {code,
                             strf("{} needs {}, and {} {}", d.short_name(use.asker()), version,
                                  use.name, has ? "stops at " + *has : "does not have it"),
                             evidence,
                             {step}});
}

fix::Step upgrade_of(const Diagnosis& d, const Process& process, const Use& use) {
  const auto& name = use.library;
  if (!name || name->is_driver() || name->renamed)
    return fix::Advice{strf("upgrade {}", d.path_of(use.answer()))};
  if (const Distribution* wheel = d.survey.identify(use.answer().found.path).wheel) {
    // Not past what the package that uses it asks for.
    for (const Distribution* user :
         use.package != nullptr ? use.package->wheels : decltype(use.package->wheels)()) {
      for (const Requirement& one : user->requirements()) {
        const bool is_for_another_major = one.project != wheel->project && applies_with(one) &&
                                          package_identity(one.project) == wheel->nvidia_package();
        if (is_for_another_major ||
            (one.project == wheel->project && !one.versions.matches(wheel->version)))
          return fix::InstallPackages{{one.project + one.versions.str()}, "--upgrade --no-deps"};
      }
    }
    return fix::InstallPackages{{wheel->project}, "--upgrade --no-deps"};
  }
  Strings names{use.name};
  if (const auto asker = cuda_name_of(use.asker()); asker && !asker->renamed)
    names.insert(names.begin(), use.asker().name);
  return fix::GetLibraries{names, name->majors().only().or_else(process.cuda)};
}

std::optional<Finding> judge_link(const Diagnosis& d, const Process& process, const Use& use,
                                  Symbols& unresolved) {
  const ElfFile& asker = *use.asker().object;
  const auto version = lacking_version(d.files, asker, use.name, *use.answer().object);
  if (!version && unresolved.empty()) return std::nullopt;
  const Strings losers = d.losing_copies(use);
  const Symbols symbols = take_its_symbols(d, use, losers, unresolved);
  if (!version && symbols.empty()) return std::nullopt;

  std::string better;
  for (const std::string& path : losers) {
    const ElfFile& other = d.files.object(path);
    const auto has_it = [&](const Import& symbol) { return d.files.defines(other, symbol); };
    if (better.empty() && !lacking_version(d.files, asker, use.name, other) &&
        std::all_of(symbols.begin(), symbols.end(), has_it))
      better = path;
  }
  if (version && code_for_version(*version) != Code::library_too_old)
    return old_system_library(d, use, *version, better);

  const std::string what = symbols.empty() ? "version " + *version : symbols[0].name;
  const auto& name = use.library;
  const auto asker_name = cuda_name_of(use.asker());
  if (name && asker_name && name->package == asker_name->package && name->family().is_one_release)
    return mixed_release_finding(
        d, process, name->package,
        strf("{} imports {}, which {} lacks", d.short_name(use.asker()), what, use.name));
  return lack_finding(d, use, strf("lacks {}, which {} imports", what, d.short_name(use.asker())),
                      better, {strf("the importer is {}", d.describe(use.asker().found.path))},
                      upgrade_of(d, process, use));
}

// A package may load any of its files, or of its dependencies', for all to see.
void drop_what_its_package_supplies(const Diagnosis& d, const Process& process,
                                    Symbols& unresolved) {
  if (process.package == nullptr || unresolved.empty()) return;
  for (const PythonPackage* package : process.package->closure()) {
    for (const std::string& path : package->files) {
      const ElfFile& file = d.files.object(path);
      if (!file.is_library_for(d.survey.machine)) continue;
      std::erase_if(unresolved, [&](auto& symbol) {
        return d.files.exports(file, symbol.name, ExportTable::hash_of(symbol.name));
      });
    }
  }
}

std::string demangled(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  return text ? std::string(
                    std::string_view(text.get()).substr(0, std::string_view(text.get()).find('(')))
              : name;
}

// std::string is spelt in two ways, by _GLIBCXX_USE_CXX11_ABI.
bool is_of_the_other_abi(const Diagnosis& d, const Loader& loader, const Symbols& symbols) {
  constexpr std::string_view kNew = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  return std::any_of(symbols.begin(), symbols.end(), [&](const Import& symbol) {
    const Import twin{contains(symbol.name, kNew) ? replace_all(symbol.name, kNew, "Ss")
                                                  : replace_all(symbol.name, "Ss", kNew)};
    return twin.name != symbol.name &&
           std::any_of(loader.all().begin(), loader.all().end(), [&](const Loaded& one) {
             return one.is_good() && d.files.defines(*one.object, twin);
           });
  });
}

// Returns whether the symbols are a framework's.
bool blame_the_framework(const Diagnosis& d, const Process& process, const Symbols& symbols,
                         Finding& finding) {
  bool is_blamed = false;
  for (const PythonPackage* other : d.packages(PythonPackage::Use::optional)) {
    const auto marks = words(other->framework != nullptr ? other->framework->symbols : "");
    if (std::none_of(marks.begin(), marks.end(),
                     [&](auto mark) { return contains(symbols[0].name, mark); }))
      continue;
    if (other == process.package) {
      if (!other->wheels.empty()) finding.fix = {fix::Reinstall{other->wheels[0]}};
      finding.evidence.emplace_back("its own files are not of one build");
      return true;
    }
    is_blamed = true;
    finding.message = strf(
        "{} was built for another {} than {}, and does not load", d.title_of(process.package),
        is_of_the_other_abi(d, *process.loader, symbols) ? "C++ ABI" : "release", other->title());
    finding.fix = {fix::Advice{
        strf("install the build of {} that is for {}, or build it from source in this environment",
             process.package->name, other->title())}};
    for (const Distribution* wheel : process.package->wheels) {
      for (const Requirement& one : wheel->requirements()) {
        if (one.project == other->name && !one.versions.is_any())
          finding.evidence.push_back(strf("it requires {}{}", one.project, one.versions.str()));
      }
    }
  }
  return is_blamed;
}

// Nothing shows that its package opens this file.
bool is_one_of_several(const PythonPackage& package, const std::string& path) {
  return std::ranges::any_of(package.entries, [&](const NativeEntry& entry) {
    return holds(entry.variants.shipped, path) && entry.role == Role::one_of_several;
  });
}

std::optional<Finding> supplied_by_nothing(const Diagnosis& d, const Process& process, size_t index,
                                           Symbols symbols) {
  const Loader& loader = *process.loader;
  const Loaded& importer = loader[index];
  const bool has_unseen_host = process.package == nullptr && !loader[Loader::kProgram].is_good();
  if (has_unseen_host || !links_are_whole(loader, index)) return std::nullopt;
  // Without the C library in sight, only a C++ name or a listed one is sure not to be one of its.
  const auto libc = loader.find("libc.so.6");
  if (!libc || !d.files.defines(*loader[*libc].object, {"malloc"}))
    std::erase_if(symbols, [](const Import& symbol) {
      const auto is_listed = [&](const NamedList& row) {
        return symbol.name.starts_with(row.name);
      };
      return !symbol.name.starts_with("_Z") && std::ranges::none_of(facts::symbol_hints, is_listed);
    });
  drop_what_its_package_supplies(d, process, symbols);
  if (symbols.empty()) return std::nullopt;

  const std::string path = d.path_of(importer);
  const std::string& first = symbols[0].name;
  Finding finding{
      .code = Code::undefined_symbol,
      .message = strf("{} imports {}, which nothing that is loaded with it has",
                      d.short_name(importer), demangled(first)),
      .evidence = {strf("{} has the undefined symbol {}{}", path, first,
                        symbols.size() > 1 ? strf(", and {} more", symbols.size() - 1) : "")},
      .fix = {fix::Advice{
          strf("install builds of {} and of the libraries that it links that belong together",
               d.title_of(process.package))}},
      .about = {{Topic::Kind::file, path}},
      .cause = d.title_of(process.package)};
  // Python resolves all at once. A program's own libraries may wait for a call that never comes.
  if (!importer.at_run_time && !importer.object->elf.binds_now)
    finding.severity = Severity::warning;
  bool is_frameworks = false;
  if (process.package != nullptr) {
    finding.explains = {{Topic::Kind::abi, process.package->name}};
    for (const PythonPackage* leader : process.package->leaders)
      finding.about.push_back({Topic::Kind::abi, leader->name});
    is_frameworks = blame_the_framework(d, process, symbols, finding);
  }
  // A wheel may ship a plugin for another program, which has what that lacks.
  if (process.package != nullptr && process.package->framework == nullptr && !is_frameworks &&
      !is_compiled_module(path) && is_one_of_several(*process.package, path)) {
    const auto is_another_way = [&](const Use& use) {
      return use.from == Loader::kProgram && use.to != index && use.matters() &&
             use.answer().is_good() && !use.library;
    };
    finding.leaves_doubt = std::ranges::none_of(process.uses, is_another_way);
    finding.severity = finding.leaves_doubt ? Severity::warning : Severity::note;
    finding.remarks = {"the program that loads this plugin may have them"};
  }
  for (const auto& [prefix, hint] : facts::symbol_hints) {
    if (first.starts_with(prefix)) finding.fix = {fix::Advice{std::string(hint)}};
  }
  return d.finding_for(process.package, std::move(finding));
}

Findings check_symbols(const Diagnosis& d) {
  Findings found;
  for (const Process& process : d.processes) {
    std::map<size_t, std::vector<const Use*>> links;  // by the file that asks
    for (const Use& use : process.uses) {
      if (use.is_linked && use.answer().is_good()) links[use.from].push_back(&use);
    }
    for (const size_t index : process.own_files()) {
      const Loaded& importer = (*process.loader)[index];
      if (importer.is_glibc() || process.proven.contains(index)) continue;
      const bool is_driver = is_given(importer.name);
      Symbols unresolved = is_driver ? Symbols() : unresolved_in(d, process, index);
      for (const Use* use : links[index]) {
        if (auto finding = judge_link(d, process, *use, unresolved))
          found.push_back(std::move(*finding));
      }
      if (unresolved.empty()) continue;
      if (auto finding = supplied_by_nothing(d, process, index, std::move(unresolved)))
        found.push_back(std::move(*finding));
    }
  }
  return found;
}

// A file that was built here gets the system's libstdc++, unless one of conda's modules has loaded
// conda's by then. That depends on the order of the user's imports.
Findings check_condas_libstdcxx(const Diagnosis& d) {
  Findings found;
  const std::string name = "libstdc++.so.6";
  const std::string path = strf("{}/lib/{}", d.subject.environment, name);
  if (!d.python || !d.survey.root().exists(d.subject.environment + "/conda-meta")) return found;
  const ElfFile& condas = d.files.object(path);
  for (const Use* use : condas.elf.is_good() ? d.uses() : std::vector<const Use*>()) {
    if (use->name != name || use->package == nullptr || !use->is_linked || !use->matters() ||
        !use->answer().is_good() || use->answer().object == &condas ||
        use->answer().found.rule == SearchStep::preload)
      continue;
    const auto version = lacking_version(d.files, *use->asker().object, name, condas);
    if (!version) continue;
    found.push_back(d.finding_for(
        *use, {.code = Code::libstdcxx_too_old,
               .message = strf("{} needs {}, which conda's {} lacks", d.short_name(use->asker()),
                               *version, name),
               .evidence = {strf("it fails if another import has loaded {} first", path)},
               .fix = {upgrade_condas_libstdcxx(d.subject.environment)},
               .severity = Severity::warning,
               .leaves_doubt = true,
               .cause = path}));
  }
  return found;
}

// Since 2.41 glibc will not make the stack executable for a library that is opened later.
Findings check_stacks(const Diagnosis& d) {
  Findings found;
  if (contains(d.survey.variable("GLIBC_TUNABLES").value_or(""), "glibc.rtld.execstack=2"))
    return found;
  for (const Process& process : d.processes) {
    Loader& loader = *process.loader;
    const auto wants_it = [](const Loaded& one) {
      return one.is_good() && one.object->elf.executable_stack;
    };
    const auto first = std::find_if(loader.all().begin(), loader.all().end(), wants_it);
    // If one wants it at the start, the stack is executable from then on.
    if (first == loader.all().end() || !first->at_run_time) continue;
    const auto libc = loader.find("libc.so.6");
    const auto others = loader.candidates("libc.so.6", Loader::kProgram);
    const ElfFile* glibc = libc             ? loader[*libc].object
                           : others.empty() ? nullptr
                                            : &d.files.object(others[0].path);
    const auto newest =
        glibc != nullptr ? newest_version_like(d.files, *glibc, "GLIBC_2") : std::nullopt;
    if (!newest || Version::parse(newest->substr(6)) < Version::parse("2.41")) continue;
    for (const size_t index : process.own_files()) {
      if (!wants_it(loader[index])) continue;
      const std::string path = d.path_of(loader[index]);
      found.push_back(d.finding_for(
          process.package,
          {.code = Code::executable_stack,
           .message = strf("{} asks for an executable stack, which glibc {} refuses",
                           d.short_name(loader[index]), newest->substr(6)),
           .evidence = {path,
                        "this is no fault of CUDA's; a newer release of that library probably does "
                        "not ask for it"},
           .fix = {fix::ShellCommand{strf("patchelf --clear-execstack {}", shell_quote(path))}},
           .cause = path}));
    }
  }
  return found;
}

}  // namespace

Finding lack_finding(const Diagnosis& d, const Use& use, const std::string& lack,
                     const std::string& better, Strings evidence, fix::Step upgrade) {
  const Loaded& winner = use.answer();
  const auto& version = d.version_of(winner);
  evidence.insert(evidence.begin(), strf("{} is {}", use.name, d.describe(winner)));
  if (!better.empty())
    evidence.insert(evidence.begin() + 1, strf("it hides {}, which would do", d.describe(better)));
  // An upgrade elsewhere is of no use while a variable forces this copy.
  const bool is_forced =
      (winner.found.rule == SearchStep::library_path || winner.found.rule == SearchStep::preload) &&
      d.survey.identify(winner.found.path).wheel == nullptr && !d.subject.sites.empty() &&
      !std::holds_alternative<fix::Advice>(upgrade);
  Fix fix;
  if (!better.empty() || is_forced) fix.push_back(displace(winner.found, better));
  // Another major's wheel has the same files, so it has to go first.
  const Distribution* wheel = d.survey.identify(winner.found.path).wheel;
  if (const auto* install = std::get_if<fix::InstallPackages>(&upgrade);
      install != nullptr && better.empty() && wheel != nullptr &&
      Requirement::parse(install->requirements.at(0)).value().project != wheel->project)
    fix.emplace_back(fix::UninstallPackages{{wheel->project}});
  if (better.empty()) fix.push_back(std::move(upgrade));
  const std::string path = d.path_of(winner);
  return d.finding_for(
      use, {.code = better.empty() ? Code::library_too_old : Code::shadowed_library,
            .message = better.empty() ? strf("{}{} is too old: it {}", use.name,
                                             version ? " " + version->str() : "", lack)
                                      : strf("the wrong {} is found first: it {}", use.name, lack),
            .evidence = std::move(evidence),
            .fix = std::move(fix),
            .explains = {{Topic::Kind::file, path}},
            .leaves_doubt = cuda_name_of(use.asker()).has_value(),
            .cause = better.empty() ? path : parent_of(path)});
}

Rules symbol_rules() {
  return {{check_symbols, Rule::Scope::any_part},
          {check_condas_libstdcxx},
          {check_stacks, Rule::Scope::any_part}};
}

}  // namespace curig
