#include "wheels/installer.h"

#include <fcntl.h>

#include <algorithm>

#include "base/process.h"
#include "base/rel_path.h"
#include "fetch/pip.h"
#include "host/survey.h"
#include "pyenv/index_setting.h"
#include "wheels/pyproject.h"
#include "wheels/uv_settings.h"

namespace curig {
namespace {

constexpr size_t kMostUnbuilt = 8;

fs::path settings_folder(const Question& question) {
  return question.projects.empty() ? fs::path(".") : question.projects[0];
}

// pip's and uv's variables, without what an earlier `curig wheels --env` has added to them.
Environment users_variables(const Inquiry& inquiry) {
  Environment variables = this_environment();
  std::erase_if(variables, [](auto& entry) {
    return !entry.first.starts_with("PIP_") && !entry.first.starts_with("UV_");
  });
  for (auto& [name, value] : variables) {
    const char separator = name == "UV_FIND_LINKS" ? ',' : ' ';
    auto items = words(value, separator);
    std::erase_if(items, [&](std::string_view item) {
      const auto url = Url::parse(item);
      const auto is_it = [&](const fs::path& file) { return real_path(file) == item; };
      return base_name(item).starts_with("curig-constraints-") ||
             (url && url->is_file() &&
              (url->local_path() == inquiry.wheelhouse || item.ends_with("/wheelhouse"))) ||
             std::any_of(inquiry.filter.overrides.begin(), inquiry.filter.overrides.end(), is_it);
    });
    value = join(items, std::string(1, separator));
  }
  return variables;
}

// Those of curig's own settings. A folder that is the index is flat, or has one for each project.
std::vector<fs::path> local_folders(const Inquiry& inquiry) {
  std::vector<fs::path> folders = inquiry.origins.folders;
  std::erase(folders, inquiry.wheelhouse);
  if (const auto& index = inquiry.origins.index; index && index->is_file()) {
    folders.push_back(index->local_path());
    for (const std::string& name : list_folder(index->local_path()))
      folders.push_back(index->local_path() / name);
  }
  std::erase_if(folders, [](const fs::path& folder) { return !is_folder(folder); });
  return folders;
}

std::string last_lines(std::string_view output) {
  constexpr size_t kMostLines = 12;
  constexpr size_t kLongestLine = 400;
  const size_t first_error = output.find("ERROR");
  auto lines = words(output.substr(first_error == output.npos ? 0 : first_error), '\n');
  if (lines.size() > kMostLines) lines.erase(lines.begin() + 2, lines.end() - (kMostLines - 2));
  std::string text;
  for (const std::string_view line : lines)
    text += "\n  " + redact_urls(trim(line)).substr(0, kLongestLine);
  return text;
}

class Asker {
 public:
  Asker(const Inquiry& inquiry, const Strings& kept, Reporter& reporter)
      : inquiry_(inquiry),
        question_(inquiry.sources.question),
        kept_(kept),
        reporter_(reporter),
        uv_settings_(UvSettings::read(settings_folder(question_))) {}

  std::optional<InstallerAnswer> ask(InstallerKind kind) {
    const bool is_uv = kind == InstallerKind::uv;
    if (is_uv ? !find_program("uv") : inquiry_.filter.python.interpreter.empty())
      return std::nullopt;
    InstallerAnswer answer{.installer = is_uv ? "uv" : "pip", .given = std::time(nullptr)};
    bool has_answer = is_uv && has_own_lock() && run(uv_export()).status == 0;
    while (!has_answer) {
      const Outcome outcome = run(is_uv ? uv_compile(answer.unbuilt) : pip_dry_run(answer.unbuilt));
      if (contains(outcome.output, "No module named 'pip'")) return std::nullopt;
      has_answer = outcome.status == 0 && is_regular(output_);
      if (has_answer) break;
      const std::string name =
          is_uv ? unbuilt_by_uv(outcome.output) : unbuilt_by_pip(outcome.output);
      if (name.empty() || holds(answer.unbuilt, name) || answer.unbuilt.size() == kMostUnbuilt) {
        throw Error(ErrorKind::usage,
                    strf("{} cannot tell what it would install for {}{}", answer.installer,
                         join(question_.sources, " "), last_lines(outcome.output)));
      }
      answer.unbuilt.push_back(name);
    }
    answer.packages = packages_in_python_lock(
        parse_toml(read_file(output_).value_or(""), answer.installer + "'s answer"), output_,
        inquiry_.filter.python);
    return answer;
  }

