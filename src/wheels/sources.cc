#include "wheels/sources.h"

#include <algorithm>

#include "base/file.h"
#include "base/rel_path.h"
#include "catalog/components.h"
#include "catalog/frameworks.h"
#include "fetch/simple_index.h"
#include "project/toml_tree.h"
#include "pyenv/requirements_file.h"

namespace curig {
namespace {

constexpr size_t kDeepestInclude = 32;

WheelRequest request_for_address(std::string_view text, const fs::path& base) {
  const Url url = Url::from_setting("a wheel's address", text, base);
  const auto wheel = wheel_at(url);
  if (!wheel) {
    throw Error(ErrorKind::usage, strf("{} is not a wheel", url.str()),
                "its name must be like name-1.0-py3-none-manylinux_2_28_x86_64.whl");
  }
  if (contains(url.fragment(), "sha256=") && wheel->sha256.empty())
    throw Error(ErrorKind::usage, strf("the sha256 after {} is not 64 hex digits", url.str()));
  return {.key = url.str(),
          .file = ChosenWheel{wheel->name, wheel->sha256, url},
          .requirement = {wheel->name.project}};
}

// Absent for what can be no wheel: a folder, a repository, an sdist.
std::optional<WheelRequest> request_for_line(std::string_view text, const fs::path& base) {
  const size_t marker_at =
      contains(text, "://") ? std::min(text.find("; "), text.find(" ;")) : text.find(';');
  const std::string marker(
      marker_at == text.npos ? "" : trim(text.substr(text.find(';', marker_at) + 1)));
  std::string_view body = trim(text.substr(0, marker_at));
  if (const size_t at = body.find('@'); at < body.find_first_of(":/"))
    body = trim(body.substr(at + 1));
  std::optional<WheelRequest> request;
  if (contains(body, ".whl")) {
    request = request_for_address(body, base);
  } else if (contains(body, "/") || body.starts_with('.')) {
    return std::nullopt;
  } else if (auto requirement = Requirement::parse(body)) {
    const std::string extras =
        requirement->extras.empty() ? "" : strf("[{}]", join(requirement->extras, ","));
    const std::string versions = requirement->versions.is_any() ? "" : requirement->versions.str();
    request = {.key = requirement->project + extras + versions,
               .requirement = std::move(*requirement)};
  } else {
    throw Error(ErrorKind::usage, strf("{} is not a requirement", ticked(text)),
                "write it like nvidia-cublas-cu12==12.4.5.8");
  }
  request->requirement.marker = marker;
  return request;
}

bool pins_cuda(const Requirement& requirement) {
  const Framework* framework = framework_of_project(requirement.project);
  return requirement.versions.named() && (requirement.project == "cuda-toolkit" ||
                                          (framework != nullptr && framework->brings_cuda));
}

class SourceReader {
 public:
  SourceReader(const SourceFilter& filter, Reporter& reporter)
      : filter_(filter), reporter_(reporter) {}

  void read(const std::string& source) {
    const bool is_file = !source.ends_with(".whl") && file_status(source) && !is_folder(source);
    if (is_file) return read_path(source);
    const bool is_like_a_file =
        !contains(source, "://") && !contains(source, ".whl") &&
        (contains(source, "/") || source.ends_with(".txt") || source.ends_with(".lock") ||
         source.ends_with(".toml") || source.ends_with(".in"));
    auto request = is_like_a_file ? std::nullopt : request_for_line(source, ".");
    if (!request) {
      throw Error(ErrorKind::usage, strf("{} is no file, wheel or requirement", ticked(source)),
                  "give a requirements or lock file, a wheel's URL, or name==version");
    }
    if (!request->file && !is_nvidia_project(request->requirement.project)) {
      request->takes_itself = filter_.all;
      request->takes_its_pins = true;
    }
    if (filter_.python.applies(request->requirement.marker))
      sources.requests.push_back(std::move(*request));
  }

  WheelSources sources;

