#include "commands/export/export.h"

#include <algorithm>

#include "base/rel_path.h"
#include "commands/project/lock.h"
#include "commands/project/sync.h"
#include "inspect/machine/machine.h"
#include "write/export/bazel.h"
#include "write/export/bundle.h"
#include "write/export/cmake.h"
#include "write/export/oci.h"
#include "write/export/sbom.h"
#include "write/slicer/linkables.h"
#include "write/slicer/shares.h"

namespace curig {
namespace {

void write_file(Session& session, const ExportRequest& request, bool (*is_ours)(const fs::path&),
                const std::function<void(const ByteSink&)>& produce) {
  if (request.sink) return produce(request.sink);
  write_export(session.guard, fs::absolute(request.output),
               {is_ours, FileRule::Foreign::set_aside, "name another file with -o"}, produce);
}

Image image_of_bundle(const fs::path& folder) {
  const auto manifest = PrefixManifest::load(folder);
  if (!manifest || manifest->recipe.kind != PrefixKind::bundle) {
    throw Error(ErrorKind::usage, strf("{} is not the folder of a bundle", shown(folder)),
                "make one with `curig bundle ./my_program -o dist`");
  }
  Image image{manifest->layout, parse_platform(manifest->recipe.platform)};
  for (auto& [path, node] : image.layout.nodes) {
    if (!node.target.empty()) continue;
    node.file.path = folder / path;
    if (!is_regular(node.file.path) ||
        stamp_of(node.file.path).checksum != node.file.stamp.checksum) {
      throw Error(ErrorKind::integrity, strf("{} has changed since it was bundled", node.file.path),
                  "bundle again, with --data for files of your own");
    }
    if (path.starts_with("compat/")) node.package = kCompatPackage;
    if (dir_name(path) == "bin" &&
        (image.layout.nodes.contains("libexec" + path.substr(3)) ||
         image.layout.nodes.contains("launch/programs" + path.substr(3))))
      image.programs.emplace_back(base_name(path));
  }
  for (const auto& [path, node] : image.layout.nodes) {
    const auto library = dir_name(path) == "lib" ? LibraryName::parse(path) : std::nullopt;
    if (library) image.cuda_major = std::max(image.cuda_major, library->majors().only());
  }
  // doctor knows a bundle by it.
  image.layout.nodes[std::string(kPrefixManifest)].file = {folder / kPrefixManifest,
                                                           stamp_of(folder / kPrefixManifest)};
  // With sets for several majors, a driver for the oldest is enough.
  const std::string majors = read_file(folder / "launch/cuda").value_or("");
  if (const auto all = words(trim(majors)); all.size() > 1)
    image.cuda_major = parse_unsigned(all.back()).value_or(0);
  // The program that was named first, which a bundle of several records.
  const std::string first(trim(read_file(folder / kFirstProgram).value_or("")));
  std::stable_partition(image.programs.begin(), image.programs.end(),
                        [&](const std::string& name) { return name == first; });
  return image;
}

size_t export_bundle(Session& session, const ExportRequest& request) {
  const fs::path folder = real_path(*request.bundle);
  session.guard.protect(folder, "the bundle");
  if (request.base) session.guard.protect(base_folder(*request.base), "the base image");
  Image image = image_of_bundle(folder);
  image.base = request.base;
  size_t layers = 0;
  write_file(session, request, is_exported_image,
             [&](const ByteSink& sink) { layers = write_image(image, sink); });
  if (!request.base)
    session.reporter.warn(
        "a bundle has no glibc, so the image starts only on a --base that has one");
  return layers;
}

class Exporter {
 public:
  Exporter(Session& session, const ExportRequest& request)
      : session_(session),
        request_(request),
        project_(Project::load(session)),
        fetcher_(session.fetcher(project_.config, project_.folder)) {
    if (request.base) session.guard.protect(base_folder(*request.base), "the base image");
    project_.use_release(request.cuda, request.locked || request.check);
    lock_if_stale(session, project_, fetcher_, request.locked || request.check);
  }

  size_t bazel() {
    std::vector<BazelRepository> repositories;
    for (const Platform& platform : platforms(true)) {
      for (const Slicer& slicer : slicers(platform)) {
        const Artifact& artifact = slicer.artifact();
        BazelRepository& one = repositories.emplace_back(
            BazelRepository{slicer, {url_of(artifact).str()}, build_text(artifact.name)});
        if (const auto origin = address_at_nvidia(artifact)) add_new(one.urls, *origin);
        if (!one.build_text && !has_known_labels(slicer)) one.paths = paths_in(artifact);
      }
    }
    const auto files = bazel_files(project_.lock.value(), repositories);
    if (!request_.check) write_generated(session_.guard, real_path(request_.output), files);
    for (const auto& [name, text] : request_.check ? files : decltype(files)()) {
      if (with_unix_line_ends(read_file(request_.output / name).value_or("")) != text)
        throw Error(ErrorKind::check,
                    strf("{} is not what curig.lock gives", shown(request_.output / name)),
                    strf("run `curig export bazel -o {}`", shell_quote(request_.output.native())));
    }
    return repositories.size();
  }

