#include "inspect/target/fix.h"

#include <algorithm>
#include <utility>

#include "base/prefix_kind.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "inspect/machine/conda.h"
#include "inspect/machine/installer_kind.h"
#include "inspect/python/dependencies.h"
#include "inspect/target/diagnosis.h"
#include "inspect/target/origin.h"

namespace curig {
namespace {

std::string quoted_words(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) quoted.push_back(shell_quote(item));
  return join(quoted, " ");
}

std::string into_project(const Strings& packages, CudaMajor cuda) {
  return strf("curig add {} --cuda {} && curig sync && eval \"$(curig env)\"",
              quoted_words(packages), cuda);
}

std::string without(const fix::DropEntry& step, const std::string& value) {
  const std::string list = replace_all(value, step.variable == "LD_PRELOAD" ? " " : ";", ":");
  auto entries = split(list, ':');
  std::erase(entries, step.entry);
  return join(entries, ":");
}

const Caveat* cap_on(const Diagnosis& d, const LibraryName& name) {
  return name.generation() >= 9 ? cap_for(name.package, d.driver.gpus) : nullptr;
}

std::string package_for(const Diagnosis& d, const fix::GetLibraries& step,
                        const LibraryName& name) {
  if (step.release) return strf("{}@{}", name.package, step.release->str());
  if (const Caveat* cap = cap_on(d, name)) return strf("{}{}", name.package, cap->good);
  const bool is_numbered = name.family().has_generations && name.generation() != 0;
  return is_numbered ? strf("{}@{}", name.package, name.generation()) : std::string(name.package);
}

// As an installed package asks for it, else any release with this SONAME.
std::string requirement_for(const Diagnosis& d, const fix::GetLibraries& step,
                            const LibraryName& name) {
  const std::string project = find_component(name.package)->wheel_project(major_to_get(d, step));
  if (step.release) return strf("{}=={}.*", project, step.release->str());
  if (const Caveat* cap = cap_on(d, name)) return project + std::string(cap->good);
  // CUDA 11's CUPTI has a name for each minor.
  if (name.stem == "libcupti" && name.suffix.starts_with("11."))
    return strf("{}=={}.*", project, name.suffix);
  const bool is_by_generation =
      name.generation() != 0 && !name.is_companion && !name.family().has_unrelated_soname;
  std::string wanted = is_by_generation ? strf("{}=={}.*", project, name.generation()) : project;
  // Which extras the user asked for is not recorded, so theirs count only if nothing else does.
  for (const bool takes_extras : {false, true}) {
    const std::string unasked = wanted;
    for (const Distribution* wheel : d.wheels()) {
      for (const Requirement& one : wheel->requirements()) {
        const auto floor = one.project == project ? one.versions.floor() : std::nullopt;
        if (!floor || (is_by_generation && floor->part(0) != name.generation()) ||
            !(takes_extras || applies_with(one)))
          continue;
        wanted = project + one.versions.str();
        if (one.versions.named() && wheel->project != kToolkitWheel) return wanted;
      }
    }
    if (wanted != unasked) break;
  }
  return wanted;
}

// Since CUDA 12, conda-forge names the toolkit's packages as NVIDIA's manifests do.
std::string conda_package_for(const Diagnosis& d, const fix::GetLibraries& step,
                              const LibraryName& name) {
  const Component& record = record_of(name.package);
  if (record.in_toolkit() && major_to_get(d, step) < 12) return std::string(kCondaToolkit);
  const bool has_short_name = name.family().has_generations || contains(record.redist_key, "_lt");
  const std::string package =
      replace_all(has_short_name ? record.name : record.redist_key, "_", "-");
  return name.family().has_generations && name.generation() != 0
             ? strf("{}={}", package, name.generation())
             : package;
}

Strings items_of(const Diagnosis& d, const fix::GetLibraries& step,
                 decltype(&package_for) item_for) {
  std::set<std::string> items;
  for (const std::string& name : step.names)
    items.insert(item_for(d, step, LibraryName::parse(name).value()));
  return {items.begin(), items.end()};
}

class CommandWriter {
 public:
  explicit CommandWriter(const Diagnosis& diagnosis) : d_(diagnosis) {}