 private:
  void read_path(const fs::path& path) {
    std::vector<WheelRequest> found;
    sources.files.push_back(path);
    if (path.filename() == kLockFile) {
      found = requests_in_curig_lock(parse_lock(read_file(path).value_or(""), path), filter_);
    } else if (path.extension() == ".toml" ||
               (path.extension() == ".lock" &&
                contains(read_file(path).value_or(""), "[[package"))) {
      found = requests_in_python_lock(path, filter_);
    } else {
      read_requirements(path, 0, found);
      keep_wanted(found);
    }
    if (found.empty())
      reporter_.warn(
          strf("{} names no {}wheel for this platform", path, filter_.all ? "" : "NVIDIA "));
    sources.requests.insert(sources.requests.end(), found.begin(), found.end());
  }

  // A file that lists NVIDIA's wheels lists them all. Otherwise its frameworks say which they pin.
  void keep_wanted(std::vector<WheelRequest>& requests) const {
    const auto is_nvidias = [](const WheelRequest& one) {
      return is_nvidia_project(one.requirement.project);
    };
    const bool lists_them = std::any_of(requests.begin(), requests.end(), is_nvidias);
    for (WheelRequest& request : requests) {
      request.takes_itself = filter_.all || is_nvidias(request);
      request.takes_its_pins = !lists_them && !request.file && pins_cuda(request.requirement);
    }
    std::erase_if(requests,
                  [](const WheelRequest& one) { return !one.takes_itself && !one.takes_its_pins; });
  }

  void read_line(const RequirementLine& line, const fs::path& folder, size_t depth,
                 std::vector<WheelRequest>& found) {
    if (line.option == "--requirement")
      return read_requirements(folder / line.text, depth + 1, found);
    if (line.option == "--index-url") sources.index = line.text;
    if (line.option == "--find-links" && is_folder(folder / line.text))
      sources.folders.push_back(fs::absolute(folder / line.text));
    auto request = line.option.empty() ? request_for_line(line.text, ".") : std::nullopt;
    if (!request || !filter_.python.applies(request->requirement.marker)) return;
    if (!std::all_of(line.sha256s.begin(), line.sha256s.end(), is_sha256))
      throw Error(ErrorKind::usage, "a --hash is not 64 hex digits");
    request->sha256s = line.sha256s;
    found.push_back(std::move(*request));
  }

  void read_requirements(const fs::path& path, size_t depth, std::vector<WheelRequest>& found) {
    const fs::path real = fs::weakly_canonical(path);
    if (holds(seen_, real)) return;
    seen_.push_back(real);
    sources.files.push_back(real);
    const auto bytes = depth < kDeepestInclude && !is_folder(path) ? read_file(path) : std::nullopt;
    if (!bytes) throw Error(ErrorKind::usage, strf("cannot read the requirements file {}", path));
    for (const RequirementLine& line : parse_requirements_file(decode_text(*bytes, path))) {
      try {
        read_line(line, path.parent_path(), depth, found);
      } catch (const Error& error) {
        throw error.during(strf("{}:{}", path, line.number));
      }
    }
  }

  const SourceFilter& filter_;
  Reporter& reporter_;
  std::vector<fs::path> seen_;
};

}  // namespace

WheelSources read_sources(const Strings& sources, const SourceFilter& filter, Reporter& reporter) {
  SourceReader reader(filter, reporter);
  for (const std::string& source : sources) reader.read(source);
  return std::move(reader.sources);
}

std::vector<WheelRequest> requests_in_curig_lock(const Lock& lock, const SourceFilter& filter) {
  std::vector<WheelRequest> requests;
  for (const Artifact& artifact : lock.artifacts) {
    const auto name = WheelName::parse(artifact.file_name());
    if (!name || artifact.platform != filter.python.platform) continue;
    const auto url = artifact.source == Source::url ? Url::parse(artifact.location) : std::nullopt;
    requests.push_back({name->file, ChosenWheel{*name, artifact.sha256, url, artifact.size}});
  }
  return requests;
}

}  // namespace curig