  size_t cmake() {
    const Platforms one = platforms(false);
    const fs::path folder = real_path(request_.output);
    admit_generated(session_.guard, folder, {kCmakeConfig, kCmakeInstall});
    const SyncReport report = sync_locked(
        session_, project_,
        {.target = folder / "prefix", .platform = one[0], .only_runtime = request_.only_runtime},
        fetcher_);
    const auto is_stored = [&](const SyncReport::Package& package) {
      return session_.store().has_package(package.artifact.sha256);
    };
    // Offline and with the store gone, an export that is whole stands as it is.
    if (report.changed || !is_regular(folder / kCmakeConfig) || !fetcher_.origins().net.offline ||
        std::all_of(report.packages.begin(), report.packages.end(), is_stored))
      write_generated(session_.guard, folder, cmake_files(project_.lock.value(), unpack(one)));
    return report.packages.size();
  }

  size_t oci() {
    const Platforms one = platforms(false);
    size_t layers = 0;
    write_file(session_, request_, is_exported_image, [&](const ByteSink& sink) {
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
    for (const Platform& platform : chosen) {
      Strings taken;
      for (const Slicer& slicer : slicers(platform)) taken.push_back(slicer.artifact().name);
      const auto is_taken = [&](const Artifact& artifact) {
        return artifact.platform == platform &&
               (!request_.only_runtime || holds(taken, artifact.name));
      };
      const auto unpacked = unpack_some(
          [&](const Artifact& one) { return is_wheel(one) && is_taken(one); }, platform);
      for (Artifact artifact : project_.lock->artifacts) {
        for (const Unpacked& wheel : unpacked) {
          if (wheel.artifact.sha256 == artifact.sha256) artifact.license = wheel.licence();
        }
        if (is_taken(artifact)) artifacts.push_back(std::move(artifact));
      }
    }
    write_file(session_, request_, is_exported_sbom,
               [&](const ByteSink& sink) { sink(sbom_json(artifacts)); });
    return artifacts.size();
  }

 private:
  [[nodiscard]] Platforms platforms(bool all) const {
    if (all && !request_.platform) return project_.config.platforms;
    const Platform platform = request_.platform.value_or(this_platform());
    project_.require_platform(platform);
    return {platform};
  }

  [[nodiscard]] std::vector<Slicer> slicers(const Platform& platform) const {
    return slicers_for(project_.config, project_.lock.value(), artifacts_of(project_, platform),
                       request_.only_runtime);
  }

  std::vector<Unpacked> unpack(const Platforms& chosen) {
    std::vector<Unpacked> all;
    for (const Platform& platform : chosen) {
      for (Unpacked& one : unpack_project(project_, platform, request_.only_runtime, fetcher_))
        all.push_back(std::move(one));
    }
    return all;
  }

  // Each is asked for by name, so that none is left out for want of what needs it.
  std::vector<Unpacked> unpack_some(const std::function<bool(const Artifact&)>& is_wanted,
                                    const Platform& platform) {
    Project some = project_;
    std::erase_if(some.lock->artifacts, std::not_fn(is_wanted));
    for (const Artifact& artifact : some.lock->artifacts) some.lock->requests[artifact.name];
    return unpack_project(some, platform, false, fetcher_, Gaps::ignore);
  }

  // Absent if the archive cannot be had from here. Bazel then fetches it for any target.
  std::optional<Strings> paths_in(const Artifact& artifact) {
    Strings paths;
    try {
      for (const Unpacked& one :
           unpack_some([&](const Artifact& other) { return other.name == artifact.name; },
                       artifact.platform)) {
        for (const auto& [path, item] : one.part.items) paths.push_back(path);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::network) throw;
      session_.reporter.warn(
          strf("every Bazel target will fetch {}, since its files cannot be listed here: {}",
               artifact.name, error.what()));
      return std::nullopt;
    }
    return paths;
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
  const size_t count =
      request.bundle
          ? export_bundle(session, request)
          : (Exporter(session, request).*kWriters.at(static_cast<size_t>(request.format)))();
  return {request.sink || is_stream(request.output) ? request.output : real_path(request.output),
          count};
}

}  // namespace curig
