#include "app/look.h"
#include "cli/json_report.h"
#include "cli/subcommand.h"

namespace curig {
namespace {

class EnvCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.target(target_);
    syntax.value("--shell", "sh|fish|csh", shell_, "The syntax [sh, which bash and zsh read]");
  }

  int run(const Context& context) override {
    const std::string name = shell_.value_or("sh");
    const auto shell = shell_named(name);
    if (!shell) {
      throw Error(ErrorKind::usage, strf("unknown shell {}", ticked(name)),
                  "use sh, bash, zsh, fish, csh or tcsh, or --json");
    }
    const Variables variables = environment_for(context.session, parse_path(target_, "--target"));
    context.terminal.print(context.options.json ? env_json(variables)
                                                : print_exports(variables, *shell));
    return 0;
  }

  Typed target_;
  Typed shell_;
};

}  // namespace

std::unique_ptr<Subcommand> env_command() { return std::make_unique<EnvCommand>(); }

}  // namespace curig
