#include "app/export.h"

#include <algorithm>

#include "app/lock.h"
#include "app/sync.h"
#include "host/machine.h"
#include "output/bazel.h"
#include "output/cmake.h"
#include "output/linkables.h"
#include "output/oci.h"
#include "output/sbom.h"

namespace curig {
namespace {

constexpr const char* kCmakeConfig = "curigConfig.cmake";

class Exporter {
 public:
  Exporter(Session& session, const ExportRequest& request)
      : session_(session),
        request_(request),
        project_(Project::load(session)),
        fetcher_(session.fetcher(project_.config, project_.folder)) {
    if (request.base) session.guard.protect(base_folder(*request.base), "the base image");
    project_.use_release(request.cuda, request.locked);
    lock_if_stale(session, project_, fetcher_, request.locked);
  }

  size_t bazel() {
    const std::vector<Unpacked> packages = unpack(platforms(true));
    std::vector<BazelRepository> repositories;
    repositories.reserve(packages.size());
    for (const Unpacked& package : packages)
      repositories.push_back(
          {&package, url_of(package.artifact), build_text(package.artifact.name)});
    write_generated(session_.guard, real_path(request_.output),
                    bazel_files(project_.lock.value(), repositories));
    return repositories.size();
  }

  size_t cmake() {
    const Platforms one = platforms(false);
    const fs::path folder = real_path(request_.output);
    admit_generated(session_.guard, folder, {kCmakeConfig});
    const SyncReport report = sync_locked(
        session_, project_,
        {.target = folder / "prefix", .platform = one[0], .only_runtime = request_.only_runtime},
        fetcher_);
    const auto is_stored = [&](const SyncReport::Package& package) {
      return session_.store().find_archive(package.artifact.sha256).has_value();
    };
    // Offline and with the store gone, an export that is whole stands as it is.
    if (report.changed || !is_regular(folder / kCmakeConfig) || !fetcher_.origins().net.offline ||
        std::all_of(report.packages.begin(), report.packages.end(), is_stored))
      write_generated(session_.guard, folder,
                      {{kCmakeConfig, cmake_config(project_.lock.value(), unpack(one))}});
    return report.packages.size();
  }

  size_t oci() {
    const Platforms one = platforms(false);
    size_t layers = 0;
    write(is_exported_image, [&](const ByteSink& sink) {
      std::vector<Unpacked> packages = unpack(one);
      const auto cuda = project_.release();
      const auto toolkit = toolkit_facts(project_, one[0], request_.only_runtime);
      layers = write_image(
          {lay_out(packages, toolkit), one[0], cuda ? cuda->part(0) : 0, request_.base}, sink);
      for (const std::string& warning : shipping_warnings(packages))
        session_.reporter.warn(warning);
    });
    return layers;
  }

  // Only a wheel must be fetched for its licence: a manifest's is in the lock.
  size_t sbom() {
    std::vector<Artifact> artifacts;
    const Platforms chosen = platforms(true);
    const auto is_wheel = [](const Artifact& artifact) {
      return artifact.license.empty() && artifact.file_name().ends_with(".whl");
    };
    // Each is asked for by name, so that none is left out for want of what needs it.
    Project wheels = project_;
    std::erase_if(wheels.lock->artifacts, std::not_fn(is_wheel));
    for (const Artifact& artifact : wheels.lock->artifacts) wheels.lock->requests[artifact.name];
    for (const Platform& platform : chosen) {
      const auto unpacked = unpack_project(wheels, platform, false, fetcher_);
      for (Artifact artifact : project_.lock->artifacts) {
        for (const Unpacked& wheel : unpacked) {
          if (wheel.artifact.sha256 == artifact.sha256) artifact.license = wheel.licence();
        }
        if (artifact.platform == platform) artifacts.push_back(std::move(artifact));
      }
    }
    write(is_exported_sbom, [&](const ByteSink& sink) { sink(sbom_json(artifacts)); });
    return artifacts.size();
  }

 private:
  void write(bool (*is_ours)(const fs::path&),
             const std::function<void(const ByteSink&)>& produce) {
    if (request_.sink) return produce(request_.sink);
    write_export(session_.guard, fs::absolute(request_.output),
                 {is_ours, FileRule::Foreign::set_aside, "name another file with -o"}, produce);
  }

  [[nodiscard]] Platforms platforms(bool all) const {
    if (all && !request_.platform) return project_.config.platforms;
    const Platform platform = request_.platform.value_or(this_platform());
    project_.require_platform(platform);
    return {platform};
  }

  std::vector<Unpacked> unpack(const Platforms& chosen) {
    std::vector<Unpacked> all;
    for (const Platform& platform : chosen) {
      for (Unpacked& one : unpack_project(project_, platform, request_.only_runtime, fetcher_))
        all.push_back(std::move(one));
    }
    return all;
  }

  Url url_of(const Artifact& artifact) {
    if (const Location from = fetcher_.locate(artifact); !from.through_pip) return from.url;
    for (const WheelFile& file :
         fetcher_.index_wheels(WheelName::parse(artifact.location).value().project)) {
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

  Session& session_;
  const ExportRequest& request_;
  Project project_;
  Fetcher fetcher_;
};

}  // namespace

ExportReport export_set(Session& session, const ExportRequest& request) {
  constexpr std::array kWriters{&Exporter::bazel, &Exporter::cmake, &Exporter::oci,
                                &Exporter::sbom};
  Exporter exporter(session, request);
  const size_t count = (exporter.*kWriters.at(static_cast<size_t>(request.format)))();
  return {request.sink || is_stream(request.output) ? request.output : real_path(request.output),
          count};
}

}  // namespace curig
