// What `curig wheels` is asked for: URLs, pins, and the files that other tools keep them in.
#pragma once

#include "base/reporter.h"
#include "project/lock.h"
#include "wheels/python.h"

namespace curig {

// One file. Without a URL it is looked up in the index by its name.
struct ChosenWheel {
  WheelName name;
  std::string sha256;  // empty if it is not known yet
  std::optional<Url> url;
  std::optional<uint64_t> size;
  bool url_is_optional = false;  // a lock's: it says where one index had the file

  [[nodiscard]] std::string title() const { return name.project + " " + name.version.str(); }
};

struct WheelRequest {
  std::string key;  // what it is remembered by; it holds no credentials
  std::optional<ChosenWheel> file;
  Requirement requirement;  // if there is no file
  Strings sha256s;          // if there are any, it must have one of them
  bool takes_itself = true;
  bool takes_its_pins = false;  // the NVIDIA wheels that its METADATA pins
};

struct WheelSources {
  std::vector<WheelRequest> requests;
  std::optional<std::string> index;  // that a requirements file names
  std::vector<fs::path> folders;     // likewise
  std::vector<fs::path> files;       // that were read
};

struct SourceFilter {
  Python python;
  bool all = false;
  std::optional<Version> cuda;
};

WheelSources read_sources(const Strings& sources, const SourceFilter& filter, Reporter& reporter);

// uv.lock, pylock.toml or poetry.lock, told by what is in it.
std::vector<WheelRequest> requests_in_python_lock(const fs::path& path, const SourceFilter& filter);
std::vector<WheelRequest> requests_in_curig_lock(const Lock& lock, const SourceFilter& filter);

}  // namespace curig