 private:
  Outcome run(const Command& command) {
    reporter_.detail(join(command.arguments, " "));
    Outcome outcome = run_child(command);
    reporter_.detail(outcome.output);
    return outcome;
  }

  [[nodiscard]] std::string file_of(const std::string& name, const Strings& lines) const {
    const fs::path path = scratch_.path() / name;
    File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(join(lines, "\n") + "\n");
    return path;
  }

  [[nodiscard]] Command command_of(Strings arguments) const {
    const Environment variables = users_variables(inquiry_);
    Command command{std::move(arguments), {variables.begin(), variables.end()}};
    command.environment["TMPDIR"] = scratch_.path();
    return command;
  }

  void add_folders(Command& command) const {
    for (const fs::path& folder : local_folders(inquiry_))
      command.arguments.push_back("--find-links=" + Url::from_path(folder).str());
    if (const auto& index = inquiry_.origins.index;
        (index && index->is_file()) || inquiry_.origins.net.offline)
      command.arguments.emplace_back("--no-index");
  }

  // A requirements file's own index is the installer's to read.
  [[nodiscard]] std::optional<Url> remote_index() const {
    const Origins& origins = inquiry_.origins;
    const bool is_left_alone = inquiry_.sources.index || origins.is_index_a_guess ||
                               !origins.index || origins.index->is_file();
    return is_left_alone ? std::nullopt : origins.index;
  }

  // `uv sync` installs from it, if it is fresh.
  [[nodiscard]] bool has_own_lock() const {
    return question_.sources.size() == 1 && question_.projects.size() == 1 &&
           question_.overrides.empty() && is_regular(question_.projects[0] / "uv.lock");
  }

  [[nodiscard]] Command uv_command(Strings arguments) const {
    Command command = command_of(std::move(arguments));
    command.arguments.insert(
        command.arguments.end(),
        {"--quiet", "--color=never", "--no-python-downloads", "--format=pylock.toml",
         "--output-file=" + output_.native(), "--project=" + settings_folder(question_).native()});
    if (const std::string& python = inquiry_.filter.python.interpreter; !python.empty())
      command.arguments.push_back("--python=" + python);
    for (const std::string& extra : question_.extras)
      command.arguments.push_back("--extra=" + extra);
    return command;
  }

  [[nodiscard]] Command uv_export() const {
    Command command = uv_command({"uv", "export", "--locked", "--no-emit-workspace"});
    for (const std::string& group : question_.groups)
      command.arguments.push_back("--group=" + group);
    return command;
  }

  // uv does not read pip's settings, and they are meant for it too where it has none of its own.
  void add_indexes_for_uv(Command& command) const {
    const auto index = remote_index();
    const bool is_named = index && !inquiry_.origins.pip_if_unreachable;
    const auto pips = pip_setting("index-url");
    if (is_named) {
      command.environment["UV_DEFAULT_INDEX"] = index->with_credentials();
    } else if (pips && !uv_settings_.default_index() && !inquiry_.sources.index) {
      command.environment["UV_DEFAULT_INDEX"] = *pips;
    }
    if (const auto extra = pip_setting("extra-index-url"); extra && uv_settings_.indexes.empty()) {
      command.environment["UV_EXTRA_INDEX_URL"] = *extra;
      command.environment.emplace("UV_INDEX_STRATEGY", "unsafe-best-match");  // as pip chooses
    }
  }

