// The shape of everything that curig knows of NVIDIA's software and of the frameworks that use it.
// The rows are in packages.cc and facts.cc, each with its source. Lists are separated by spaces,
// and a `*` in one is a wildcard.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/version.h"
#include "catalog/cuda_major.h"

namespace curig {

inline constexpr std::string_view kToolkitProduct = "cuda";

// The packages whose role the code depends on.
inline constexpr std::string_view kDriverPackage = "driver";
inline constexpr std::string_view kCompatPackage = "compat";
inline constexpr std::string_view kCompilerPackage = "nvcc";
inline constexpr std::string_view kRuntimePackage = "cudart";
inline constexpr std::string_view kNvrtcPackage = "nvrtc";
inline constexpr std::string_view kCurandPackage = "curand";
inline constexpr std::string_view kCublasPackage = "cublas";
inline constexpr std::string_view kCudnnPackage = "cudnn";
inline constexpr std::string_view kCuptiPackage = "cupti";
// The wheel that pins each wheel of a CUDA release, and the one through which packages find those.
inline constexpr std::string_view kToolkitWheel = "cuda-toolkit";
inline constexpr std::string_view kPathfinderWheel = "cuda-pathfinder";
inline constexpr std::string_view kBindingsWheel = "cuda-bindings";    // numbered as CUDA is
inline constexpr std::string_view kBindingsMetaWheel = "cuda-python";  // it only requires those
// The framework that others pin.
inline constexpr std::string_view kTorchProject = "torch";

inline constexpr std::string_view kFollowsCuda = "=";
inline constexpr uint64_t kEveryMajor = UINT64_MAX;

struct NamedList {
  std::string_view name;
  std::string_view list;
};

// Parts that a front library opens, leaves first.
struct FamilyParts {
  uint64_t generation = 0;
  uint64_t since_minor = 0;
  std::string_view parts;
};

// The shared libraries of one package.
struct LibraryFamily {
  std::string_view package;  // filled in from its record
  std::string_view title;
  std::string_view core;
  std::string_view others;      // loaded only on request
  std::string_view companions;  // opened by `core`, and with another suffix than its own
  std::string_view suffixes;  // of the SONAME in CUDA 11, 12 and 13; one if CUDA does not decide it
  std::string_view symbols;   // the prefix of its interface
  // A program that loads it by hand is sure to look this function up. Add-ons such as NCCL, which
  // programs name and can do without, have none.
  std::string_view entry_point;
  // The library holds its functions' names too, for its log. Only this string tells a file that has
  // the library linked in from a file that opens it.
  std::string_view own_string;
  std::string_view plugins;  // starts the names of the files that it opens, which have no `lib`
  // Where a copy shows its version or its CUDA major, if its name and its wheel do not.
  std::string_view version_string;  // starts a string such as "NCCL version 2.27.3+cuda12.9"
  CudaMajor (*major_of_version)(const Version&) = nullptr;  // its GPU code then shows the major too
  std::array<FamilyParts, 3> parts;
  std::array<NamedList, 6> opens;  // what each file opens by name; the files are too large to read
  uint64_t megabytes = 0;
  uint64_t numbered_as_cuda = 0;      // in this major, its version starts with the CUDA release's
  bool is_one_release = false;        // its files share private symbols, so a mix computes garbage
  bool has_parts = false;             // a small front library opens the others by name
  bool loads_all_parts = false;       // any of `others` may be opened, so a set takes them all
  bool has_generations = false;       // several SONAME numbers are current, whatever the CUDA major
  bool follows_gpus = false;          // its version is a CUDA release, which must know the GPU
  bool has_rival_names = false;       // a release has `core` or `others`, and needs only one
  bool has_unrelated_suffix = false;  // a file's full suffix is not the package's version
  bool is_only_on_request = false;    // the fullest set leaves it out
  bool is_common = false;             // a pin of everything counts it as missing
  bool is_headline = false;           // `list` always names it
  bool works_without_gpu = false;
  bool has_unrelated_soname = false;  // the SONAME's number is not the first of its wheel's version
};

// Packages that another one links or opens.
struct ComponentNeed {
  std::string_view packages;
  uint64_t first_cuda = 0;
  std::string_view since_version = {};  // of the package that needs them
  std::string_view before_version = {};
};

// A package that NVIDIA publishes.
struct Component {
  std::string_view name;                       // curig's short name
  std::string_view product = kToolkitProduct;  // the redistrib folder
  std::string_view redist_key;                 // in that product's manifests
  std::string_view wheel;          // `%` is the CUDA major; empty if there are no wheels
  std::string_view alias;          // a product's or an extra's name for it
  std::string_view later_product;  // has its later versions
  std::string_view former_home;    // the package that held its files before CUDA 13
  std::array<ComponentNeed, 4> needs;
  std::string_view header_needs = kRuntimePackage;  // whose headers its own include
  std::string_view reads_headers_since;  // from this version it compiles with those in CUDA_HOME
  std::string_view more_files;  // besides its family's `core`, its parts and their static builds
  // NVIDIA's site may have no manifests for it, and a project of archives then takes its wheel.
  bool may_lack_archives = false;
  // `toolkit` stands for these. A lock names no members, so none may ever be taken out.
  bool is_toolkit_member = false;
  bool is_build_only = false;        // it has only headers and static libraries
  bool is_vital_to_toolkit = false;  // a toolkit is of no use without it
  bool is_part_of_nvcc = false;  // nvcc finds it from its own place, and it is of nvcc's release
  bool follows_nvcc_source = false;  // with nvcc from an archive, it must come from one too
  bool has_static_wheel = false;     // its wheel has static libraries, as few do
  bool is_one_static_library = false;
  bool has_folder_per_major = false;  // its archive has lib/12/, lib/13/
  bool is_sdist_elsewhere = false;    // outside NVIDIA's own index, only an sdist downloads it
  std::string_view wheel_folder;      // its wheel's top folder, if that is not nvidia/
  LibraryFamily library;