  Strings instructions;
  mutable bool installs = false;      // a command runs the environment's installer
  mutable std::string without_curig;  // what to do instead, if a step takes the curig command

  std::string operator()(const fix::Advice& step) {
    return say(or_else(step.text, step.without_curig));
  }
  std::string operator()(const fix::ShellCommand& step) const {
    return or_else(step.command, step.without_curig);
  }

  std::string operator()(const fix::InstallPackages& step) const {
    Strings arguments = step.requirements;
    if (!step.index.empty()) arguments.insert(arguments.end(), {"--index-url", step.index});
    return pip(step.options.empty() ? "install" : "install " + step.options, arguments);
  }

  std::string operator()(const fix::InstallApart& step) const {
    return pip("install --no-deps --target " +
                   shell_quote(absolute_path(d_.subject.sites.at(0), kApartFolder)),
               step.requirements);
  }

  std::string operator()(const fix::UninstallPackages& step) const {
    return pip("uninstall", step.projects);
  }

  std::string operator()(const fix::Reinstall& step) {
    const Distribution& wheel = *step.wheel;
    if (auto command = again_by_conda(wheel.folder() + "/METADATA")) return *command;
    if (const auto origin = origin_of(wheel); origin && !origin->can_be_had(d_.survey.root())) {
      if (!wheel.nvidia_package())
        return say(
            strf("install {} again from where it came, which is {}", wheel.title(), origin->url));
    } else if (origin) {
      return pip("install --force-reinstall --no-deps", {origin->url});
    }
    const std::string pinned = strf("{}=={}", wheel.project, wheel.version.str());
    const auto top = environment_holding(d_.survey.root(), wheel.site);
    if (wheel.nvidia_package() && top)
      return or_else(
          strf("curig wheels {} --install --python {}", shell_quote(pinned), shell_quote(*top)),
          strf("install {} again", wheel.title()));
    return pip("install --force-reinstall --no-deps", {pinned});
  }

  std::string operator()(const fix::Restore& step) {
    if (const Distribution* wheel = d_.wheel_of(step.path)) return (*this)(fix::Reinstall{wheel});
    if (auto command = again_by_conda(step.path)) return *command;
    const std::string top = parent_of(dir_name(step.path));
    const std::string manifest = d_.survey.root().read(absolute_path(top, kPrefixManifest), 4096);
    const auto kind = kind_in_manifest(manifest);
    if (!kind && (manifest.empty() || base_name(top) != ".curig"))
      return say(strf("reinstall the package that {} came from", step.path));
    const std::string restore = strf("restore {}", step.path);
    if (kind == PrefixKind::pin) {
      const auto name = LibraryName::parse(base_name(step.path));
      return or_else(strf("curig pin {}{} --fetch", shell_quote(top),
                          name ? strf(" --with {}", name->package) : ""),
                     restore);
    }
    if (kind == PrefixKind::bundle) return say(strf("unpack or build {} again", top));
    return or_else(strf("curig sync --target {}", shell_quote(top)), restore);
  }

  std::string operator()(const fix::RemoveFile& step) const {
    return "rm " + shell_quote(step.path);
  }

  std::string operator()(const fix::GetLibraries& step) const {
    if (is_native_in_conda(d_))
      return strf("conda install -p {} {} cuda-version={}", shell_quote(d_.subject.conda_top()),
                  quoted_words(items_of(d_, step, conda_package_for)), major_to_get(d_, step));
    return takes_wheels()
               ? pip("install", wheels_for(d_, step))
               : or_else(into_project(items_of(d_, step, package_for), major_to_get(d_, step)),
                         advice_to_install(step.names, step.cuda));
  }

  std::string operator()(const fix::GetPackage& step) const {
    return takes_wheels()
               ? pip("install --force-reinstall", {wheel_for(step)})
               : or_else(into_project({std::string(step.package)}, step.cuda.value_or(kOldestCuda)),
                         advice_to_install({std::string(step.package)}, step.cuda));
  }