  [[nodiscard]] Command uv_compile(const Strings& unbuilt) const {
    Command command = uv_command({"uv", "pip", "compile"});
    add_indexes_for_uv(command);
    add_folders(command);
    Strings& arguments = command.arguments;
    if (inquiry_.origins.net.offline) arguments.emplace_back("--offline");
    for (const fs::path& file : question_.files) arguments.push_back(fs::absolute(file));
    if (!question_.requirements.empty())
      arguments.push_back(file_of("named.txt", question_.requirements));
    for (const fs::path& folder : question_.projects) {
      const fs::path file =
          folder / (is_regular(folder / "pyproject.toml") ? "pyproject.toml" : "setup.py");
      arguments.push_back(file);
      for (const std::string& group : question_.groups)
        arguments.push_back(strf("--group={}:{}", file, group));
    }
    Strings never;
    for (const std::string& name : unbuilt) never.push_back(name + "; sys_platform == 'never'");
    // A flag would replace the user's variable, so its files become flags too.
    const auto extend = [&](const char* variable, const std::string& file) {
      const std::string old = command.environment[variable];
      for (const std::string_view each : words(old))
        arguments.push_back(strf("--{}={}", lower(variable + 3), each));
      command.environment[variable].clear();
      arguments.push_back(strf("--{}={}", lower(variable + 3), file));
    };
    for (const fs::path& file : question_.overrides) extend("UV_OVERRIDE", file);
    if (!never.empty()) extend("UV_OVERRIDE", file_of("unbuilt.txt", never));
    if (!kept_.empty()) extend("UV_CONSTRAINT", file_of("kept.txt", kept_));
    return command;
  }

  [[nodiscard]] Command pip_dry_run(const Strings& unbuilt) const {
    Command command = command_of(
        {inquiry_.filter.python.interpreter, file_of("ask_pip.py", {std::string(ask_pip_script())}),
         output_, "--no-input", "--no-color", "--disable-pip-version-check", "--progress-bar=off"});
    command.environment.insert_or_assign("PIP_PYTHON", "");
    command.environment.insert_or_assign("PIP_QUIET", "0");
    command.environment.insert_or_assign("PIP_REQUIRE_VIRTUALENV", "0");
    if (const auto index = remote_index())
      command.environment["PIP_INDEX_URL"] = index->with_credentials();
    add_folders(command);
    Strings lines = question_.requirements;
    Strings constraints = kept_;
    Strings changes;
    for (const fs::path& folder : question_.projects)
      add_project(read_pyproject(folder, inquiry_.filter), lines, constraints, changes);
    std::vector<Url> extras;
    for (const UvIndex& index : uv_settings_.indexes) {
      if (!index.is_default && !index.is_explicit && !question_.projects.empty())
        extras.push_back(index.url);
    }
    if (!extras.empty()) command.environment["PIP_EXTRA_INDEX_URL"] = with_extra_indexes(extras);
    for (const std::string& line : inquiry_.sources.override_lines)
      changes.push_back("override " + line);
    for (const std::string& name : unbuilt) changes.push_back("exclude " + name);
    command.environment["ASK_PIP_CHANGES"] = join(changes, "\n");
    for (const fs::path& file : question_.files)
      command.arguments.push_back("--requirement=" + file.native());
    command.arguments.push_back("--requirement=" + file_of("named.txt", lines));
    command.arguments.push_back("--constraint=" + file_of("kept.txt", constraints));
    return command;
  }

  void add_project(const Pyproject& project, Strings& lines, Strings& constraints,
                   Strings& changes) const {
    if (project.needs_uv)
      throw Error(ErrorKind::usage, "the project is part of a uv workspace, which pip cannot read",
                  "put uv on PATH");
    lines.insert(lines.end(), project.requirements.begin(), project.requirements.end());
    constraints.insert(constraints.end(), project.constraints.begin(), project.constraints.end());
    for (const std::string& line : project.overrides) changes.push_back("override " + line);
    for (const UvIndex& index : uv_settings_.indexes) {
      for (const auto& [name, index_name] : project.indexes) {
        if (index_name == index.name)
          changes.push_back(strf("index {} {}", name, index.url.with_credentials()));
      }
    }
  }

