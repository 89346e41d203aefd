// NVIDIA's shared libraries: whose they are, which belong together, and what they open by name.
#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "base/version.h"
#include "catalog/facts.h"

namespace curig {

inline constexpr std::string_view kDriverLibrary = "libcuda.so.1";
inline constexpr std::string_view kNvmlLibrary = "libnvidia-ml.so.1";
inline constexpr uint64_t kOldestCuda = 11;
inline constexpr uint64_t kNewestKnownCuda = 13;

// The CUDA majors that something can belong to. A SONAME that is current has no end, since the
// next major may keep it.
struct Majors {
  static constexpr uint64_t kOpen = 99;
  uint64_t first = 0;
  uint64_t last = kOpen;

  // All of them, if `major` is absent.
  static Majors of(CudaMajor major) { return major ? Majors{*major, *major} : Majors(); }

  [[nodiscard]] bool admits(CudaMajor major) const { return !(*this & of(major)).is_empty(); }
  [[nodiscard]] bool is_empty() const { return first > last; }
  // It is absent unless just one of the known majors fits.
  [[nodiscard]] CudaMajor only() const {
    return first == last || (first >= kNewestKnownCuda && last == kOpen) ? first : 0;
  }
  Majors operator&(const Majors& other) const {
    return {std::max(first, other.first), std::min(last, other.last)};
  }
};

// libcublasLt.so.12.4.5.8, or libcudnn-74a4c495.so.9.1.0 as auditwheel renames it.
struct LibraryName {
  std::string_view package;  // "cublas"; "driver" for libcuda and NVML
  std::string stem;          // "libcublasLt"
  std::string suffix;        // "12.4.5.8"; empty for libcublasLt.so
  bool renamed = false;
  bool is_companion = false;  // its suffix is not its family's: NVRTC's builtins

  // Absent unless it is one of NVIDIA's. A folder before the name is ignored.
  static std::optional<LibraryName> parse(std::string_view path);

  [[nodiscard]] bool is_driver() const { return package == kDriverPackage; }
  [[nodiscard]] const LibraryFamily& family() const;
  // One of the files that its family's front library opens: libcudnn_ops.
  [[nodiscard]] bool is_part() const { return family().has_parts && stem != family().core; }
  [[nodiscard]] uint64_t generation() const;  // the first number of the suffix, or 0
  [[nodiscard]] Majors majors() const;
  // It is older than all that NVIDIA has published as wheels.
  [[nodiscard]] bool predates_wheels() const;
  [[nodiscard]] std::optional<Version> version() const;  // if the suffix is its package's version
};

const LibraryFamily* family_of_package(std::string_view package);

// The part of the driver that has this file name, if it is one.
const DriverPart* driver_part_named(std::string_view name);
// Packages that have shared libraries, each before those that it needs.
Strings library_packages();

// The libraries without which a family is not whole, leaves first. The last stands for it.
// Without a version, those of every release of that generation.
Strings core_stems(std::string_view package, uint64_t generation,
                   const std::optional<Version>& version = {});

// Its SONAME in a CUDA major; for cuDNN and others outside the toolkit, that of their newest.
std::optional<std::string> soname_in(std::string_view stem, CudaMajor cuda_major);
// The same for a release, which also knows the names from before CUDA 11.1.
std::optional<std::string> soname_in_release(std::string_view stem, const Version& cuda);

// What it may dlopen besides the driver and its own family. All of these may be absent.
Strings opened_by(std::string_view stem, CudaMajor cuda_major);

// The package whose interface has this symbol, by its prefix.
std::optional<std::string_view> package_of_symbol(std::string_view symbol);

// A round figure for a wheel, to ask about before anything is fetched. 0 if there is none.
uint64_t typical_download_size(std::string_view package);

}  // namespace curig