  std::string operator()(const fix::Prepend& step) const {
    Strings entries;
    for (const std::string& entry : step.entries) entries.push_back(d_.survey.tidy(entry));
    return strf("export {0}={1}${{{0}:+:${0}}}", step.variable, shell_quote(join(entries, ":")));
  }

  std::string operator()(const fix::LinkPlainNames& step) const {
    std::string command = "mkdir -p ~/.local/lib/links";
    for (const std::string& path : step.paths) {
      const std::string_view name = base_name(path);
      command += strf(" && ln -sf {} ~/.local/lib/links/{}", shell_quote(path),
                      shell_quote(name.substr(0, name.rfind(".so.") + 3)));
    }
    return command +
           " && export LD_LIBRARY_PATH=~/.local/lib/links${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}";
  }

  std::string operator()(const fix::DropEntry& step) const {
    const std::string rest = without(step, d_.survey.variable(step.variable).value_or(""));
    return rest.empty() ? strf("unset {}", step.variable)
                        : (*this)(fix::SetVariable{step.variable, rest});
  }

  std::string operator()(const fix::SetVariable& step) const {
    return strf("export {}={}", step.name, shell_quote(step.value));
  }

  std::string operator()(const fix::RunWithCurig& /*step*/) const {
    const Subject& subject = d_.subject;
    const bool names_target = subject.kind == Subject::Kind::library;
    std::string program = d_.survey.program;
    if (names_target && !subject.environment.empty()) program = subject.environment + "/bin/python";
    return or_else(strf("curig run --fetch {}-- {}",
                        names_target ? strf("--for {} ", shell_quote(subject.path)) : "",
                        program.empty() ? "\"$SHELL\"" : shell_quote(program)),
                   advice_to_install({}, d_.cuda_major()));
  }

 private:
  std::string or_else(std::string text, const std::string& plain) const {
    if (without_curig.empty()) without_curig = plain;
    return text;
  }

  std::string say(std::string text) {
    instructions.push_back(std::move(text));
    return "";
  }

  // A link in lib/ is often one package's, and the file that it leads to another's.
  [[nodiscard]] std::optional<std::string> again_by_conda(const std::string& path) const {
    const std::string real = d_.survey.root().real(path).value_or(path);
    const auto top = environment_holding(d_.survey.root(), real);
    const auto owner = top ? conda_owner(d_.survey, *top, real) : std::nullopt;
    if (!top || !owner) return std::nullopt;
    return strf("conda install --force-reinstall -p {} {}", shell_quote(*top),
                shell_quote(owner->spec()));
  }

  [[nodiscard]] bool takes_wheels() const { return !d_.subject.sites.empty(); }

  // pip or uv, whichever the environment has.
  [[nodiscard]] std::string pip(std::string_view verb, const Strings& requirements) const {
    installs = true;
    const std::string& top = d_.subject.environment;
    const bool has_own =
        !top.empty() && (d_.survey.program.empty() || d_.survey.root().exists(top + "/bin/python"));
    const std::string python = has_own ? shell_quote(top + "/bin/python")
                               : is_python_name(d_.survey.program) ? shell_quote(d_.survey.program)
                                                                   : "python";
    if (installer_that_owns(d_.survey.root(), top, d_.wheels()) == InstallerKind::uv)
      return strf("uv pip {} --python {} {}", verb, python, quoted_words(requirements));
    return strf("{} -m pip {}{} {}", python, verb, verb == "uninstall" ? " -y" : "",
                quoted_words(requirements));
  }

  const Diagnosis& d_;
};

std::string commands_of(const Fix& fix, CommandWriter& writer) {
  Strings commands;
  for (const fix::Step& step : fix) commands.push_back(std::visit(writer, step));
  std::erase(commands, "");
  return join(commands, " && ");
}

template <typename Step>
void merge_lists(Fix& fix, const fix::Step& step, Strings Step::*list) {
  const Step* other = std::get_if<Step>(&step);
  if (other == nullptr) return;
  for (fix::Step& own : fix) {
    Step* same = std::get_if<Step>(&own);
    if (same == nullptr) continue;
    for (const std::string& item : other->*list) {
      if (!holds(same->*list, item)) (same->*list).push_back(item);
    }
  }
}

}  // namespace