  // "Failed to build `flash-attn==2.8.3`", "Failed to download and build `x @ git+..."
  static std::string unbuilt_by_uv(std::string_view output) {
    const size_t at = output.find(" build `");
    if (at == output.npos) return "";
    output.remove_prefix(at + std::string_view(" build `").size());
    const std::string_view name = output.substr(0, output.find_first_of("=@ `"));
    return is_made_of(name, "-_.") ? normalize_project(name) : "";
  }

  static std::string unbuilt_by_pip(std::string_view output) {
    const auto signs =
        split("subprocess-exited-with-error|Failed to build|BackendUnavailable", '|');
    if (std::none_of(signs.begin(), signs.end(), [&](auto sign) { return contains(output, sign); }))
      return "";
    std::string_view last;
    for (std::string_view line : split(output, '\n')) {
      if (eat_prefix(line, "Collecting ") || eat_prefix(line, "Obtaining ")) last = line;
    }
    last = last.substr(0, last.find(' '));
    const std::string_view name = last.substr(0, last.find_first_of("<>=!~[@"));
    return is_made_of(name, "-_.") ? normalize_project(name) : std::string(last);
  }

  const Inquiry& inquiry_;
  const Question& question_;
  const Strings& kept_;
  Reporter& reporter_;
  UvSettings uv_settings_;
  // Not in the store, since a requirement may hold a password.
  ScratchDir scratch_{private_temporary_folder()};
  fs::path output_ = real_path(scratch_.path()) / "pylock.toml";
};

}  // namespace

std::optional<InstallerAnswer> ask_installer(const Inquiry& inquiry, const Strings& kept,
                                             Reporter& reporter) {
  Asker asker(inquiry, kept, reporter);
  if (inquiry.installer) return asker.ask(*inquiry.installer);
  try {
    if (auto answer = asker.ask(InstallerKind::uv)) return answer;
  } catch (const Error& error) {
    // pip takes files that uv does not, such as one that mixes the versions of two indexes.
    std::optional<InstallerAnswer> answer;
    try {
      answer = asker.ask(InstallerKind::pip);
    } catch (const Error& second) {
      reporter.detail(second.what());
    }
    if (!answer) throw;
    reporter.warn(strf("{}\n  using pip's answer instead", error.what()));
    return answer;
  }
  return asker.ask(InstallerKind::pip);
}

std::string installer_settings(const Inquiry& inquiry) {
  const auto idle = words(
      "CACHE LINK_MODE TIMEOUT RETRIES CERT TLS PASSWORD USERNAME TOKEN PROGRESS PIP_CMD SUFFIX "
      "_PYTHON _DIR VERSION_CHECK ROOT_USER COMPILE CONCURRENT ENVIRONMENT RECURSION");
  std::string text =
      pip_conf_text() + UvSettings::read(settings_folder(inquiry.sources.question)).text;
  for (const auto& entry : users_variables(inquiry)) {
    const auto is_in_name = [&](std::string_view part) { return contains(entry.first, part); };
    if (entry.second.empty() || std::any_of(idle.begin(), idle.end(), is_in_name)) continue;
    text += strf("\n{}={}", entry.first, entry.second);
    if (!is_in_name("CONSTRAINT") && !is_in_name("OVERRIDE")) continue;
    for (const std::string_view file : words(entry.second))
      text += is_regular(file) ? read_file(file).value_or("") : "";
  }
  for (const fs::path& folder : local_folders(inquiry)) {
    for (const std::string& name : list_folder(folder))
      text +=
          name.ends_with(".whl") || name.ends_with(".tar.gz") ? strf("\n{}", folder / name) : "";
  }
  if (inquiry.installer) text += strf("\ninstaller {}", static_cast<int>(*inquiry.installer));
  return redact_urls(text);
}

}  // namespace curig
