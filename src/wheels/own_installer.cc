#include "wheels/own_installer.h"

namespace curig {

OwnInstaller::OwnInstaller(InstallerKind kind, const Python& python, const Origins& origins,
                           const std::string& index, Reporter& reporter)
    : kind_(kind),
      filter_{python},
      origins_(origins),
      inquiry_{sources_, filter_, origins_},
      runner_(inquiry_, reporter) {
  if (index.empty()) return;
  origins_.index = Url::parse(index);
  origins_.is_index_a_guess = origins_.pip_if_unreachable = false;
}

Command OwnInstaller::uv_install() const {
  Command command =
      runner_.command_of({"uv", "pip", "install", "--color=never", "--no-python-downloads",
                          "--python=" + filter_.python.interpreter});
  runner_.add_sources_for_uv(command);
  return command;
}

// Building an extension from its sources can take hours, so that is left to the user.
Outcome OwnInstaller::run(Command command, const Strings& requirements) {
  command.arguments.insert(
      command.arguments.end(),
      {"--only-binary=:all:", "--requirement=" + runner_.file_of("wanted.txt", requirements)});
  command.environment.insert_or_assign("PYTHONDONTWRITEBYTECODE", "1");
  Outcome outcome = runner_.run(command);
  if (outcome.status == 0) return outcome;
  throw Error(ErrorKind::usage,
              strf("{} cannot install it{}", kind_ == InstallerKind::uv ? "uv" : "pip",
                   last_lines(outcome.output)));
}

Strings OwnInstaller::changes_for(const Strings& requirements, const Strings& constraints) {
  const bool is_uv = kind_ == InstallerKind::uv;
  Command command = is_uv ? uv_install() : runner_.pip_dry_run();
  if (is_uv) command.arguments.emplace_back("--dry-run");
  command.arguments.push_back("--constraint=" + runner_.file_of("kept.txt", constraints));
  // uv makes this file even in a dry run.
  const fs::path lock = fs::path(filter_.python.interpreter).parent_path().parent_path() / ".lock";
  const std::unique_ptr<const fs::path, void (*)(const fs::path*)> litter(
      is_uv && !link_status(lock) ? &lock : nullptr,
      [](const fs::path* path) { std::remove(path->c_str()); });
  const Outcome outcome = run(std::move(command), requirements);
  Strings pins;
  for (const PlannedPackage& package : is_uv ? PlannedPackages() : runner_.read_output())
    pins.push_back(strf("{}=={}", package.project, package.version));
  for (std::string_view line : words(outcome.output, '\n')) {
    if (is_uv && eat_prefix(line, " + ")) pins.emplace_back(words(line).at(0));
  }
  return pins;
}

void OwnInstaller::install_below(const fs::path& folder, const Strings& pins) {
  Command command = kind_ == InstallerKind::uv
                        ? uv_install()
                        : runner_.pip_command({"-m", "pip", "install", "--ignore-installed",
                                               "--no-compile", "--no-warn-script-location"});
  command.arguments.insert(command.arguments.end(), {"--no-deps", "--prefix=" + folder.native()});
  command.environment.insert_or_assign("PIP_USER", "0");
  run(std::move(command), pins);
}

}  // namespace curig