fix::Step put_on_library_path(Strings folders) {
  return fix::Prepend{"LD_LIBRARY_PATH", std::move(folders)};
}

fix::Step displace(const Candidate& winner, const std::string& better) {
  if (winner.rule == SearchStep::library_path) return fix::DropEntry{"LD_LIBRARY_PATH", winner.via};
  if (winner.rule == SearchStep::preload) return fix::DropEntry{"LD_PRELOAD", winner.via};
  if (better.empty()) return fix::RunWithCurig{};
  const bool yields_to_the_variable = winner.rule == SearchStep::runpath ||
                                      winner.rule == SearchStep::cache ||
                                      winner.rule == SearchStep::default_folder;
  return yields_to_the_variable ? put_on_library_path({parent_of(better)})
                                : fix::Prepend{"LD_PRELOAD", {better}};
}

bool set_variables(const fix::Step& step, Environment& variables) {
  if (const auto* set = std::get_if<fix::SetVariable>(&step)) {
    variables[set->name] = set->value;
  } else if (const auto* drop = std::get_if<fix::DropEntry>(&step)) {
    variables[drop->variable] = without(*drop, variables[drop->variable]);
  } else if (const auto* prepend = std::get_if<fix::Prepend>(&step)) {
    std::string& value = variables[prepend->variable];
    value = join(prepend->entries, ":") + (value.empty() ? "" : ":") + value;
  } else {
    return false;
  }
  return true;
}

bool predates_wheels(const fix::Step& step) {
  const auto* libraries = std::get_if<fix::GetLibraries>(&step);
  const auto is_old = [](const std::string& name) {
    const auto library = LibraryName::parse(name);
    return library && library->predates_wheels();
  };
  return libraries != nullptr && ((libraries->cuda && libraries->cuda < kOldestCuda) ||
                                  std::ranges::any_of(libraries->names, is_old));
}

void advise_on_old_libraries(Finding& finding, std::string_view user) {
  std::erase_if(finding.alternatives,
                [](const Fix& other) { return std::ranges::any_of(other, predates_wheels); });
  for (fix::Step& step : finding.fix) {
    if (!predates_wheels(step)) continue;
    finding.cause += " from before wheels";  // so that it is not joined to one that wheels cure
    step = fix::Advice{
        strf("NVIDIA has no wheels this old; use a newer build of {}, or get these libraries from "
             "conda-forge's cudatoolkit and cudnn, and put their folder on LD_LIBRARY_PATH",
             user)};
  }
}

bool is_native_in_conda(const Diagnosis& d) {
  return std::ranges::all_of(d.processes, [](auto& one) { return one.package == nullptr; }) &&
         d.subject.kind != Subject::Kind::library && !site_holding(d.subject.path) &&
         d.survey.root().exists(d.subject.conda_top() + "/conda-meta");
}

uint64_t major_to_get(const Diagnosis& d, const fix::GetLibraries& step) {
  if (step.cuda) return *step.cuda;
  const auto known = d.driver.cuda ? d.driver.cuda->part(0) : kNewestKnownCuda;
  Majors majors{0, std::max(known, kOldestCuda)};
  for (const std::string& name : step.names)
    majors = majors & LibraryName::parse(name).value().majors();
  // A name such as libcurand.so.10 serves several majors, and the target has often chosen one.
  std::vector<CudaMajor> chosen;
  const std::string_view package = LibraryName::parse(step.names.at(0)).value().package;
  for (const Distribution* wheel : d.wheels()) {
    for (const Requirement& one : wheel->requirements()) {
      if (is_cuda_wheel(one.project) && package_identity(one.project) == package &&
          applies_with(one))
        chosen.push_back(spelled_major(one.project).or_else(kNewestKnownCuda));
    }
  }
  chosen.push_back(d.cuda_major());
  if (!d.subject.environment.empty())
    chosen.push_back(cuda_of_conda(d.survey, d.subject.environment));
  for (const Distribution* wheel : d.wheels()) chosen.push_back(major_in_project(wheel->project));
  for (const CudaMajor major : chosen) {
    if (major >= kOldestCuda && majors.admits(major)) return *major;
  }
  return std::max(majors.first, std::min(majors.last, kNewestKnownCuda));
}

