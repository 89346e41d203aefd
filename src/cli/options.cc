#include "cli/options.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "cli/usage.h"

namespace curig {
namespace {

constexpr std::string_view kCommonGroup = "Common options";

Usage usage_of(const CLI::App& app, const std::string& name) {
  const std::string footer = app.get_footer();
  Usage usage{name, app.get_description(),
              replace_all(trim(std::string_view(footer).substr(footer.find('\n'))), "\n  ", "\n")};
  for (const CLI::Option* option : app.get_options()) {
    Usage::Parameter parameter{.description = option->get_description()};
    for (const std::string& letter : option->get_snames()) parameter.names.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) parameter.names.push_back("--" + word);
    if (option->get_expected_max() > 0) parameter.value = option->get_type_name();
    parameter.is_common = option->get_group() == kCommonGroup || option == app.get_help_ptr() ||
                          option == app.get_version_ptr();
    usage.parameters.push_back(std::move(parameter));
  }
  for (const CLI::App* inner : app.get_subcommands([](const CLI::App*) { return true; }))
    usage.commands.push_back(usage_of(*inner, std::string(trim(name + " " + inner->get_name()))));
  return usage;
}

class Parser {
 public:
  Parser(Options& options, std::string_view first_word) : options_(options) {
    app_.set_version_flag("-V,--version", "curig " CURIG_VERSION);
    app_.footer(
        "Example:\n  curig add nvrtc cublas --cuda 13.0\n  curig sync\n  curig run -- "
        "./my_program");
    app_.allow_extras();
    app_.require_subcommand(0, 1);
    add_common(app_);
    // Declaring every command takes a millisecond, which `run` would add to a program's start.
    if (first_word != "run") add_project_commands();
    add_prefix_commands();
    if (first_word == "run") return;
    add_machine_commands();
    add_wheels_command();
    add_shipping_commands();
    add_cache_commands();
    add_help_commands();
  }

  [[nodiscard]] Usage usage() const { return usage_of(app_, ""); }

  void parse(Strings arguments) {
    std::reverse(arguments.begin(), arguments.end());
    try {
      app_.parse(arguments);
    } catch (const CLI::CallForVersion& version) {
      options_.help = strf("{}\n", version.what());
      return;
    } catch (const CLI::Success&) {
      options_.help = help();
      return;
    } catch (const CLI::ParseError& error) {
      options_.command = chosen_name();
      throw Error(ErrorKind::usage, error.what(), see_help());
    }
    options_.command = chosen_name();
    Strings extras = app_.remaining(true);
    if (options_.command == "run" && app_.remaining().empty() && !extras.empty() &&
        !extras[0].starts_with('-')) {
      options_.program.insert(options_.program.begin(), extras.begin(), extras.end());
      extras.clear();
    }
    if (!extras.empty()) throw unexpected(extras[0]);
    if (options_.command.empty() || options_.command == "cache") {
      throw Error(ErrorKind::usage, strf("a command is missing\n\n{}", trim(help())));
    }
  }

 private:
  static CLI::Option* value(CLI::App& app, const std::string& name, const std::string& type,
                            std::optional<std::string>& field, const std::string& description) {
    const auto store = [&field](const std::string& text) { field = text; };
    return app.add_option_function<std::string>(name, store, description)->type_name(type);
  }

  static CLI::Option* list(CLI::App& app, const std::string& name, const std::string& type,
                           Strings& field, const std::string& description) {
    const auto store = [&field](const Strings& texts) { field = texts; };
    return app.add_option_function<Strings>(name, store, description)
        ->type_name(type)
        ->allow_extra_args(false);
  }

  // CLI11 would reset a bound variable each time that another command declares it.
  static CLI::Option* flag(CLI::App& app, const std::string& name, bool& field,
                           const std::string& description) {
    return app.add_flag_callback(
        name, [&field] { field = true; }, description);
  }

  void add_common(CLI::App& app) {
    const std::string group(kCommonGroup);
    value(app, "--project", "DIR", options_.project,
          "The folder of curig.toml [the nearest upward]")
        ->group(group);
    value(app, "--index", "URL|pip", options_.index, "Where wheels come from [CURIG_INDEX]")
        ->group(group);
    flag(app, "--offline", options_.offline, "Use only the store and local folders")->group(group);
    flag(app, "-q,--quiet", options_.quiet, "Print only errors and data")->group(group);
    flag(app, "-v,--verbose", options_.verbose, "Print more: requests, choices, trees")
        ->group(group);
  }

