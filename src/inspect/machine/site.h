// Python environments, and the wheels that are installed in them.
#pragma once

#include "catalog/components.h"
#include "formats/python/dist_info.h"
#include "formats/python/put_off.h"
#include "formats/python/requirement.h"
#include "inspect/machine/files.h"

namespace curig {

// In the site-packages of a thin environment: its hook, its placeholders and a copy of curig.
inline constexpr std::string_view kThinHook = "_curig_thin";

class Distribution {
 public:
  Distribution(const Root& root, std::string its_site, const std::string& folder, DistName name)
      : project(std::move(name.project)),
        version(std::move(name.version)),
        site(std::move(its_site)),
        root_(&root),
        folder_(site + "/" + folder) {}

  std::string project;
  Version version;
  std::string site;

  [[nodiscard]] std::string title() const { return project + " " + version.str(); }
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string read(std::string_view name) const;  // a file of its dist-info
  // The package that it is a wheel of, if that is one of NVIDIA's: "cublas".
  [[nodiscard]] std::optional<std::string_view> nvidia_package() const;
  // Its name or its requirements say that it is a build for the GPU, whatever files are left of it.
  [[nodiscard]] bool is_gpu_build() const;

  [[nodiscard]] bool is_condas() const { return trim(read("INSTALLER")) == "conda"; }

  // wheel-axle makes the links that a wheel lists when Python next starts, if it may write there.
  [[nodiscard]] bool will_link(std::string_view name) const {
    return contains(read("symlinks.txt"), strf("/{},", name));
  }

  // Absent unless its files are yet to be downloaded.
  [[nodiscard]] const std::optional<PutOffWheel>& put_off() const;
  // Also those that are put off.
  [[nodiscard]] const std::vector<RecordRow>& shared_objects() const;
  [[nodiscard]] const RecordRow* row_of(std::string_view path) const;  // from site-packages
  // Those for Linux, with any of its extras.
  [[nodiscard]] const std::vector<Requirement>& requirements() const;
  // What one can import of it, outermost first: `torch`, `cuda.bindings`.
  [[nodiscard]] Strings modules() const;

 private:
  const Root* root_;
  std::string folder_;
  mutable std::optional<const Component*> component_;
  mutable std::optional<std::optional<PutOffWheel>> put_off_;
  mutable std::optional<std::vector<RecordRow>> shared_objects_;
  mutable std::optional<std::vector<Requirement>> requirements_;
};

// Of a project or an extra: `x-gpu`, `x-cuda12x`, `cu13`.
bool is_named_for_gpus(std::string_view name);

// Whether it holds with this extra being installed, or with none.
bool applies_with(const Requirement& requirement, std::string_view extra = "");

std::vector<Distribution> read_distributions(Files& files, const std::string& site);

bool is_shared_object_name(std::string_view name);  // x.so, libx.so.1.2
bool is_python_name(std::string_view path);         // python, python3.12

// The site-packages that `path` lies in or is, or else the folder above `nvidia/`.
std::optional<std::string> site_holding(std::string_view path);

// The top of the virtualenv, conda environment or Python installation that `path` lies in or is.
std::optional<std::string> environment_holding(const Root& root, const std::string& path);

// Its site-packages folders, with those of its base where it can see them.
Strings sites_of(Files& files, const std::string& environment);

// Where NVIDIA's wheels put libraries, in both layouts.
Strings wheel_folders(Files& files, const std::string& site);

// Every shared object but the libraries that the catalog knows, in the folders of NVIDIA's wheels.
// Of a folder that is no site-packages, such as a source tree, only those in its packages.
Strings shared_objects_in(Files& files, const std::string& site);
// Such a library is in its wheel only because another file links it.
bool is_added_by_auditwheel(std::string_view path);
// Whether each folder of this path in a site has a name that an import can spell.
bool is_importable(std::string_view path);
// The module that a file in a site would be imported as.
std::string module_of(std::string_view path);

}  // namespace curig
