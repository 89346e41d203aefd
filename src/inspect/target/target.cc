#include "inspect/target/target.h"

#include <algorithm>

#include "base/rel_path.h"
#include "catalog/frameworks.h"
#include "inspect/loader/places.h"
#include "inspect/loader/programs.h"
#include "inspect/target/fix.h"
#include "inspect/target/notebook.h"
#include "inspect/target/thin_site.h"

namespace curig {
namespace {

using SubjectKind = Subject::Kind;

// The variables that a script can set for itself. The loader has read its own by then. None of
// these may name code for the driver to load, since doctor's probe of the driver gets them too.
constexpr std::string_view kReadLate =
    "CUDA_VISIBLE_DEVICES CUDA_HOME CUDA_PATH XLA_FLAGS JAX_PLATFORM* NUMBA_*CUDA* TRITON_*_PATH "
    "BNB_CUDA_VERSION TORCH_CUDA_ARCH_LIST";

void join_environment(Survey& survey, const std::string& path, Subject& subject) {
  if (const auto top = environment_holding(survey.root(), path)) {
    subject.environment = *top;
    subject.sites = sites_of(survey.files, *top);
  }
  if (const auto site = site_holding(path);
      site && !holds(subject.sites, *site) &&
      (site->ends_with("-packages") || holds(survey.files.names(*site), "nvidia"))) {
    subject.sites.insert(subject.sites.begin(), *site);
  }
}

Subject folder_subject(Survey& survey, const std::string& path) {
  const Strings& names = survey.files.names(path);
  // A whole bundle of a frozen program is judged as that program, on the bundle's libraries.
  if (holds(names, "curig.manifest") && holds(names, "libexec") && !holds(names, "thin")) {
    if (Subject frozen = folder_subject(survey, path + "/libexec"); frozen.is_frozen) {
      frozen.enforced_folder = path + "/lib";
      return frozen;
    }
  }
  // PyInstaller's program imports from this folder.
  for (const std::string& inner : {path + "/_internal", path}) {
    if (!survey.root().exists(inner + "/base_library.zip")) continue;
    return {.kind = SubjectKind::environment, .path = path, .sites = {inner}, .is_frozen = true};
  }
  const auto is_dist = [](const std::string& name) { return name.ends_with(".dist-info"); };
  const bool is_python = holds(names, "pyvenv.cfg") || path.ends_with("-packages") ||
                         std::any_of(names.begin(), names.end(), is_dist) ||
                         !sites_of(survey.files, path).empty();
  if (is_python) return python_subject(survey, path);
  for (const auto& [file, inside] : {NamedList{"pyproject.toml", "/.venv"},
                                     {"pyproject.toml", "/.pixi/envs/default"},
                                     {"pixi.toml", "/.pixi/envs/default"}}) {
    const std::string top = path + std::string(inside);
    if (holds(names, file) && !sites_of(survey.files, top).empty())
      return python_subject(survey, top);
  }
  for (const Place& place : places_at(survey, path, "")) {
    for (const Copy& copy : copies_in(survey.files, place.folders)) {
      if (const Elf& elf = survey.files.object(copy.path).elf;
          elf.is_good() && !copy.name.is_driver())
        return {.kind = SubjectKind::prefix, .path = path, .machine = elf.machine};
    }
  }
  return {SubjectKind::prefix, path};
}

// A script gets the Python that it names by path, and otherwise the default one.
std::string python_for_script(Survey& survey, const std::string& script) {
  std::string named = program_behind(survey, script);
  const bool is_chosen = !contains(split(survey.root().read(script, 256), '\n')[0], "/env ");
  if (named != script && is_chosen && is_python_name(named)) {
    // A script that is given to Python by its name may keep any first line.
    if (survey.root().exists(named)) return named;
    if (!script.ends_with(".py"))
      throw Error(ErrorKind::usage, strf("{} starts with {}, which is not there", script, named),
                  "its environment was moved or removed, so install it again");
  }
  if (auto python = default_python(survey, parent_of(script))) return *python;
  throw Error(ErrorKind::usage, strf("there is no Python to judge {} with", script),
              "activate its environment");
}

// Such a script gets its packages only as it starts.
void refuse_own_environment(Survey& survey, const std::string& path, std::string_view text) {
  const std::string_view first = text.substr(0, text.find('\n'));
  const auto refusal = [&](std::string_view what, std::string_view starter) {
    return Error(ErrorKind::usage, strf("{} {}, which only a run shows", path, what),
                 strf("curig doctor --trace -- {}{}", starter, shell_quote(path)));
  };
  if (text.substr(first.size()).starts_with("\nPK\3\4"))
    throw refusal("is a zip application with packages of its own", "");
  const bool is_active = survey.variable("VIRTUAL_ENV") || survey.variable("CONDA_PREFIX");
  if ((text.starts_with("# /// script") || contains(text, "\n# /// script")) &&
      contains(text, "\n# dependencies") && (contains(first, "uv run") || !is_active))
    throw refusal("declares an environment of its own", "uv run ");
}

Subject script_subject(Survey& survey, const std::string& path) {
  constexpr size_t kLargest = size_t{256} << 20U;
  const ElfFile& file = survey.files.object(path);
  if (file.error != 0) throw io_error("read", path, file.error);
  Strings sources;
  std::optional<std::string> python;
  const Dialect dialect = path.ends_with(".ipynb") ? Dialect::ipython : Dialect::python;
  if (dialect == Dialect::ipython) {
    Notebook notebook = read_notebook(survey.root().open(path, file.status), path);
    sources = std::move(notebook.cells);
    python = python_of_kernel(survey, notebook.kernel);
  } else {
    if (static_cast<size_t>(file.status.st_size) > kLargest)
      throw Error(ErrorKind::usage, strf("{} is larger than {}", path, human_size(kLargest)));
    sources.push_back(survey.root().read(path, kLargest));
    refuse_own_environment(survey, path, sources[0]);
    if (holds(sources[0], '\0'))
      throw Error(ErrorKind::usage, strf("{} has NUL bytes, which Python refuses", path),
                  "save it as UTF-8");
  }
  Subject subject = python_subject(survey, python ? *python : python_for_script(survey, path));
  subject.script = path;
  subject.imports.emplace();
  for (const std::string& source : sources) {
    std::ranges::move(scan_imports(source, dialect), std::back_inserter(*subject.imports));
    scan_variables(source, dialect, subject.variables);
  }
  std::erase_if(subject.variables, [](auto& one) { return !matches_any(kReadLate, one.first); });
  return subject;
}

// A file that is no ELF file is a damaged library only if its name is a library's.
void refuse_other_formats(Survey& survey, const std::string& path) {
  const std::string name(base_name(path));
  const std::string start = survey.root().read(path, 512);
  if (start.starts_with("\177ELF") || contains(name, ".so") || is_python_lock(path) ||
      survey.files.object(path).error != 0)
    return;
  if (name.ends_with(".service"))
    throw Error(ErrorKind::usage, strf("{} is a service's unit, which doctor does not judge", path),
                "start the service, and give its process to curig doctor --pid");
  constexpr std::array<NamedList, 8> kFormats{
      {{"*.txt *.in", "a requirements file"},
       {"pyproject.toml setup.cfg Pipfile", "a Python project's file"},
       {"*.yml *.yaml", "a YAML file"},
       {"*.toml", "a TOML file"},
       {"*.json", "a JSON file"},
       {"*Dockerfile* Containerfile", "a Dockerfile"},
       {"*.whl *.conda *.deb *.rpm", "a package"},
       {"*.zip *.jar *.war *.tar *.tar.* *.tgz *.sif", "an archive"}}};
  const auto format =
      std::ranges::find_if(kFormats, [&](auto& row) { return matches_any(row.name, name); });
  if (format == kFormats.end() && (start.empty() || holds(start, '\0'))) return;
  throw Error(
      ErrorKind::usage,
      strf("{} is {}, which doctor does not judge", path,
           format != kFormats.end() ? format->list : "a text file"),
      "install or unpack it, and name the result; doctor also reads a uv.lock and an image");
}

Subject file_subject(Survey& survey, const std::string& named) {
  const std::string path = program_behind(survey, named);
  const bool is_script = named.ends_with(".py") || named.ends_with(".ipynb") ||
                         (is_python_name(path) && !is_python_name(named));
  if (is_script) return script_subject(survey, named);
  if (is_python_name(path)) return python_subject(survey, path);
  // A bundle's launcher starts the program of its name in libexec/, or the one that
  // launch/programs names, on lib/.
  const std::string real = survey.root().real(path).value_or(path);
  const std::string top = parent_of(dir_name(real));
  const std::string place = survey.root().read(strf("{}/launch/programs/{}", top, base_name(real)));
  if (const std::string inner = place.empty() ? strf("{}/libexec/{}", top, base_name(real))
                                              : absolute_path(top, trim(place));
      base_name(dir_name(real)) == "bin" && survey.root().real(inner) != real &&
      survey.root().exists(top + "/curig.manifest") && survey.root().exists(inner)) {
    Subject subject = file_subject(survey, inner);
    subject.enforced_folder = top + "/lib";
    return subject;
  }
  const Elf& elf = survey.files.object(path).elf;
  if (elf.is_good() && !elf.is_64_bit) {
    throw Error(ErrorKind::usage, strf("{} is built for {}, and CUDA is only for 64-bit programs",
                                       path, elf.architecture()));
  }
  if (path != named || (named.ends_with(".sh") && !elf.is_good())) {
    throw Error(ErrorKind::usage,
                strf("{} is a script for {}, and what it starts cannot be told", named,
                     path != named ? path : "a shell"),
                strf("run it under doctor: curig doctor --trace -- {}{}",
                     path != named ? "" : "bash ", shell_quote(named)));
  }
  refuse_other_formats(survey, path);
  const bool is_program =
      elf.is_good() && (elf.is_program || (!elf.interpreter.empty() && elf.soname.empty()));
  Subject subject{is_program ? SubjectKind::program : SubjectKind::library, path};
  if (is_program) subject.program = path;
  if (elf.is_good()) subject.machine = elf.machine;
  join_environment(survey, path, subject);
  return subject;
}

std::string link_in_proc(const std::string& path) {
  std::error_code failure;
  const fs::path text = fs::read_symlink(path, failure);
  if (!failure) return text;
  throw io_error("read", path, failure.value())
      .or_hint("run curig as that process's user, or as root");
}

Subject find_subject(Survey& survey, const std::string& target) {
  std::string path = absolute_path(survey.working_folder, target);
  if (target.empty()) {
    const auto top = default_environment(survey, survey.working_folder);
    if (!top) return {};
    path = *top;
  }
  path = survey.tidy(path);
  if (survey.files.object(path).is_absent()) {
    const auto found = contains(target, "/") ? std::nullopt : survey.find_on_path(target);
    if (!found) {
      throw Error(ErrorKind::usage, strf("there is no {}", ticked(target)),
                  "name a program, a library, a Python environment or a prefix");
    }
    path = *found;
  }
  return survey.root().is_folder(path) ? folder_subject(survey, path) : file_subject(survey, path);
}

void narrow_to_imports(Survey& survey, Subject& subject, const Strings& modules) {
  if (subject.kind != SubjectKind::environment)
    throw Error(ErrorKind::usage, "--import needs a Python environment",
                "name one, or activate it");
  Modules installed(survey, subject.sites);
  if (!subject.imports) subject.imports.emplace();
  for (const std::string& module : modules) {
    if (!is_made_of(module, "._") || module.empty() ||
        !installed.find(std::string(split(module, '.')[0]))) {
      throw Error(ErrorKind::usage, strf("{} has no module {}", subject.path, ticked(module)),
                  "give the name that follows `import`, which may not be the package's");
    }
    subject.imports->push_back({.module = module});
  }
}

Subject subject_of_command(Survey& survey, const std::string& program) {
  const auto path = survey.path_of_command(program);
  if (!path || !survey.root().exists(*path))
    throw Error(ErrorKind::usage, strf("there is no program {}", ticked(program)));
  const std::string behind = program_behind(survey, *path);
  if (is_python_name(behind)) return python_subject(survey, behind);
  return {.kind = SubjectKind::program,
          .path = survey.tidy(*path),
          .program = survey.files.object(behind).elf.is_good() ? behind : ""};
}

Subject process_subject(Survey& survey) {
  Subject subject{SubjectKind::process, survey.program};
  for (const std::string& path : survey.loaded) {
    if (subject.sites.empty()) join_environment(survey, path, subject);
  }
  return subject;
}

Survey survey_process(uint64_t pid) {
  const std::string folder = strf("/proc/{}", pid);
  if (!is_folder(folder)) throw Error(ErrorKind::usage, strf("there is no process {}", pid));
  Viewpoint view{.program = link_in_proc(folder + "/exe")};
  view.environment = parse_environment(Root().read(folder + "/environ"));
  view.working_folder = link_in_proc(folder + "/cwd");
  std::error_code ignored;
  const bool shares_files = fs::read_symlink(folder + "/ns/mnt", ignored) ==
                            fs::read_symlink("/proc/self/ns/mnt", ignored);
  const std::string maps = Root().read(folder + "/maps", size_t{256} << 20U);
  for (const std::string_view line : words(maps, '\n')) {
    const size_t slash = line.find('/');
    const auto fields = words(line.substr(0, slash));
    if (slash == line.npos || fields.size() < 2 || !contains(fields[1], "x")) continue;
    const std::string path(line.substr(slash));
    if (path != view.program && !holds(view.loaded, path)) view.loaded.push_back(path);
  }
  return {Survey(shares_files ? Root() : Root(folder + "/root"), {}), std::move(view)};
}

Viewpoint viewpoint_of(Survey& from, const Subject& subject, const Hook& hook) {
  Viewpoint view = from.viewpoint();
  if (!subject.program.empty()) view.program = subject.program;
  if (subject.machine != 0) view.machine = subject.machine;
  if (const Elf& elf = from.files.object(subject.program).elf; elf.is_good())
    view.machine = elf.machine;
  // PyInstaller's program puts its folder on the loader's path.
  if (subject.is_frozen) set_variables(put_on_library_path(subject.sites), view.environment);
  if (subject.is_python() && !subject.enforced_folder.empty())
    set_variables(put_on_library_path({subject.enforced_folder}), view.environment);
  // A variable that the hook sets for one package is taken to be set for all of them.
  for (const HookLine& line : hook.in_force) {
    if (!line.loads() && contains(line.argument, "="))
      set_variables(fix::Prepend{line.variable(), {line.value()}}, view.environment);
  }
  for (const auto& [name, value] : subject.variables) view.environment[name] = value;
  return view;
}

}  // namespace

// A thin environment is judged as it will be on a GPU machine, with the wheels that it has put off.
struct Target::Sight {
  Sight(Survey& from, const Subject& subject) {
    Phantoms phantoms;
    for (const std::string& site : subject.is_python() ? subject.sites : Strings()) {
      sort_hook(from, site, hook);
      if (!has_thin_hook(from.root(), site)) continue;
      const ThinSite thin = ThinSite::read(from, site);
      phantoms.merge(thin.as_phantoms(from));
      std::ranges::copy(thin.as_hook_lines(), std::back_inserter(hook.thin));
    }
    survey = std::make_shared<Survey>(
        phantoms.empty()
            ? from
            : Survey(from.root().with(std::move(phantoms)), {}, from.files.fact_cache()),
        viewpoint_of(from, subject, hook));
  }

