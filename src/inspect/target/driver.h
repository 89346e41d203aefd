// Which libcuda a set will run on.
#pragma once

#include "catalog/fit.h"
#include "inspect/loader/places.h"
#include "inspect/machine/probe.h"

namespace curig {

// Why a copy was passed over.
struct Rejection {
  Code code;
  std::string package;
  std::string path;
  std::string reason;  // goes on from the path: "is empty"

  [[nodiscard]] std::string text() const { return path + " " + reason; }
};

using Rejections = std::vector<Rejection>;

enum class DriverCheck { none, files, probe };

struct Driver : Hardware {
  std::string path;  // empty if there is none
  Probe probe;
  bool is_usable = false;
  bool is_default = false;  // the loader finds it without help

  // Why it or its GPUs cannot run this major, if they cannot.
  [[nodiscard]] std::optional<Code> objection_to(CudaMajor cuda_major) const;
};

// The folders that each file of ld.so.conf.d lists.
std::map<std::string, Strings> configured_folders(Survey& survey);

// Every file of libcuda or libnvidia-ml that the machine has installed: first those that the loader
// would come to, and then those in the usual folders, in ld.so.cache and in the folders that
// ld.so.conf.d lists.
Strings installed_drivers(Survey& survey, std::string_view stem);

// The driver branches that a forward-compatibility libcuda runs on. Absent if it has no note of
// them, and empty for Orin's, whose note has no list.
std::optional<Strings> branches_served_by(Reader& libcuda);

// Whether the file names that part of the driver, and can open it.
bool opens_driver_part(Files& files, const ElfFile& file, const DriverPart& part);

// A GPU may need root's powers to be set up. Where there is none, they would only leave litter.
Privileges privileges_for(const Machine& machine);

Driver describe_driver(Survey& survey, const Machine& machine, const std::string& path,
                       Probe probe);

// The libcuda that is loaded, or else the first installed one that works, or else the first real
// one.
Driver find_driver(Survey& survey, const Machine& machine, DriverCheck check,
                   Rejections& rejections);

// A forward-compatibility driver of this place that is newer than `host`, runs this major, and
// passes the probe.
std::optional<Driver> compat_driver(Survey& survey, const Machine& machine, const Place& place,
                                    const Driver& host, CudaMajor cuda_major,
                                    Rejections& rejections);

// Where distributions, clouds and container runtimes put the driver's libraries.
Strings driver_folders(Survey& survey);

}  // namespace curig