  CLI::App& command(CLI::App& parent, const std::string& name, const std::string& description,
                    const std::string& example) {
    CLI::App& app = *parent.add_subcommand(name, description);
    app.group("Commands")->footer("Example:\n  " + example);
    app.require_subcommand(0, 1);
    if (!holds(words("run cache completions man"), name))
      flag(app, "--json", options_.json, "Print the result as JSON");
    add_common(app);
    return app;
  }

  void add_project_commands() {
    CLI::App& add = command(app_, "add", "Add packages to curig.toml, and lock them",
                            "curig add cublas cudnn@9.19 --cuda 13.0");
    add.add_option("packages", options_.packages, "Short names, or NVIDIA's own")
        ->type_name("PKG[@VERSION]");
    value(add, "--cuda", "V", options_.cuda, "The CUDA release [the newest that this GPU can run]");
    value(add, "--source", "wheel|redist", options_.source, "Wheels, or NVIDIA's tar.xz archives");
    list(add, "--platform", "P", options_.platforms, "Lock for this platform too; may be repeated");

    command(app_, "remove", "Remove packages from curig.toml, and lock", "curig remove cudnn")
        .add_option("packages", options_.packages, "As they were added, or by any other spelling")
        ->type_name("PKG")
        ->required();

    CLI::App& lock = command(app_, "lock", "Write curig.lock", "curig lock --upgrade");
    CLI::Option* upgrade = flag(lock, "--upgrade", options_.upgrade, "Choose all versions anew");
    flag(lock, "--check", options_.check, "Write nothing; exit 1 if the lock is stale")
        ->excludes(upgrade);
  }

  void add_prefix_commands() {
    const auto add_target = [&](CLI::App& app) {
      value(app, "--target", "DIR", options_.target, "The prefix [.curig in the project]");
    };
    const auto add_locked = [&](CLI::App& app) {
      flag(app, "--locked", options_.locked, "Fail if curig.lock is missing or stale");
    };
    CLI::App& sync = command(app_, "sync", "Make a folder hold exactly the locked set",
                             "curig sync --locked --only runtime --no-cache --target /opt/cuda");
    add_target(sync);
    value(sync, "--platform", "P", options_.platform, "One of the project's [this machine]");
    add_locked(sync);
    value(sync, "--link", "auto|copy", options_.link, "copy: share no file with the store [auto]");
    value(sync, "--only", "runtime", options_.only, "Leave out what only a build needs");
    flag(sync, "--no-cache", options_.no_cache, "Leave no store behind");

    CLI::App& run = command(app_, "run",
                            "Run a program on one coherent set: the project's, or the one it needs",
                            "curig run -- ./my_program --its-flag");
    add_target(run);
    add_locked(run);
    list(run, "--with", "PKG[@V]", options_.with, "Add a package; may be repeated");
    value(run, "--for", "TARGET", options_.for_target,
          "Meet the needs of this, such as a plugin [the program]");
    value(run, "--cuda", "V", options_.cuda, "The CUDA release");
    flag(run, "--fetch", options_.fetch, "Download what is missing, without asking")
        ->excludes(flag(run, "--no-fetch", options_.no_fetch, "Download nothing"));
    flag(run, "--no-driver", options_.no_driver, "Apply the whole set even with no usable driver");
    run.prefix_command();

    CLI::App& env =
        command(app_, "env", "Print the exports for the project's set", "eval \"$(curig env)\"");
    add_target(env);
    value(env, "--shell", "sh|fish|csh", options_.shell,
          "The syntax [sh, which bash and zsh read]");
  }

