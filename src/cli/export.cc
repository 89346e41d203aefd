#include <algorithm>

#include "cli/commands.h"
#include "cli/json_report.h"
#include "cli/settings.h"
#include "ship/bazel.h"
#include "ship/cmake.h"
#include "ship/linkables.h"
#include "ship/oci.h"
#include "ship/sbom.h"

namespace curig {
namespace {

// Nothing is written unless each file is absent or was written by an export.
void write_generated(const fs::path& folder, const std::map<std::string, std::string>& files) {
  Strings names;
  for (const auto& [name, text] : files) names.push_back(name);
  if (files.contains("BUILD.bazel")) names.emplace_back("BUILD");  // which it would hide
  for (const std::string& name : names) {
    if (!link_status(folder / name) ||
        read_file(folder / name).value_or("").starts_with(kGeneratedMark))
      continue;
    throw Error(ErrorKind::usage,
                strf("cannot export into {}: curig did not write its {}", folder, name),
                "choose another folder with -o");
  }
  make_folders(folder);
  for (const auto& [name, text] : files) {
    if (read_file(folder / name) != text)
      Replacement(folder / name, text, Replacement::Flush::no).commit();
  }
}

class Exporter {
 public:
  Exporter(const Options& options, Terminal& terminal)
      : options_(options),
        terminal_(terminal),
        path_(output_path(options)),
        project_(Project::load(Project::locate(options, Project::IfMissing::fail))),
        workspace_(options, project_, store_root(), terminal),
        only_runtime_(wants_only_runtime(options)) {
    lock_if_stale(options, project_, workspace_);
  }

  std::string bazel() {
    const std::vector<Unpacked> packages = unpack(platforms(true));
    std::vector<BazelRepository> repositories;
    repositories.reserve(packages.size());
    for (const Unpacked& package : packages)
      repositories.push_back({&package, url_of(package), build_text(package.artifact.name)});
    write_generated(path_, bazel_files(repositories));
    return counted(repositories.size(), "archive");
  }

  std::string cmake() {
    const Platforms one = platforms(false);
    const std::vector<Unpacked> packages = unpack(one);
    write_generated(path_, {{"curigConfig.cmake", cmake_config(packages)}});
    sync_project(options_, project_,
                 {.prefix = path_ / "prefix", .platform = one[0], .only_runtime = only_runtime_},
                 terminal_);
    return counted(packages.size(), "package");
  }

  std::string oci() {
    const Platforms one = platforms(false);
    std::vector<Unpacked> packages = unpack(one);
    const auto cuda = Version::parse(project_.lock->cuda.empty() ? project_.lock->requested_cuda
                                                                 : project_.lock->cuda);
    const size_t layers =
        write_image({lay_out(packages), one[0], cuda ? cuda->part(0) : 0, options_.base}, path_);
    for (const std::string& warning : shipping_warnings(packages)) terminal_.warn(warning);
    return counted(layers, "layer");
  }

  // Only a wheel must be fetched for its licence: a manifest's is in the lock.
  std::string sbom() {
    std::vector<Artifact> artifacts;
    const Platforms chosen = platforms(true);
    const auto is_wheel = [](const Artifact& artifact) {
      return artifact.license.empty() && artifact.file_name().ends_with(".whl");
    };
    Project wheels = project_;
    std::erase_if(wheels.lock->artifacts, std::not_fn(is_wheel));
    for (const Platform& platform : chosen) {
      const auto unpacked = unpack_project(wheels, platform, false, workspace_.fetcher());
      for (Artifact artifact : project_.lock->artifacts) {
        for (const Unpacked& wheel : unpacked) {
          if (wheel.artifact.sha256 == artifact.sha256) artifact.license = wheel.licence();
        }
        if (artifact.platform == platform) artifacts.push_back(std::move(artifact));
      }
    }
    make_folders(path_.parent_path());
    Replacement(path_, sbom_json(artifacts), Replacement::Flush::no).commit();
    return counted(artifacts.size(), "component");
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  [[nodiscard]] Platforms platforms(bool all) const {
    if (all && !options_.platform) return project_.config.platforms;
    const Platform platform =
        options_.platform ? parse_platform(*options_.platform) : this_platform();
    project_.require_platform(platform);
    return {platform};
  }

  std::vector<Unpacked> unpack(const Platforms& chosen) {
    std::vector<Unpacked> all;
    for (const Platform& platform : chosen) {
      for (Unpacked& one : unpack_project(project_, platform, only_runtime_, workspace_.fetcher()))
        all.push_back(std::move(one));
    }
    return all;
  }

  Url url_of(const Unpacked& package) {
    Fetcher& fetcher = workspace_.fetcher();
    const Artifact& artifact = package.artifact;
    if (const Location from = fetcher.locate(artifact, package.address); !from.through_pip)
      return from.url;
    for (const WheelFile& file :
         fetcher.index_wheels(WheelName::parse(artifact.location).value().project)) {
      if (file.name.file == artifact.location) return file.location.url;
    }
    throw Error(ErrorKind::network, strf("pip's index does not have {}", artifact.location),
                "name another index with CURIG_INDEX");
  }

  [[nodiscard]] std::optional<std::string> build_text(const std::string& name) const {
    const Package* package = project_.config.find(name);
    if (package == nullptr || !package->build_file) return std::nullopt;
    auto text = read_file(project_.folder / *package->build_file);
    if (!text)
      throw Error(ErrorKind::usage, strf("the build_file of {}, {}, does not exist", name,
                                         ticked(*package->build_file)));
    return text;
  }

  const Options& options_;
  Terminal& terminal_;
  fs::path path_;
  Project project_;
  Workspace workspace_;
  bool only_runtime_;
};

}  // namespace

void export_command(const Options& options, Terminal& terminal) {
  static const std::map<std::string, std::string (Exporter::*)()> formats{
      {"bazel", &Exporter::bazel},
      {"cmake", &Exporter::cmake},
      {"oci", &Exporter::oci},
      {"sbom", &Exporter::sbom}};
  const auto format = formats.find(options.format.value_or(""));
  if (format == formats.end()) {
    throw Error(ErrorKind::usage, strf("cannot export as {}", ticked(options.format.value_or(""))),
                "use bazel, cmake, oci or sbom");
  }
  if (options.base && format->first != "oci")
    throw Error(ErrorKind::usage, "--base is only for `export oci`");
  Exporter exporter(options, terminal);
  const std::string what = (exporter.*format->second)();
  terminal.note(strf("Exported {} to {}", what, shown(exporter.path())));
  if (options.json) terminal.print(export_json(format->first, exporter.path()));
}

}  // namespace curig