  Hook hook;
  std::shared_ptr<Survey> survey;
};

Target::Target(Survey& from, Subject judged, Assumptions given)
    : Target(Sight(from, judged), std::move(judged), std::move(given)) {}

Target::Target(Sight sight, Subject&& judged, Assumptions&& given)
    : subject(std::move(judged)),
      assumptions(std::move(given)),
      hook(std::move(sight.hook)),
      shared_(std::move(sight.survey)),
      survey(*shared_) {}

Target Target::read_again(Root root, Environment variables) const {
  Survey other(Survey(std::move(root), {}),
               {std::move(variables), survey.working_folder, survey.machine, survey.program});
  return {other, subject, assumptions};
}

Target find_target(const Survey& machine, const TargetRequest& request) {
  if (!request.program.empty() && (request.target || !request.imports.empty()))
    throw Error(ErrorKind::usage,
                "--trace takes a program to run, or an environment, and not both");
  const Survey own = request.pid ? survey_process(*request.pid) : machine;
  Viewpoint view = own.viewpoint();
  Assumptions assumptions = request.assumptions;
  for (const auto& [name, value] : request.variables) {
    view.environment[name] = value;
    assumptions.stated_variables.push_back(name);
    if (name == "LD_LIBRARY_PATH") assumptions.library_path = value;
  }
  Survey survey(own, std::move(view));
  Subject subject = !request.program.empty() ? subject_of_command(survey, request.program[0])
                    : request.pid            ? process_subject(survey)
                                             : find_subject(survey, request.target.value_or(""));
  if (!request.imports.empty()) narrow_to_imports(survey, subject, request.imports);
  subject.project_dirs = request.project_dirs;
  subject.is_in_image = request.is_in_image;
  return {survey, std::move(subject), std::move(assumptions)};
}

Subject python_subject(Survey& survey, const std::string& path) {
  Subject subject{SubjectKind::environment, path};
  join_environment(survey, path, subject);
  if (subject.environment.empty() && subject.sites.empty()) {
    subject.environment = path;
    subject.sites = sites_of(survey.files, path);
    if (subject.sites.empty()) subject = {SubjectKind::environment, path, "", {path}};
  }
  for (const std::string& python :
       {path, subject.environment + "/bin/python", subject.environment + "/bin/python3"}) {
    if (survey.files.object(python).elf.is_good() && !subject.environment.empty()) {
      subject.program = python;
      break;
    }
  }
  if (!subject.environment.empty() && !site_holding(path)) {
    if (Strings sites = import_path_of(survey, subject.environment, subject.program);
        !sites.empty())
      subject.sites = std::move(sites);
  }
  return subject;
}

std::optional<std::string> default_python(Survey& survey, const std::string& folder) {
  if (auto top = default_environment(survey, folder)) return top;
  for (const char* name : {"python", "python3"}) {
    if (const auto path = survey.find_on_path(name)) return program_behind(survey, *path);
  }
  return std::nullopt;
}

bool is_python_lock(const fs::path& path) {
  const std::string name = path.filename();
  return is_regular(path) &&
         (name.ends_with(".lock") || (name.starts_with("pylock") && name.ends_with(".toml")));
}

}  // namespace curig