  [[nodiscard]] bool in_toolkit() const { return product == kToolkitProduct; }
  [[nodiscard]] std::string wheel_project(uint64_t cuda_major) const;
  // Of its libraries, from site-packages. Only the toolkit's wheels and cuDNN's follow a rule.
  [[nodiscard]] std::optional<std::string> folder_in_wheel(uint64_t cuda_major) const;
};

struct NumberedText {
  int number = 0;
  std::string_view text;
};

// A CUDA major, and the machines that run it. A capability is 90 for sm_90.
struct MajorFacts {
  uint64_t major = 0;
  std::string_view oldest_driver;
  int oldest_gpu = 0;
  std::string_view runtime_marker;  // a name that its runtime has, and earlier ones lack
};

struct GpuGeneration {
  int capability = 0;
  std::string_view first_release;
  uint64_t first_driver = 0;
};

// The last driver branch for the GPUs below a capability.
struct LastBranch {
  int below_gpu = 0;
  uint64_t branch = 0;
};

// An interface that the driver serves besides CUDA and NVML.
struct DriverPart {
  std::string_view library;  // that a program asks for
  std::string_view title;
  std::string_view capability;  // in NVIDIA_DRIVER_CAPABILITIES
  // If there are any, `library` is not the driver's, and finds the driver through a file in these.
  std::string_view folders = {};
  std::string_view variables = {};  // that take their place
};

struct GpuModel {
  int capability = 0;
  std::string_view names;  // lower-case patterns separated by `|`, each of whole words
};

struct PciRange {
  uint64_t first = 0;
  uint64_t last = 0;
  int capability = 0;
};

// Releases of a library that must not meet some machines. An empty or zero condition always holds.
struct Caveat {
  std::string_view package;
  std::string_view since;
  std::string_view before;
  uint64_t cuda = 0;
  int from_gpu = 0;
  int below_gpu = 0;
  uint64_t below_driver = 0;
  std::string_view with_cublas;  // from this version on, and on several GPUs
  bool cannot_run = false;       // else it runs, and may be wrong
  std::string_view trouble;
  std::string_view good;  // a specifier; empty if no release of that major is
  std::string_view source;
};

// Libraries that a framework loads by path from NVIDIA's wheels, if `file` holds `marker`.
struct Preload {
  std::string_view file;
  std::string_view marker;
  std::string_view packages;
  bool is_after_first_file = false;
  bool ignores_major = false;  // a wheel of CUDA 12 wins over nvidia/cu13
};

// What a Python package does that its files cannot show. Paths are below site-packages. Packages
// that have no row are judged by their files alone.
struct Framework {
  std::string_view name;
  std::string_view projects;
  std::string_view folders;    // the first is what one imports
  std::string_view gpu_build;  // to install in place of a build without CUDA; `%` is the major
  // The files that using the GPU takes, in the order of loading. Its others are then optional.
  std::string_view essential;
  std::string_view on_first_use;  // essential too, but not yet loaded when the import returns
  // Of the packages that it opens by name, those that it cannot do without, and those that most
  // work needs.
  std::string_view vital;
  std::string_view usual;
  std::string_view opens_from_python;  // packages that no native file of it names
  // This file puts library names together at run time, so METADATA is the only list of them.
  std::string_view opens_declared;
  std::string_view build_record;  // holds `cuda_version` and `cudnn_version`, for those names
  std::string_view curand_until;  // releases before this use no GPU unless cuRAND loads too
  std::string_view xla_since;     // releases before this use XLA only where the user asks for it
  std::string_view compiles_through;  // the module that compiles a user's CUDA sources at run time
  std::string_view cuda_root_since;   // releases from this on give CUDA_ROOT to XLA
  // The cuDNN of its official wheels from each release on, as `release=cudnn`, until their METADATA
  // came to say it. Only their machine code holds the minor.
  std::string_view cudnn_by_release;
  // If its first essential file does not load, it loads these from NVIDIA's wheels and tries again.
  std::string_view falls_back_on;
  std::array<Preload, 4> preloads;
  std::string_view release_file;  // holds `cuda = '13.0'`
  std::string_view symbols;       // parts of the names that extensions import from it
  std::string_view parts;         // projects that must all be of one version
  // Names the CUDA release of the variant to open. Without it, only the variant for the exact minor
  // will do, unless `variant_file` holds `variant_marker`.
  std::string_view variant_variable;
  std::string_view variant_file;
  std::string_view variant_marker;
  std::string_view needs_nvcc;  // a specifier for the releases that do nothing without one
  std::string_view prebuilt;    // a project that spares it from compiling

