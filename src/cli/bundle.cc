#include "app/bundle.h"

#include "base/table.h"
#include "cli/json_report.h"
#include "cli/subcommand.h"

namespace curig {
namespace {

void print_bundle(const Context& context, const BundleReport& report) {
  std::vector<Strings> rows{{"FILE", "SIZE", "WHY"}};
  uint64_t total = 0;
  for (const auto& [path, node] : report.bundle.manifest.layout.nodes) {
    if (node.target.empty())
      rows.push_back({path, human_size(node.file.stamp.size), report.bundle.reasons.at(path)});
    total += node.file.stamp.size;
  }
  context.terminal.print(context.options.json ? bundle_json(report) : table_text(rows));
  context.terminal.note(strf("Bundled {} ({}) in {}; doctor finds nothing wrong",
                             counted(rows.size() - 1, "file"), human_size(total),
                             shown(report.folder)));
}

class BundleCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.list("programs", "PROGRAM", request_.programs, "They are not changed").required();
    syntax.value("-o,--output", "DIR", output_, "The bundle").required();
    syntax.list("--with", "PKG|FILE", request_.with,
                "A package or plugin that a program opens itself; may be repeated");
    syntax.value("--cuda", "V", cuda_,
                 "One of the project's releases; or a major, if the programs leave a choice");
    syntax.flag("--compat", request_.compat,
                "Add the forward-compatibility driver, for drivers that are too old");
    syntax.locked(request_.locked);
  }

  int run(const Context& context) override {
    request_.output = parse_output_folder(output_, "a bundle");
    request_.cuda = parse_given(cuda_, parse_cuda);
    print_bundle(context, bundle(context.session, request_));
    return 0;
  }

  BundleRequest request_;
  Typed output_;
  Typed cuda_;
};

}  // namespace

std::unique_ptr<Subcommand> bundle_command() { return std::make_unique<BundleCommand>(); }

}  // namespace curig
