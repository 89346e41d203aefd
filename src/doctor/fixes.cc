#include "doctor/fixes.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/components.h"

namespace curig {
namespace {

std::string quoted_words(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) quoted.push_back(shell_quote(item));
  return join(quoted, " ");
}

std::string without_entry(const Survey& survey, std::string_view variable,
                          const std::string& entry) {
  std::string list = survey.variable(variable).value_or("");
  list = replace_all(list, variable == "LD_PRELOAD" ? " " : ";", ":");
  auto entries = split(list, ':');
  std::erase(entries, entry);
  if (entries.empty()) return strf("unset {}", variable);
  return strf("export {}={}", variable, shell_quote(join(entries, ":")));
}

// As an installed package asks for it, else any release with this SONAME.
std::string wheel_for(Exam& exam, const LibraryName& name, uint64_t cuda_major) {
  const std::string project = find_component(name.package)->wheel_project(cuda_major);
  const bool is_by_generation = name.generation() != 0 && !name.is_companion &&
                                name.package != "cufile" && name.package != "nvtx" &&
                                name.package != "nvvm";
  std::string wanted = is_by_generation ? strf("{}=={}.*", project, name.generation()) : project;
  for (const Distribution* wheel : exam.wheels()) {
    for (const Requirement& one : wheel->requirements()) {
      const auto floor = one.project == project ? one.versions.floor() : std::nullopt;
      if (!floor || (is_by_generation && floor->part(0) != name.generation())) continue;
      wanted = project + one.versions.str();
      if (one.versions.named() && wheel->project != "cuda-toolkit") return wanted;
    }
  }
  return wanted;
}

}  // namespace

std::string advice(std::string_view text) { return "# " + replace_all(printable(text), "\n", " "); }

std::string pip(Exam& exam, std::string_view verb, const Strings& requirements) {
  const std::string& top = exam.subject.environment;
  const std::string python = top.empty() ? "python" : shell_quote(top + "/bin/python");
  const bool has_pip =
      std::any_of(exam.wheels().begin(), exam.wheels().end(),
                  [](const Distribution* wheel) { return wheel->project == "pip"; });
  const bool is_uv = !has_pip && contains(exam.survey.root().read(top + "/pyvenv.cfg"), "\nuv = ");
  if (is_uv) return strf("uv pip {} --python {} {}", verb, python, quoted_words(requirements));
  return strf("{} -m pip {}{} {}", python, verb, verb == "uninstall" ? " -y" : "",
              quoted_words(requirements));
}

std::string reinstall(Exam& exam, const Distribution& wheel) {
  const auto top = environment_holding(exam.survey.root(), wheel.site);
  if (wheel.nvidia_package() && top) {
    return strf("curig wheels {} --install --python {}",
                shell_quote(strf("{}=={}", wheel.project, wheel.version.str())), shell_quote(*top));
  }
  return pip(exam, "install --force-reinstall --no-deps",
             {strf("{}=={}", wheel.project, wheel.version.str())});
}

std::string put_on_library_path(const Strings& folders) {
  return strf("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
              shell_quote(join(folders, ":")));
}

std::string run_with_curig(const Exam& exam, std::string_view options) {
  const Subject& subject = exam.subject;
  std::string program = exam.survey.program;
  if (subject.kind == Subject::Kind::library && !subject.environment.empty()) {
    program = subject.environment + "/bin/python";
  }
  const bool names_target = subject.kind == Subject::Kind::library;
  return strf("curig run {}{}{}-- {}", options, options.empty() ? "" : " ",
              names_target ? strf("--for {} ", shell_quote(subject.path)) : "",
              program.empty() ? "\"$SHELL\"" : shell_quote(program));
}

std::string get_libraries(Exam& exam, const Strings& names, uint64_t cuda_major,
                          const std::optional<Version>& release) {
  const auto known = exam.driver.cuda ? exam.driver.cuda->part(0) : kNewestKnownCuda;
  Majors majors{0, std::max(known, kOldestCuda)};
  for (const std::string& name : names) majors = majors & LibraryName::parse(name).value().majors();
  if (cuda_major == 0) cuda_major = std::max(majors.first, std::min(majors.last, kNewestKnownCuda));
  const bool takes_wheels = !exam.subject.sites.empty();
  Strings items;
  for (const std::string& text : names) {
    const LibraryName name = LibraryName::parse(text).value();
    std::string item(name.package);
    if (takes_wheels) item = wheel_for(exam, name, cuda_major);
    if (!takes_wheels && name.package == "cudnn" && name.generation() != 0)
      item += strf("@{}", name.generation());
    if (release && takes_wheels) {
      item =
          strf("{}=={}.*", find_component(name.package)->wheel_project(cuda_major), release->str());
    } else if (release) {
      item = strf("{}@{}", name.package, release->str());
    }
    if (!holds(items, item)) items.push_back(item);
  }
  if (takes_wheels) return pip(exam, "install", items);
  return strf("curig add {} --cuda {} && curig sync && eval \"$(curig env)\"", quoted_words(items),
              cuda_major);
}

std::string displace(Exam& exam, const Candidate& winner, const std::string& better) {
  if (winner.rule == SearchStep::library_path)
    return without_entry(exam.survey, "LD_LIBRARY_PATH", winner.via);
  if (winner.rule == SearchStep::preload)
    return without_entry(exam.survey, "LD_PRELOAD", winner.via);
  if (better.empty()) return run_with_curig(exam, "--fetch");
  const bool beats_the_variable = winner.rule != SearchStep::runpath &&
                                  winner.rule != SearchStep::cache &&
                                  winner.rule != SearchStep::default_folder;
  if (!beats_the_variable) return put_on_library_path({parent_of(exam.survey.tidy(better))});
  return strf("export LD_PRELOAD={}${{LD_PRELOAD:+:$LD_PRELOAD}}",
              shell_quote(exam.survey.tidy(better)));
}

std::string restore(Exam& exam, const std::string& path) {
  if (const Distribution* wheel = exam.owner_of(path)) return reinstall(exam, *wheel);
  const std::string top = parent_of(dir_name(path));
  if (exam.survey.root().exists(top + "/curig.manifest"))
    return strf("curig sync --target {}", shell_quote(top));
  return advice(strf("reinstall the package that {} came from", path));
}

}  // namespace curig