  bool brings_cuda = false;      // its METADATA says which of NVIDIA's wheels to install
  bool leads = false;            // others count on what importing it has loaded
  bool is_often_unused = false;  // as a dependency, it counts only if it is seen to be imported
  bool checks_versions = false;  // it refuses libraries older than those that it was built with
  bool is_xla = false;           // it runs ptxas and reads libdevice
  bool compiles_with_headers = false;
  bool builds_extensions = false;   // with whichever nvcc it finds
  bool compiles_with_nvcc = false;  // at run time
  bool is_triton = false;
  bool uses_triton = false;

  // Python that leaves 42 in `result`, having computed it on the GPU.
  std::string_view computation;
  std::string_view source;

  [[nodiscard]] bool has_project(std::string_view project) const;
  [[nodiscard]] std::string_view module() const { return folders.substr(0, folders.find(' ')); }
};

// A native library or program whose CUDA back end is a file that it opens at run time.
struct PluginHost {
  std::string_view name;
  std::string_view libraries;       // that are the host
  std::string_view marker;          // starts a string in a program that has the host linked into it
  std::string_view plugins;         // in the order of opening; the last is the CUDA back end
  std::string_view companions;      // its other back ends, in that one's folder or the one above
  std::string_view folders;         // from the host's own, and the program's
  std::string_view variable;        // names the back end
  bool extends_path = false;        // the back end's folder and its parent go on LD_LIBRARY_PATH
  bool is_rarely_for_cpus = false;  // so a package that ships it is a GPU package
  std::string_view gpu_build;       // how to get a build with CUDA
  std::string_view source;
};

namespace facts {

extern const std::span<const Component> components;
extern const std::span<const LibraryFamily> families;
extern const std::span<const MajorFacts> cuda_majors;
extern const std::span<const NumberedText> driver_branches;
extern const std::span<const NumberedText> driver_errors;
extern const std::span<const GpuGeneration> gpu_generations;
extern const std::span<const GpuModel> gpu_models;
extern const std::span<const PciRange> pci_ranges;
extern const std::span<const Caveat> caveats;
extern const std::span<const Framework> frameworks;
extern const std::span<const PluginHost> plugin_hosts;
extern const std::span<const NamedList> driver_functions;  // oldest first
extern const std::span<const NamedList> symbol_hints;
extern const std::span<const NamedList> vital_by_plain_name;  // oldest first
// The variables that keep a framework or a program on the CPU.
extern const std::span<const NamedList> cpu_settings;
extern const std::span<const NamedList> debian_packages;

extern const int newest_ptx;
extern const int first_gpu_of_open_module;
extern const int first_gpu_without_closed_module;
extern const std::span<const LastBranch> last_branches;  // oldest first
extern const std::span<const DriverPart> driver_parts;

}  // namespace facts
}  // namespace curig