  void add_machine_commands() {
    command(app_, "list", "List the CUDA installs on this machine", "curig list -v");

    CLI::App& pin =
        command(app_, "pin", "Copy a set from this machine into a prefix that outlives its sources",
                "curig pin --for ./my_program --fetch");
    value(pin, "folder", "DIR", options_.path,
          "[~/.local/share/curig/cuda, or for root /opt/curig/cuda]");
    value(pin, "--for", "TARGET", options_.for_target, "Only what this needs");
    list(pin, "--with", "PKG", options_.with, "Only this package; may be repeated");
    value(pin, "--from", "PLACE", options_.from, "Only from this folder, environment or toolkit");
    value(pin, "--cuda", "V", options_.cuda, "The CUDA major, or the release to fetch from");
    flag(pin, "--fetch", options_.fetch, "Download what is missing");

    CLI::App& doctor =
        command(app_, "doctor", "Explain what a program will load, and why the GPU is not used",
                "curig doctor .venv");
    CLI::Option* target =
        value(doctor, "target", "TARGET", options_.path,
              "A program, library, script, Python environment or prefix [this machine]");
    CLI::Option* root = value(doctor, "--root", "DIR", options_.root,
                              "Read this folder as /, and run nothing in it");
    CLI::Option* pid = value(doctor, "--pid", "N", options_.pid, "A running process")
                           ->excludes(target)
                           ->excludes(root);
    list(doctor, "--env", "K=V", options_.variables, "Judge with this variable; may be repeated");
    CLI::Option* driver =
        value(doctor, "--driver", "V", options_.driver, "Judge for this driver, such as 580.65.06");
    CLI::Option* gpu = list(doctor, "--gpu", "GPU", options_.gpus,
                            "Judge for these GPUs, such as sm_90 or H100,T4");
    flag(doctor, "--no-driver", options_.no_driver, "Judge the libraries alone")
        ->excludes(driver)
        ->excludes(gpu);
    list(doctor, "--import", "MODULE", options_.imports,
         "Judge only what importing this brings in; may be repeated")
        ->excludes(pid);
    list(doctor, "--ignore", "CODE|PACKAGE", options_.ignored,
         "Drop these findings; may be repeated");
    flag(doctor, "--strict", options_.strict, "Also exit 1 on a warning, or if it cannot tell");
    flag(doctor, "--trace", options_.trace,
         "Run the program after --, or import each framework, and judge what really loads")
        ->excludes(root)
        ->excludes(pid);
    flag(doctor, "--redact", options_.redact,
         "Leave out names and private paths, for a public report");
  }

  void add_wheels_command() {
    CLI::App& wheels =
        command(app_, "wheels", "Keep NVIDIA's wheels for pip and uv, or install them",
                "eval \"$(curig wheels requirements.txt --install --env)\"");
    wheels
        .add_option("sources", options_.sources,
                    "URLs, name==version, requirements or lock files [curig.lock]")
        ->type_name("SOURCE");
    value(wheels, "--dir", "DIR", options_.dir, "The wheelhouse [in the store]");
    flag(wheels, "--env", options_.exports, "Print exports that make pip and uv use it");
    flag(wheels, "--install", options_.install, "Link the wheels into the environment");
    value(wheels, "--python", "P", options_.python,
          "An interpreter or environment [the active one]");
    flag(wheels, "--all", options_.all, "Every wheel of a file, not only NVIDIA's");
    value(wheels, "--cuda", "V", options_.cuda, "Which to take from a lock that has several");
    value(wheels, "--lock", "FILE", options_.lock_file,
          "Record the names and hashes here, and use them");
    flag(wheels, "--no-constraints", options_.no_constraints,
         "Let pip and uv install other versions");
    flag(wheels, "--best-effort", options_.best_effort, "Make failures warnings");
  }

  void add_shipping_commands() {
    CLI::App& bundle = command(app_, "bundle",
                               "Make a movable folder of programs and the libraries that they need",
                               "curig bundle ./my_program -o dist");
    const auto store = [this](const Strings& programs) { options_.sources = programs; };
    bundle.add_option_function<Strings>("programs", store, "They are not changed")
        ->type_name("PROGRAM")
        ->required();
    value(bundle, "-o,--output", "DIR", options_.output, "The bundle")->required();
    list(bundle, "--with", "PKG|FILE", options_.with,
         "A package or plugin that a program opens itself; may be repeated");
    value(bundle, "--cuda", "V", options_.cuda, "The CUDA major, if the programs leave a choice");
    flag(bundle, "--compat", options_.compat,
         "Add the forward-compatibility driver, for drivers that are too old");
    flag(bundle, "--locked", options_.locked, "Fail if curig.lock is missing or stale");

    CLI::App& hand = command(app_, "export", "Hand the locked set to another tool",
                             "curig export bazel -o third_party/cuda");
    value(hand, "format", "bazel|cmake|oci|sbom", options_.format, "What to write")->required();
    value(hand, "-o,--output", "PATH", options_.output, "A folder for bazel and cmake, else a file")
        ->required();
    value(hand, "--base", "LAYOUT[:TAG]", options_.base,
          "For oci: the folder of an image to add the layers to");
    value(hand, "--platform", "P", options_.platform,
          "[all for bazel and sbom, else this machine]");
    value(hand, "--only", "runtime", options_.only, "Leave out what only a build needs");
    flag(hand, "--locked", options_.locked, "Fail if curig.lock is missing or stale");
  }

