#include "inspect/image/image_target.h"

#include <algorithm>

#include "catalog/frameworks.h"
#include "inspect/image/image_files.h"
#include "inspect/loader/programs.h"
#include "inspect/machine/machine.h"
#include "inspect/machine/shell_paths.h"

namespace curig {
namespace {

std::optional<std::string> locate_in_image(const Survey& survey, const std::string& word) {
  const auto path = survey.path_of_command(word);
  return path && survey.root().exists(*path) ? path : std::nullopt;
}

std::string started_by(Survey& survey, const StoredImage& image) {
  constexpr std::string_view kWrappers =
      "sh bash dash zsh ash busybox env tini* dumb-init gosu su-exec sleep tail uv";
  const std::string line = join(image.command, " ");  // `sh -c` has a command in one word
  for (const std::string_view word : words(line)) {
    const auto path = locate_in_image(survey, std::string(word));
    if (!path || matches_any(kWrappers, base_name(*path))) continue;
    std::string program = program_behind(survey, *path);
    if (is_python_name(program) || (program == *path && survey.files.object(program).elf.is_good()))
      return program;
  }
  return default_python(survey, survey.working_folder).value_or("");
}

// An entry point is often a script that sets the paths, and then starts the rest of the command.
Environment variables_at_start(const Survey& survey, const StoredImage& image) {
  Environment variables = survey.environment;
  for (const std::string& argument : image.command) {
    set_paths_as_shell(argument, variables);
    for (const std::string_view word : words(argument)) {
      const auto path = locate_in_image(survey, std::string(word));
      const std::string text = path ? survey.root().read(*path, size_t{64} << 10U) : "";
      const auto first = words(split(text, '\n')[0]);
      const auto is_shell = [](std::string_view part) { return trim(part).ends_with("sh"); };
      if (word.ends_with(".sh") || (text.starts_with("#!") && std::ranges::any_of(first, is_shell)))
        set_paths_as_shell(text, variables);
    }
  }
  return variables;
}

Assumptions assume_for_image(Assumptions stated) {
  if (!stated.checks_installed_driver()) return stated;
  Survey here(Root(), this_environment());
  const Machine machine = read_machine(here);
  stated.driver = machine.module_version;
  stated.gpus = machine.gpus;
  stated.no_driver = stated.checks_installed_driver();
  return stated;
}

}  // namespace

Target find_target_in(const StoredImage& image, const std::optional<std::string>& inside,
                      TargetRequest request) {
  Environment variables = request.variables;
  variables.merge(parse_environment(join(image.variables, std::string(1, '\0'))));
  variables.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
  const Survey configured(Survey(Root(files_of_image(image)), {}),
                          {std::move(variables), absolute_path("/", image.working_folder)});
  Survey survey(configured, {variables_at_start(configured, image), configured.working_folder});
  request.target = inside ? *inside : started_by(survey, image);
  request.assumptions = assume_for_image(request.assumptions);
  request.is_in_image = true;
  return find_target(survey, request);
}

}  // namespace curig
