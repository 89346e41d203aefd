#include "wheels/python.h"

#include <gnu/libc-version.h>
#include <unistd.h>

#include <algorithm>

#include "base/process.h"
#include "base/rel_path.h"
#include "host/machine.h"

namespace curig {
namespace {

std::optional<uint64_t> python_minor_in(std::string_view name) {
  eat_suffix(name, "t");
  return eat_prefix(name, "python3.") ? parse_unsigned(name) : std::nullopt;
}

// What the environment recorded when it was made: "3.11.7". Empty if it is not known.
std::string recorded_version(const Python& python) {
  if (python.site.empty()) return "";
  const fs::path top = fs::path(python.site).parent_path().parent_path().parent_path();
  const std::string settings = read_file(top / "pyvenv.cfg").value_or("");
  for (const std::string_view line : words(settings, '\n')) {
    const auto sides = split(line, '=');
    const auto parts = split(trim(sides.back()), '.');
    if (holds(words("version version_info"), trim(sides[0])) && parts.size() >= 3)
      return strf("{}.{}.{}", parts[0], parts[1], parts[2]);
  }
  for (const std::string& name : list_folder(top / "conda-meta")) {
    if (name.starts_with("python-3.")) return std::string(split(name, '-')[1]);
  }
  return "";
}

// The record goes stale when the system's Python is updated, so it is the second choice.
std::string ask_version(const Python& python) {
  if (::access(python.interpreter.c_str(), X_OK) != 0) return recorded_version(python);
  const Outcome outcome = run_child({.arguments = {python.interpreter, "-I", "-S", "-c",
                                                   "import sys; print(sys.version.split()[0])"},
                                     .time_limit = std::chrono::seconds(10)});
  const std::string said(trim(outcome.output));
  return Version::parse(said) ? said : recorded_version(python);
}

}  // namespace

Python Python::find(const std::optional<std::string>& named) {
  Survey survey(Root(), this_environment());
  Python python{.platform = this_platform()};
  std::optional<std::string> path = survey.variable("VIRTUAL_ENV");
  if (!path) path = survey.variable("CONDA_PREFIX");
  if (named)
    path = contains(*named, "/") || is_folder(*named) ? named : survey.find_on_path(*named);
  if (path) path = survey.tidy(absolute_path(survey.working_folder, *path));
  if (named && (!path || named->empty() || !survey.root().exists(*path))) {
    throw Error(ErrorKind::usage, strf("there is no Python {}", ticked(*named)),
                "give --python an interpreter or an environment");
  }
  if (named) python.program = *path;
  const auto top = path ? environment_holding(survey.root(), *path) : std::nullopt;
  const Strings sites = top ? sites_of(survey.files, *top) : Strings();
  if (!sites.empty() && is_under(sites[0], *top) &&
      (is_regular(*top + "/pyvenv.cfg") || is_folder(*top + "/conda-meta"))) {
    python.site = sites[0];
    python.minor = python_minor_in(base_name(dir_name(python.site)));
    python.interpreter = *top + "/bin/python";
  } else if (const auto program = named ? path : survey.find_on_path("python3")) {
    python.minor = python_minor_in(base_name(survey.root().real(*program).value_or("")));
    if (is_regular(*program)) python.interpreter = *program;
  }
  return python;
}

std::optional<uint64_t> Python::preference(const WheelName& wheel) const {
  const auto glibc = holds(wheel.platforms, "any") ? 0 : wheel.glibc_minor(platform.cpu);
  if (!glibc || *glibc > Version::parse(::gnu_get_libc_version()).value().part(1))
    return std::nullopt;
  const auto parts = split(wheel.file, '-');
  std::optional<uint64_t> fit;
  for (std::string_view tag : split(parts[parts.size() - 3], '.')) {
    const bool is_cpython = eat_prefix(tag, "cp3");
    if (!is_cpython && !eat_prefix(tag, "py3")) continue;
    const uint64_t its = parse_unsigned(tag).value_or(0);
    const bool is_exact = is_cpython && wheel.abi != "abi3";
    if (wheel.abi.ends_with('t') != site.ends_with("t/site-packages") && is_cpython) continue;
    if (!minor || (is_exact ? its == *minor : its <= *minor)) fit = 2 * its + (is_exact ? 1 : 0);
  }
  return fit ? std::optional((*fit * 1000 + *glibc) * 1000 + std::min<uint64_t>(wheel.build, 999))
             : std::nullopt;
}

bool Python::applies(std::string_view marker, const std::optional<Strings>& extras) const {
  MarkerValues values = linux_marker_values(platform.cpu, "");
  if (minor) values["python_version"] = values["python_full_version"] = strf("3.{}", *minor);
  if ((contains(marker, "python_full_version") || contains(marker, "implementation_version")) &&
      (!minor || contains(marker, strf("3.{}", *minor)))) {
    const std::string& full = full_version->get("", [&] { return ask_version(*this); });
    values.erase("python_full_version");
    if (!full.empty()) values["python_full_version"] = values["implementation_version"] = full;
  }
  if (!extras) values.erase("extra");
  const auto is_true = [&] {
    return marker.empty() || evaluate_marker(marker, values).value_or(true);
  };
  if (!extras || is_true()) return is_true();
  return std::any_of(extras->begin(), extras->end(), [&](const std::string& extra) {
    values["extra"] = extra;
    return is_true();
  });
}

std::string Python::key() const {
  return strf("3.{} {} {}", minor.value_or(0), site.ends_with("t/site-packages"),
              recorded_version(*this));
}

uint64_t cuda_major_of_wheel(std::string_view project, const Version& version) {
  if (!is_nvidia_project(project)) return 0;
  if (const auto major = spelled_major(project)) return *major;
  const Component* component = find_component(project);
  // The toolkit's wheels lost their suffix in CUDA 13, and cuFFT's own version is still 12.
  return component != nullptr && component->in_toolkit()
             ? std::max(version.part(0), kNewestKnownCuda)
             : 0;
}

}  // namespace curig