  void add_cache_commands() {
    CLI::App& cache =
        command(app_, "cache", "Look after the store", "curig cache gc --max-size 10G");
    command(cache, "dir", "Print the store's folder", "du -sh \"$(curig cache dir)\"");
    command(cache, "list", "List what is stored", "curig cache list --json");
    command(cache, "verify", "Rehash everything, and remove what is damaged", "curig cache verify");
    flag(command(cache, "push", "Upload the project's archives to CURIG_REMOTE",
                 "curig cache push --all"),
         "--all", options_.all, "All that are stored");
    CLI::App& gc = command(cache, "gc", "Remove what has not been used for a while",
                           "curig cache gc --max-size 10G --older-than 14d");
    value(gc, "--max-size", "SIZE", options_.max_size,
          "Remove the least recently used down to this");
    value(gc, "--older-than", "AGE", options_.older_than, "Remove what is unused this long [30d]");
    flag(gc, "--dry-run", options_.dry_run, "Only say what would go");
  }

  void add_help_commands() {
    value(command(app_, "completions", "Print a shell's completions",
                  "eval \"$(curig completions bash)\""),
          "shell", "bash|zsh|fish", options_.shell, "The shell")
        ->required();
    command(app_, "man", "Print the man page", "curig man | man -l -");
  }

  [[nodiscard]] const CLI::App& chosen() const {
    const CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands()[0];
    return *app;
  }

  [[nodiscard]] std::string chosen_name() const {
    Strings names;
    for (const CLI::App* app = &chosen(); app != &app_; app = app->get_parent()) {
      names.insert(names.begin(), app->get_name());
    }
    return join(names, " ");
  }

  [[nodiscard]] std::string help() const {
    const std::string name = chosen_name();
    std::string text = chosen().help(name.starts_with("cache ") ? "curig cache" : "curig");
    text = replace_all(replace_all(text, "curig curig", "curig"), "SUBCOMMAND", "COMMAND");
    return replace_all(text, "curig run [OPTIONS]", "curig run [OPTIONS] -- PROGRAM [ARG...]");
  }

  [[nodiscard]] std::string see_help() const {
    return strf("see `{} --help`", trim("curig " + chosen_name()));
  }

  [[nodiscard]] Error unexpected(const std::string& argument) const {
    Strings known;
    for (const CLI::Option* option : chosen().get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    const auto commands = chosen().get_subcommands([](const CLI::App*) { return true; });
    for (const CLI::App* app : commands) known.push_back(app->get_name());
    const auto similar = closest(split(argument, '=')[0], known);
    std::string_view kind = commands.empty() ? "argument" : "command";
    if (argument.starts_with('-')) kind = "option";
    return {ErrorKind::usage, strf("unknown {} {}", kind, ticked(argument)),
            similar ? strf("did you mean `{}`?", *similar) : see_help()};
  }

  Options& options_;
  CLI::App app_{"Gives a program the NVIDIA CUDA libraries that it needs.", "curig"};
};

}  // namespace

Usage describe_usage() {
  Options unused;
  return Parser(unused, "").usage();
}

void parse_options(Strings arguments, Options& options) {
  // What follows `--` is a program and its arguments, which are none of the parser's business.
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const Strings all = arguments;
  const auto has = [&](std::string_view word) {
    return std::find(arguments.begin(), dashes, word) != dashes;
  };
  const bool runs = has("run") || has("--trace");
  if (runs && dashes != arguments.end()) {
    options.program.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  const size_t after_dashes = options.program.size();
  const bool had_dashes = arguments.size() != all.size();
  Parser(options, all.empty() ? "" : all[0]).parse(std::move(arguments));
  if (had_dashes && options.program.size() > after_dashes) {  // `run tool -- file`: the tool's own
    options.program.insert(options.program.end() - static_cast<ptrdiff_t>(after_dashes), "--");
  }
}

}  // namespace curig