Strings wheels_for(const Diagnosis& diagnosis, const fix::GetLibraries& libraries) {
  return items_of(diagnosis, libraries, requirement_for);
}

std::string wheel_for(const fix::GetPackage& package) {
  const auto& release = package.release;
  return find_component(package.package)->wheel_project(package.cuda.value_or(kOldestCuda)) +
         (release ? strf("=={}.{}.*", release->part(0), release->part(1)) : "");
}

void merge_fix(Fix& fix, const Fix& other) {
  for (const fix::Step& step : other) {
    merge_lists(fix, step, &fix::GetLibraries::names);
    merge_lists(fix, step, &fix::Prepend::entries);
    merge_lists(fix, step, &fix::LinkPlainNames::paths);
    if (std::holds_alternative<fix::RemoveFile>(step)) fix.insert(fix.begin(), step);
  }
}

std::vector<Fix> Finding::remedies() const {
  std::vector<Fix> all = alternatives;
  all.insert(all.begin(), fix);
  for (Fix& steps : all)
    std::erase_if(steps, [](auto& step) { return std::holds_alternative<fix::Advice>(step); });
  std::erase_if(all, [](const Fix& steps) {
    return steps.empty() || std::any_of(steps.begin(), steps.end(), [](auto& step) {
             return std::holds_alternative<fix::ShellCommand>(step) ||
                    std::holds_alternative<fix::LinkPlainNames>(step);
           });
  });
  return all;
}

std::string advice_to_install(const Strings& names, CudaMajor cuda) {
  Strings titles;
  for (const std::string& name : names) {
    const auto library = LibraryName::parse(name);
    const LibraryFamily* family = library ? &library->family() : family_of_package(name);
    std::string title(family != nullptr ? family->title : name);
    if (library && family->has_generations && library->generation() != 0)
      title += strf(" {}", library->generation());
    if (!holds(titles, title)) titles.push_back(std::move(title));
  }
  return strf(
      "install {}{}, from https://developer.nvidia.com or your distribution, and put the "
      "folder of those libraries on LD_LIBRARY_PATH",
      titles.empty() ? "one whole set of NVIDIA's libraries" : join(titles, " and "),
      cuda ? strf(" for CUDA {}", cuda) : "");
}

std::string command_for(const Diagnosis& diagnosis, const Fix& fix) {
  CommandWriter writer(diagnosis);
  return commands_of(fix, writer);
}

void spell_out(const Diagnosis& diagnosis, Finding& finding) {
  CommandWriter writer(diagnosis);
  finding.command = redact_urls(commands_of(finding.fix, writer));
  if (writer.installs && !finding.afterwards.empty())
    finding.command += " && " + commands_of(finding.afterwards, writer);
  if (diagnosis.subject.is_frozen && writer.installs) {
    writer.instructions.push_back(
        strf("where it was built, run `{}`, and freeze it again with those files",
             std::exchange(finding.command, "")));
  }
  // A script's own setting wins over the shell's.
  for (const auto& [name, value] : diagnosis.subject.variables) {
    if (!has_any(finding.command, strf("unset {0}|export {0}=", name))) continue;
    writer.instructions.push_back(strf("remove the line of {} that sets {}, and run `{}`",
                                       diagnosis.subject.script, name,
                                       std::exchange(finding.command, "")));
  }
  finding.instruction = redact_urls(join(writer.instructions, "; "));
  finding.advice = redact_urls(writer.without_curig);
  finding.message = redact_urls(finding.message);
  for (std::string& line : finding.evidence) line = redact_urls(line);
}

std::string Finding::shell_line() const {
  if (instruction.empty()) return command;
  return strf("{}{}echo {}", command, command.empty() ? "" : " && ",
              shell_quote(replace_all(printable(instruction), "\n", " ")));
}

}  // namespace curig
