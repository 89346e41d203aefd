// One row for each machine: how it is set up, and every finding that it must get.
#include <gtest/gtest.h>

#include "miniatures.h"

namespace curig::test {
namespace {

struct Case {
  const char* name;
  void (*set_up)(MemoryMachine& m);
  const char* findings;   // "error:undefined-symbol:torchvision note:…"
  const char* says = "";  // in the first of them
  Verdict if_no_error = Verdict::ready;
  const char* target = "/venv";
  Strings imports;
};

void PrintTo(const Case& one, std::ostream* out) { *out << one.name; }

void on_gpu(MemoryMachine& m, int capability) {
  m.assumptions.gpus.push_back({.capability = capability});
}

void with_deep_ep(MemoryMachine& m, const std::string& source) {
  torch(m);
  m.wheel("deep-ep", "1.2.1", {{"deep_ep/_C" + kExtension, extension({}, {90, 100})}}, {"torch"},
          {{"deep_ep/__init__.py", ""}});
  m.wheel("engine", "1.0", {}, {"torch", "deep-ep"}, {{"engine/__init__.py", source}});
  on_gpu(m, 80);
}

void with_torchcodec(MemoryMachine& m, const std::string& symbol) {
  torch(m);
  std::map<std::string, Binary> files;
  for (const int ffmpeg : {6, 7})
    files[strf("torchcodec/libtorchcodec_core{}.so", ffmpeg)] =
        extension({strf("libavutil.so.{}", 52 + ffmpeg)}, kTorchGpus, symbol);
  m.wheel("torchcodec", "0.7.0", files, {}, {{"torchcodec/__init__.py", ""}});
}

void with_onnxruntime(MemoryMachine& m) {
  m.wheel(
      "onnxruntime-gpu", "1.22.0",
      {{"onnxruntime/capi/libonnxruntime_providers_shared.so", {.exports = {"Provider_GetHost"}}},
       {"onnxruntime/capi/libonnxruntime_providers_cuda.so",
        {.needed = {"libcublas.so.12"}, .imports = {"Provider_GetHost"}, .kernels = kTorchGpus}}},
      {}, {{"onnxruntime/__init__.py", ""}});
}

void with_cupy(MemoryMachine& m) {
  m.wheel("cupy-cuda12x", "14.3.0",
          {{"cupy/_core/core" + kExtension, {}},
           {"cupy/cuda/cub" + kExtension, with_static_runtime("")}},
          {"cuda-pathfinder==1.*"}, {{"cupy/__init__.py", ""}});
}

void with_vllm(MemoryMachine& m) {
  torch(m);
  m.wheel("vllm", "0.35.0", {{"vllm/_C_stable_libtorch.abi3.so", extension({"libcuda.so.1"})}},
          {"torch==2.8.0"}, {{"vllm/__init__.py", ""}});
}

void with_flashinfer(MemoryMachine& m) {
  torch(m);
  m.wheel("flashinfer-python", "0.7.6", {}, {"torch"}, {{"flashinfer/__init__.py", ""}});
}

void with_ollama(MemoryMachine& m) {
  m.binary("/usr/bin/ollama", {.opens = {"OLLAMA_LIBRARY_PATH", "libggml-"}, .is_program = true});
  m.binary("/usr/lib/ollama/libggml-base.so");
}

void ollama_back_end(MemoryMachine& m, const std::string& major) {
  const std::string folder = "/usr/lib/ollama/cuda_v" + major;
  m.binary(folder + "/libggml-cuda.so",
           {.needed = {"libggml-base.so", "libcudart.so." + major}, .kernels = kTorchGpus});
  m.binary(folder + "/libcudart.so." + major);
}

void with_cudnn(MemoryMachine& m, const std::string& version) {
  m.binary("/usr/lib/libcudart.so.12");
  m.wheel("nvidia-cudnn-cu12", version, {{"nvidia/cudnn/lib/libcudnn.so.9", {}}});
  m.binary("/app/infer", {.needed = {"libcudnn.so.9", "libcudart.so.12"},
                          .runpath = in_site("nvidia/cudnn/lib"),
                          .is_program = true});
}

// Its module links cuBLAS with no run path, and its wheel requires cuBLAS's.
void with_solver(MemoryMachine& m, const std::string& source) {
  nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
  m.wheel("solver", "1.0", {{"solver/_C" + kExtension, {.needed = {"libcublas.so.12"}}}},
          {"nvidia-cublas-cu12", "cuda-pathfinder"}, {{"solver/__init__.py", source}});
}

void with_cublas_in_another_site(MemoryMachine& m, const std::string& source) {
  with_solver(m, source);
  m.remove(in_site("nvidia"));
  m.remove(in_site("nvidia_cublas_cu12-12.8.4.1.dist-info"));
  m.binary("/apart/site-packages/nvidia/cublas/lib/libcublas.so.12");
  m.environment["PYTHONPATH"] = "/apart/site-packages";
}

// One module needs only the runtime, and the other needs cuSOLVER too.
void with_two_modules(MemoryMachine& m, const std::string& source, const Strings& requirements) {
  m.wheel("raft", "1.0",
          {{"raft/stream" + kExtension, with_static_runtime("")},
           {"raft/eigen" + kExtension, {.needed = {"libcusolver.so.11"}}}},
          requirements, {{"raft/__init__.py", source}});
}

// sim's module imports one of the two modules of its dependency, as Cython's `cimport` does.
void with_sim(MemoryMachine& m) {
  Binary core = with_static_runtime("");
  core.opens.insert(core.opens.end(), {"bindings.stream", "libnamed.so"});
  m.wheel("sim", "1.0",
          {{"sim/core" + kExtension, core},
           {"sim/core.cpython-313-x86_64-linux-gnu.so", core},
           {"sim/io" + kExtension, {.needed = {"libzip.so.5"}, .rpath = "$ORIGIN"}},
           {"sim/libzip.so.5", {}},
           {"sim/libfft.so", {}},
           {"sim/libnamed.so", {}},
           {"sim/plugins/sphere.so", {}}},
          {"bindings-cu12", "arrays"},
          {{"sim/__init__.py", "import arrays\nfrom . import core\nload_library('libfft', here)\n"},
           {"sim/core.pyx", "from bindings import event\ncdef f():\n  import bindings.nvml\n"}});
  m.wheel("bindings-cu12", "1.0",
          {{"bindings/stream" + kExtension, {}},
           {"bindings/event" + kExtension, {}},
           {"bindings/nvml" + kExtension, {}}},
          {}, {{"bindings/__init__.py", ""}});
  m.wheel("arrays", "1.0", {{"arrays/_core" + kExtension, {}}, {"arrays/_fft" + kExtension, {}}},
          {}, {{"arrays/__init__.py", "import arrays._core\n"}});
}

void sim_without(MemoryMachine& m, const std::string& path) {
  with_sim(m);
  m.remove(in_site(path));
}

// cuda.core puts the folder for the major of cuda-bindings on its `__path__`.
void with_cuda_core(MemoryMachine& m, const std::string& damaged) {
  m.wheel("cuda-bindings", "12.9.4", {});
  m.wheel("cuda-core", "1.3.1",
          {{"cuda/core/cu12/_device" + kExtension, {}},
           {"cuda/core/cu13/_device" + kExtension, {}},
           {"cuda/core/_probe" + kExtension, with_static_runtime("")}},
          {},
          {{"cuda/core/__init__.py", "__path__.append(folder)"},
           {"cuda/core/cu12/__init__.py", "from cuda.core._device import Device"},
           {"cuda/core/cu13/__init__.py", "from cuda.core._device import Device"}});
  m.wheel("app", "1.0", {{"app/_C" + kExtension, with_static_runtime("")}}, {"cuda-core"},
          {{"app/__init__.py", "import cuda.core"}});
  m.remove(in_site(strf("cuda/core/{}/_device{}", damaged, kExtension)));
}

void with_ucx(MemoryMachine& m) {
  m.wheel(
      "ucxx", "1.0", {{"ucxx/_C" + kExtension, with_static_runtime("")}}, {"libucx"},
      {{"ucxx/__init__.py", "def load():\n  import libucx\n  libucx.load_library()\nload()\n"}});
  m.wheel("libucx", "1.0",
          {{"libucx/libucp.so", {.needed = {"libucs.so.0"}, .rpath = "$ORIGIN"}},
           {"libucx/libucs.so.0", {}}},
          {}, {{"libucx/__init__.py", "def load_library():\n  CDLL(join(here, 'libucp.so'))\n"}});
}

void cut(MemoryMachine& m, const std::string& wheel, const std::string& path) {
  m.write(in_site(wheel + ".dist-info/RECORD"),
          m.survey()->root().read(in_site(wheel + ".dist-info/RECORD")) + path + ",,4096\n");
  m.write(in_site(path), "\177ELF");
}

// clang-format off
const std::vector<Case> kCases{
    // Roles
    {"TorchAlone", torch, ""},
    {"ABackEndForASystemLibraryIsOneNote", [](auto& m) {
       torch(m);
       m.wheel("torchaudio", "2.8.0", {{"torchaudio/lib/_torchaudio.so", extension()},
                                       {"torchaudio/lib/_torchaudio_sox.so", extension({"libsox.so"})},
                                       {"torio/lib/_torio_ffmpeg6.so", extension({"libavutil.so.58"})}});
     }, "note:optional-part-unusable:torchaudio", "libsox.so"},
    {"OfTheBuildsForEachFfmpegOneIsEnough", [](auto& m) {
       with_torchcodec(m, kNewAbi);
       m.binary("/usr/lib/libavutil.so.58");
     }, ""},
    {"TheBuildThatIsPickedIsJudged", [](auto& m) {
       with_torchcodec(m, "_ZN3c104gone");
       m.binary("/usr/lib/libavutil.so.58");
     }, "error:undefined-symbol:torchcodec", "libtorchcodec_core6.so"},
    {"WithNoFfmpegNoneIsPicked", [](auto& m) { with_torchcodec(m, kNewAbi); },
     "warning:optional-part-unusable:torchcodec", "libavutil.so.59"},
    {"OnlyTheBuildForTorchsCudaIsJudged", [](auto& m) { torch(m); bitsandbytes(m, {"118", "128", "130"}); }, ""},
    {"NoBuildForThisMinor", [](auto& m) { torch(m); bitsandbytes(m, {"118", "126", "130"}); },
     "error:variant-missing:bitsandbytes", "export BNB_CUDA_VERSION=126"},
    {"AVariableChoosesTheBuild", [](auto& m) {
       torch(m);
       bitsandbytes(m, {"118", "126", "130"});
       m.environment["BNB_CUDA_VERSION"] = "126";
     }, ""},
    {"ALaterReleaseTakesTheNearestMinor", [](auto& m) {
       torch(m);
       bitsandbytes(m, {"118", "126", "130"}, "def _find_cuda_libs(prefix, is_hip): ...");
     }, ""},
    {"ATwinForAnotherMajorIsNotJudged", [](auto& m) {
       torch(m);
       m.wheel("torch-memory-saver", "0.0.10", {{"torch_memory_saver_hook_mode_torch_cu12.abi3.so", {.needed = {"libcudart.so.12"}}},
                                                {"torch_memory_saver_hook_mode_torch_cu13.abi3.so", {.needed = {"libcudart.so.13"}}}}, {"torch"});
     }, ""},
    {"ADependencysKernelsForOtherGpusAreANote", [](auto& m) { with_deep_ep(m, "def moe():\n  import deep_ep\n"); },
     "note:optional-part-unusable:deep-ep", "sm_90 sm_100"},
    {"UnlessItIsImportedAtOnce", [](auto& m) { with_deep_ep(m, "import deep_ep\n"); }, "error:gpu-arch-unsupported:deep-ep"},
    {"OrAskedForByName", [](auto& m) { with_deep_ep(m, ""); }, "error:gpu-arch-unsupported:deep-ep", "", {}, "/venv", {"deep_ep"}},
    {"WhatIsNotImportedIsNotJudged", [](auto& m) { with_deep_ep(m, "import deep_ep\n"); }, "", "", {}, "/venv", {"torch"}},
    {"AnIgnoredPackageIsDropped", [](auto& m) { with_deep_ep(m, "import deep_ep\n"); m.ignored = {"Deep_EP"}; }, ""},

    // What is loaded already
    {"TorchPreloadsItsNvJitLink", [](auto& m) {
       torch(m);
       m.binary("/opt/old/libnvJitLink.so.12");
       m.environment["LD_LIBRARY_PATH"] = "/opt/old";
     }, "note:duplicate-runtime:"},
    {"AnOlderTorchDoesNot", [](auto& m) {
       torch(m);
       m.write(in_site("torch/__init__.py"));
       m.binary("/opt/old/libnvJitLink.so.12");
       m.environment["LD_LIBRARY_PATH"] = "/opt/old";
     }, "error:shadowed-library:torch", "unset LD_LIBRARY_PATH"},
    {"TorchPreloadsCuda12sCurandBeforeItsOwn", [](auto& m) {
       m.wheel("nvidia-curand", "10.4.0.35", {{"nvidia/cu13/lib/libcurand.so.10", {}}});
       nvidia_wheel(m, "curand", "10.3.10.19", "libcurand.so.10");
       m.wheel("torch", "2.12.1", {{"torch/lib/libtorch_global_deps.so", {}},
                                   {"torch/lib/libtorch_cuda.so", {.needed = {"libcurand.so.10"}, .rpath = "$ORIGIN/../../nvidia/cu13/lib"}}},
               {"nvidia-curand==10.4.0.35"}, {{"torch/__init__.py", "try:\n    _preload_cuda_deps()\n"}, {"torch/version.py", "cuda = '13.0'\n"}});
     }, "warning:shadowed-library:torch", "10.3.10.19"},
    {"TorchFallsBackOnlyOnWheelsThatItKnows", [](auto& m) {
       torch(m);
       m.binary(in_site("torch/lib/libtorch_cuda_linalg.so"), {.needed = {"libcudss.so.0"}});
       nvidia_wheel(m, "cudss", "0.7.1.4", "libcudss.so.0");
     }, "error:not-on-search-path:torch"},
    {"WhatAPackageImportsHasLoadedCublas", [](auto& m) {
       torch(m);
       ctranslate2(m, "try:\n    import torch\nexcept ImportError:\n    pass\n");
     }, ""},
    {"WithoutThatImportTheOrderMatters", [](auto& m) { torch(m); with_onnxruntime(m); },
     "warning:import-order:onnxruntime-gpu", "import torch first"},
    {"AndWithoutTorchItFails", [](auto& m) { torch(m); with_onnxruntime(m); },
     "error:not-on-search-path:onnxruntime-gpu", "", {}, "/venv", {"onnxruntime"}},
    {"AVitalNameInAWheelsLibsFolder", [](auto& m) { ctranslate2(m, ""); }, "error:missing-library:ctranslate2", "libcublas.so.12"},
    {"RapidsLoadsFromItsOtherWheels", [](auto& m) {
       nvidia_wheel(m, "nvjitlink", "12.9.86", "libnvJitLink.so.12");
       m.wheel("nvidia-libnvcomp-cu12", "5.3.0.16", {{"nvidia/libnvcomp/lib64/libnvcomp.so.5", with_static_runtime("")}});
       m.wheel("libcudf-cu12", "26.10.2", {{"libcudf/lib64/libcudf.so", {.needed = {"libnvcomp.so.5", "libnvJitLink.so.12"}}}},
               {"cuda-pathfinder", "nvidia-libnvcomp-cu12==5.3.0.16"},
               {{"libcudf/__init__.py", "load_nvidia_dynamic_lib(\"nvJitLink\")\n"}});
       m.wheel("pylibcudf-cu12", "26.10.2", {{"pylibcudf/table.abi3.so", {.needed = {"libcudf.so"}}}}, {"libcudf-cu12"});
     }, ""},

    // The way to NVIDIA's wheels
    {"ARequirementIsNoRunPath", [](auto& m) { with_solver(m, ""); }, "error:not-on-search-path:solver", "libcublas.so.12"},
    {"PythonThatLoadsTheLibraryIsAWay", [](auto& m) { with_solver(m, "CDLL(site / 'nvidia' / 'cublas/lib/libcublas.so.12')"); }, ""},
    {"SoIsPythonThatLoadsAllOfThem", [](auto& m) { with_solver(m, "for one in glob('nvidia/*/lib/*'): CDLL(one)"); }, ""},
    {"AndPythonThatAsksPathfinder", [](auto& m) { with_solver(m, "for one in ['cublas']: load_nvidia_dynamic_lib(one)"); }, ""},
    {"AndPythonThatReadsAWheelsListOfFiles", [](auto& m) { with_solver(m, "for one in distribution(name).files: CDLL(one.locate())"); }, ""},
    {"PythonThatHidesWhatItLoadsLeavesDoubt", [](auto& m) { with_solver(m, "for one in wanted(): CDLL(one)"); },
     "warning:not-on-search-path:solver", "may open", Verdict::unknown},
    {"PythonThatLoadsAnotherLibraryIsNot", [](auto& m) { with_solver(m, "CDLL('nvidia/cufft/lib/libcufft.so.11')"); },
     "error:not-on-search-path:solver"},
    {"NorIsPythonThatOnlyAsksTheLoader", [](auto& m) { with_solver(m, "CDLL('libcublas.so.12')"); }, "error:not-on-search-path:solver"},
    {"APathFromThePackageMissesAnotherSite", [](auto& m) { with_cublas_in_another_site(m, "CDLL(here + '/../nvidia/cublas/lib')"); },
     "error:not-on-search-path:solver", "/apart"},
    {"AnImportFindsIt", [](auto& m) { with_cublas_in_another_site(m, "import nvidia.cublas\nCDLL(nvidia.cublas.__path__)"); }, ""},
    {"UnlessItsOwnSiteHasARegularNvidiaPackage", [](auto& m) {
       with_cublas_in_another_site(m, "import nvidia.cublas\nCDLL(nvidia.cublas.__path__)");
       m.write(in_site("nvidia/__init__.py"));
     }, "error:not-on-search-path:solver"},
    {"ALibraryThatPythonLoadsFirstBringsItsRunPath", [](auto& m) {
       nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
       m.wheel("libraft-cu12", "1.0", {{"libraft/libraft.so", {.needed = {"libcublas.so.12"}, .rpath = "$ORIGIN/../nvidia/cublas/lib"}}});
       m.wheel("pylibraft", "1.0", {{"pylibraft/_C" + kExtension, {.needed = {"libcublas.so.12", "libraft.so"}}}}, {"libraft-cu12"});
     }, ""},
    {"AFileMayCountOnWhatAnotherHasLoaded", [](auto& m) {
       nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
       m.wheel("lightning", "1.0", {{"lightning/libcatalyst.so", {.needed = {"libcublas.so.12"}}},
                                    {"lightning/ops" + kExtension, {.needed = {"libcublas.so.12"}, .rpath = "$ORIGIN/../nvidia/cublas/lib"}}},
               {"nvidia-cublas-cu12"});
     }, ""},
    {"WhatPythonAsksOfPathfinderAndRequiresIsNeeded", [](auto& m) {
       m.wheel("libkvikio-cu12", "1.0", {{"libkvikio/libkvikio.so", {}}}, {"cuda-pathfinder", "nvidia-cufile-cu12"},
               {{"libkvikio/__init__.py", "load_nvidia_dynamic_lib('cufile')"}});
     }, "error:missing-library:libkvikio-cu12", "libcufile.so.0"},
    {"AlsoForAModuleThatLinksThatWheelsLibrary", [](auto& m) {
       m.wheel("kvikio-cu12", "1.0", {{"kvikio/_C" + kExtension, {.needed = {"libkvikio.so"}}}}, {"libkvikio-cu12"}, {{"kvikio/__init__.py", ""}});
       m.wheel("libkvikio-cu12", "1.0", {{"libkvikio/libkvikio.so", {}}}, {"cuda-pathfinder", "nvidia-cufile-cu12"},
               {{"libkvikio/__init__.py", "load_nvidia_dynamic_lib('cufile')"}});
     }, "error:missing-library:kvikio-cu12", "libcufile.so.0"},
    {"WhatALoopAsksOfPathfinderIsNeededInDoubt", [](auto& m) {
       m.wheel("cccl", "1.0", {{"cccl/_C" + kExtension, with_static_runtime("")}}, {"cuda-pathfinder"},
               {{"cccl/__init__.py", "for name in ('cufft',):\n  load_nvidia_dynamic_lib(name)"}});
     }, "warning:missing-library:cccl", "libcufft", Verdict::unknown},
    {"BindingsReachTheLibraryThatTheyAreNamedAfter", [](auto& m) {
       nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
       m.wheel("math-cu12", "1.0", {{"math/bindings/cublas" + kExtension, {}}}, {"cuda-pathfinder"}, {{"math/__init__.py", ""}});
     }, ""},
    {"AFrontEndNeedsTheLibraryThatItsPythonOpens", [](auto& m) {
       m.wheel("front-cu12", "1.0", {{"front/_C" + kExtension, {}}}, {"nvidia-cublas-cu12"}, {{"front/__init__.py", "CDLL('libcublas.so.12')"}});
     }, "error:missing-library:front-cu12", "libcublas.so.12"},
    {"PythonMayOnlyPassThePathsOfWheelsToCompiledCode", [](auto& m) {
       torch(m);
       m.wheel("quantum", "1.0", {{"quantum/_C" + kExtension, {.needed = {"libnvJitLink.so.12"}}}}, {"nvidia-cusparse-cu12"},
               {{"quantum/__init__.py", "environ['LIBS'] = locate('nvidia-cusparse-cu12', 'libcusparse.so.12')"}});
     }, ""},
    {"PythonOpensAWheelsLibraryUnderItsLongerName", [](auto& m) {
       m.wheel("render", "1.0", {{"render/_C" + kExtension, {.needed = {"libdenoise.so.2"}, .kernels = kTorchGpus}}}, {},
               {{"render/__init__.py", "CDLL(join(here, 'lib/libdenoise.so.2.0.1'))"}});
       m.binary("/libdenoise.so.2");
       m.write(in_site("render/lib/libdenoise.so.2.0.1"), m.survey()->root().read("/libdenoise.so.2"));
       m.write(in_site("render-1.0.dist-info/RECORD"), m.survey()->root().read(in_site("render-1.0.dist-info/RECORD")) + "render/lib/libdenoise.so.2.0.1,,\n");
     }, ""},
    {"ARequirementThatIsGoneComesBeforeWhatFollowsFromIt", [](auto& m) {
       nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
       const Strings needs{"libcustatevec.so.1", "libcublas.so.12"};
       m.wheel("lightning", "1.0", {{"lightning/libcatalyst.so", {.needed = needs}},
                                    {"lightning/ops" + kExtension, {.needed = needs, .rpath = "$ORIGIN/../nvidia/cublas/lib"}}},
               {"nvidia-cublas-cu12", "custatevec-cu12"});
     }, "error:missing-system-library:lightning", "install custatevec-cu12"},
    {"OneOfSeveralModulesMayLackAnExtra", [](auto& m) { with_two_modules(m, "", {}); }, "note:optional-part-unusable:raft"},
    {"ButNotWhatItsWheelRequires", [](auto& m) { with_two_modules(m, "", {"cuda-toolkit[cusolver]"}); },
     "error:missing-library:raft", "libcusolver.so.11"},
    {"NorMayAModuleThatIsLeftForTheUserToImport", [](auto& m) { with_two_modules(m, "import raft.stream", {"nvidia-cusolver-cu12"}); },
     "error:missing-library:raft", "libcusolver.so.11"},

    // Files and wheels that are gone
    {"NothingIsGone", with_sim, ""},
    {"AModuleThatACompiledOneNames", [](auto& m) { sim_without(m, "bindings/stream" + kExtension); }, "error:wheel-files-missing:sim", "stream"},
    {"AModuleThatCythonsSourceImports", [](auto& m) { sim_without(m, "bindings/event" + kExtension); }, "error:wheel-files-missing:sim", "event"},
    {"AModuleThatNothingImportsAtOnce", [](auto& m) { sim_without(m, "bindings/nvml" + kExtension); }, "warning:wheel-files-missing:sim"},
    {"ALibraryOfWhichAnotherWheelHasATwin", [](auto& m) {
       m.wheel("waves", "1.0", {{"waves/_C" + kExtension, {.needed = {"libgomp-1a.so.1"}, .rpath = "$ORIGIN/../waves.libs", .kernels = kTorchGpus}}}, {"arrays"});
       m.wheel("arrays", "1.0", {{"arrays.libs/libgomp-1a.so.1", {}}});
       cut(m, "waves-1.0", "waves.libs/libgomp-1a.so.1");
     }, "warning:truncated-library:waves", "libgomp", Verdict::unknown},
    {"ALibraryOfAWheelBesideANativeProgram", [](auto& m) {
       nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
       m.remove(in_site("nvidia/cublas/lib/libcublas.so.12"));
       m.binary("/venv/bin/tool", {.is_program = true});
     }, "warning:wheel-files-missing:nvidia-cublas-cu12", "libcublas", Verdict::unknown, "/venv/bin/tool"},
    {"AModuleForAnotherPython", [](auto& m) { sim_without(m, "sim/core.cpython-313-x86_64-linux-gnu.so"); }, "warning:wheel-files-missing:sim"},
    {"AModuleForThisPython", [](auto& m) { sim_without(m, "sim/core" + kExtension); }, "error:wheel-files-missing:sim"},
    {"ALibraryThatAModuleWithoutCudaLinks", [](auto& m) { sim_without(m, "sim/libzip.so.5"); }, "error:wheel-files-missing:sim", "libzip"},
    {"ALibraryThatPythonOpens", [](auto& m) { sim_without(m, "sim/libfft.so"); }, "error:wheel-files-missing:sim", "libfft"},
    {"ALibraryThatAModuleMayOpen", [](auto& m) { sim_without(m, "sim/libnamed.so"); }, "warning:wheel-files-missing:sim", "", Verdict::unknown},
    {"APluginThatIsGone", [](auto& m) { sim_without(m, "sim/plugins/sphere.so"); }, "warning:wheel-files-missing:sim"},
    {"APluginForCudaThatIsGone", [](auto& m) {
       m.wheel("waves", "1.0", {{"waves/_C" + kExtension, with_static_runtime("")}, {"waves/plugins/libDrudeCUDA.so", {}}});
       m.remove(in_site("waves/plugins/libDrudeCUDA.so"));
     }, "warning:wheel-files-missing:waves", "libDrudeCUDA", Verdict::unknown},
    {"ACudaRequirementThatIsGoneAndImportedUnderATry", [](auto& m) {
       m.wheel("waves", "1.0", {{"waves/_C" + kExtension, with_static_runtime("")}}, {"cuda-core"},
               {{"waves/__init__.py", "try:\n  from cuda.core import Device\nexcept ImportError:\n  pass\n"}});
     }, "warning:requirement-unmet:waves", "cuda-core", Verdict::unknown},
    {"APluginThatIsCutMayCrashWhatScansItsFolder", [](auto& m) { with_sim(m); cut(m, "sim-1.0", "sim/plugins/sphere.so"); },
     "warning:truncated-library:sim", "", Verdict::unknown},
    {"AnImportedModuleOfADependencyWithoutCuda", [](auto& m) { sim_without(m, "arrays/_core" + kExtension); }, "error:wheel-files-missing:sim", "arrays 1.0"},
    {"AnyOtherOfItsModules", [](auto& m) { sim_without(m, "arrays/_fft" + kExtension); }, ""},
    {"ARequirementThatIsImportedAndNotInstalled", [](auto& m) { sim_without(m, "bindings"); m.remove(in_site("bindings_cu12-1.0.dist-info")); },
     "error:requirement-unmet:sim", "install bindings-cu12"},
    {"AGpuRequirementThatIsGoneAndThatNoSourceImports", [](auto& m) {
       m.wheel("waves", "1.0", {{"waves/_C" + kExtension, with_static_runtime("")}}, {"arrays-cu12"});
     }, "warning:requirement-unmet:waves", "arrays-cu12", Verdict::unknown},
    {"AModuleOfSuchARequirement", [](auto& m) {
       m.wheel("waves", "1.0", {{"waves/_C" + kExtension, with_static_runtime("")}}, {"arrays-cu12"});
       m.wheel("arrays-cu12", "1.0", {{"arrays/_core" + kExtension, with_static_runtime("")}, {"arrays/_fft" + kExtension, {}}}, {},
               {{"arrays/__init__.py", "import arrays._fft"}});
       m.remove(in_site("arrays/_fft" + kExtension));
     }, "warning:wheel-files-missing:waves", "_fft", Verdict::unknown},
    {"ALibraryThatAnotherWheelsFunctionLoads", [](auto& m) { with_ucx(m); m.remove(in_site("libucx/libucp.so")); },
     "error:wheel-files-missing:ucxx", "libucp.so"},
    {"ACutLibraryThatSuchALibraryLinks", [](auto& m) { with_ucx(m); cut(m, "libucx-1.0", "libucx/libucs.so.0"); },
     "error:truncated-library:ucxx", "libucs.so.0"},
    {"AnotherMajorDoesNotMeetARequirement", [](auto& m) {
       m.wheel("waves", "1.0", {{"waves/_C" + kExtension, with_static_runtime("")}}, {"nvidia-cublas-cu12"});
       m.binary("/usr/lib/libcublas.so.11");
     }, "warning:requirement-unmet:waves", "nvidia-cublas-cu12", Verdict::unknown},
    {"ARequirementThatIsLinkedAndNotInstalled", [](auto& m) {
       m.wheel("kvikio-cu12", "1.0", {{"kvikio/file" + kExtension, {.needed = {"libkvikio.so"}}}}, {"libkvikio-cu12"});
     }, "error:requirement-unmet:kvikio-cu12", "libkvikio.so"},
    {"TheOnlyModuleThatCouldHaveUsedTheGpu", [](auto& m) {
       m.wheel("taichi", "1.7.4", {{"taichi/core" + kExtension, {}}}, {}, {{"taichi/__init__.py", ""}});
       m.remove(in_site("taichi/core" + kExtension));
     }, "error:wheel-files-missing:taichi"},
    {"AModuleOfWhatAnEmptyWheelBrings", [](auto& m) {
       m.wheel("cuda-python", "12.8.0", {}, {"cuda-bindings"});
       m.wheel("cuda-bindings", "12.8.0", {{"cuda/cudart" + kExtension, {}}, {"cuda/bindings/driver" + kExtension, {}}});
       m.remove(in_site("cuda/cudart" + kExtension));
     }, "error:wheel-files-missing:cuda-python"},
    {"AModuleThatAFrameworkImports", [](auto& m) {
       m.wheel("cupy-cuda12x", "14.3.0", {{"cupy/cuda/function" + kExtension, {}}, {"cupy/cuda/cub" + kExtension, with_static_runtime("")}},
               {}, {{"cupy/__init__.py", "import cupy.cuda.function"}});
       m.remove(in_site("cupy/cuda/function" + kExtension));
     }, "error:wheel-files-missing:cupy-cuda12x", "function"},
    {"AModuleOfTheBuildForThisMajor", [](auto& m) { with_cuda_core(m, "cu12"); }, "error:wheel-files-missing:cuda-core", "_device"},
    {"AModuleOfTheBuildForAnotherMajor", [](auto& m) { with_cuda_core(m, "cu13"); }, "warning:wheel-files-missing:cuda-core"},
    {"ACutLibraryThatNothingOpens", [](auto& m) { torch(m); cut(m, "nvidia_cublas_cu12-12.8.4.1", "nvidia/cublas/lib/libnvblas.so.12"); },
     "warning:truncated-library:nvidia-cublas-cu12"},
    {"ALibraryThatIsGoneAndThatTheSystemHas", [](auto& m) {
       torch(m);
       m.remove(in_site("nvidia/cublas/lib/libcublas.so.12"));
       m.binary("/usr/lib/libcublas.so.12");
     }, "warning:wheel-files-missing:nvidia-cublas-cu12"},

    // Symbols
    {"AnExtensionForAnotherTorch", [](auto& m) {
       torch(m);
       m.wheel("torchvision", "0.26.0", {{"torchvision/_C.so", extension({}, kTorchGpus, "_ZN3c104cuda29c10_cuda_check_implementationEiPKcS2_jb")}}, {"torch==2.11.0"});
     }, "error:undefined-symbol:torchvision", "another release than torch 2.8.0"},
    {"AnExtensionForTheOtherAbi", [](auto& m) {
       torch(m);
       m.wheel("flash-attn", "2.7.4", {{"flash_attn_2_cuda" + kExtension, extension({}, kTorchGpus, kOldAbi)}}, {"torch"});
     }, "error:undefined-symbol:flash-attn", "C++ ABI"},
    {"TorchAgainstOneOfItsOtherLibraries", [](auto& m) {
       torch(m);
       m.binary(in_site("torch/lib/libc10.so"), {.needed = {"libmkl_core.so.2"}, .imports = {"iJIT_NotifyEvent"}});
       m.binary("/usr/lib/libmkl_core.so.2");
       m.wheel("torchvision", "0.23.0", {{"torchvision/_C.so", extension()}});
     }, "error:undefined-symbol:torch", "mkl==2024.0"},
    {"APluginMayTakeSymbolsFromItsHost", [](auto& m) {
       m.binary("/usr/lib/libcudart.so.12");
       m.binary("/app/plugin.so", {.needed = {"libcudart.so.12"}, .imports = {"_ZN4host3logEv"}});
     }, "", "", {}, "/app/plugin.so"},
    {"APinThatIsNotMetThoughTheSymbolsAre", [](auto& m) {
       torch(m);
       m.wheel("torchvision", "0.22.0", {{"torchvision/_C.so", extension()}}, {"torch==2.7.0"});
     }, "warning:requirement-unmet:torchvision"},

    // How packages were built and installed
    {"GgmlWithoutCudaBesideATorchWithIt", [](auto& m) {
       torch(m);
       m.wheel("llama-cpp-python", "0.3.16", {{"llama_cpp/lib/libllama.so", {.needed = {"libggml.so"}}}, {"llama_cpp/lib/libggml.so", {}}});
     }, "error:cpu-only-build:llama-cpp-python", "GGML_CUDA"},
    {"ADependencyForTheCpuIsANote", [](auto& m) {
       torch(m);
       m.wheel("onnxruntime", "1.32.0", {{"onnxruntime/capi/libonnxruntime.so.1", {}}});
       m.wheel("whisperx", "3.8.6", {}, {"torch", "onnxruntime"});
     }, "note:cpu-only-build:onnxruntime", "nothing"},
    {"TorchForTheCpuExplainsItsExtensions", [](auto& m) {
       m.wheel("torch", "2.8.0+cpu", {{"torch/lib/libc10.so", {}}});
       m.wheel("flash-attn", "2.7.4", {{"flash_attn_2_cuda" + kExtension, extension({"libcudart.so.12"})}}, {"torch"});
     }, "error:cpu-only-build:torch"},
    {"JaxWithItsOwnPluginThatNamesNoLibrary", [](auto& m) { jax(m, "0.10.2"); }, "", "", Verdict::unknown},
    {"JaxWithAnOlderPlugin", [](auto& m) { jax(m, "0.8.0"); }, "error:framework-parts-mismatch:jax", "jax-cuda12-plugin==0.10.2"},
    {"AnUpgradeThatWasStopped", [](auto& m) { torch(m); m.remove(in_site("torch/nn")); },
     "error:wheel-files-mixed:torch", "torch/nn/__init__.py"},
    {"ACutExtension", [](auto& m) {
       torch(m);
       m.wheel("mamba-ssm", "2.2.5", {{"selective_scan_cuda" + kExtension, {}}}, {"torch"});
       m.write(in_site("selective_scan_cuda" + kExtension), "\x7f" "ELF");
     }, "error:truncated-library:mamba-ssm"},

    // CUDA that no DT_NEEDED shows
    {"AStaticRuntimeNeedsItsDriver", [](auto& m) {
       m.wheel("warp-lang", "1.20.1", {{"warp/bin/warp.so", with_static_runtime("cuCtxGetDevice_v2")}});
       m.wheel("xgboost", "3.2.0", {{"xgboost/lib/libxgboost.so", with_static_runtime("")}});
       m.driver("570.86.15", "NVIDIA L4");
     }, "error:driver-too-old:warp-lang", "warp-lang 1.20.1 is built for CUDA 13"},
    {"APackageThatWritesItsOwnPtx", [](auto& m) {
       m.wheel("drjit", "1.5.0", {{"drjit/libdrjit-core.so", {.opens = {"libcuda.so", "cuLaunchKernel", ".target sm_$u"}}}});
     }, ""},
    {"ACodecWithAFewKernelsDoesNot", [](auto& m) {
       m.wheel("av", "16.0", {{"av/libavfilter.so", {.opens = {"libcuda.so.1", "cuLaunchKernel", ".target sm_30"}}}});
     }, "", "", Verdict::unknown},
    {"AHostThatLoadsCudaBeforeItsPython", [](auto& m) {
       for (const char* name : {"/usr/lib/libcudart.so.12", "/usr/lib/libpython3.12.so.1.0"}) m.binary(name);
       m.binary("/app/studio", {.needed = {"libcudart.so.12", "libpython3.12.so.1.0"}, .is_program = true});
     }, "note:not-known:studio", "embeds Python", Verdict::unknown, "/app/studio"},
    {"CuPyWithoutNvrtc", with_cupy, "error:missing-library:cupy-cuda12x", "libnvrtc.so.12"},
    {"PathfinderLooksInTheWheels", [](auto& m) {
       with_cupy(m);
       nvidia_wheel(m, "cuda_nvrtc", "12.1.105", "libnvrtc.so.12");
     }, ""},
    {"NothingIsSeenOfAnUnknownPackage", [](auto& m) { m.wheel("tinygrad", "0.11.0", {}); }, "", "", Verdict::unknown},
    {"NorOfWhatUsesOnlyTheBindings", [](auto& m) {
       m.wheel("cuda-bindings", "13.5.1", {{"cuda/bindings/runtime" + kExtension, {.opens = with_static_runtime("").opens}}}, {"cuda-pathfinder"});
       m.wheel("nvmath-python", "1.1.0", {}, {"cuda-bindings"});
     }, "", "", Verdict::unknown},
    {"AProgramThatOnlyLooksUpFunctions", [](auto& m) {
       m.binary("/app/jit", {.opens = {"cuInit", "nvrtcCreateProgram"}, .is_program = true});
     }, "", "", Verdict::unknown, "/app/jit"},
    {"AndFindsTheirLibrary", [](auto& m) {
       m.binary("/app/jit", {.opens = {"cuInit", "nvrtcCreateProgram"}, .is_program = true});
       m.binary("/usr/lib/libnvrtc.so.12");
     }, "", "", Verdict::ready, "/app/jit"},
    {"APackageThatLooksUpCudnnWithNoNameToSee", [](auto& m) {
       m.wheel("paddlepaddle-gpu", "2.6.2", {{"paddle/base/libpaddle.so", {.opens = {"libcuda.so.1", "cuInit", "cudnnCreate"}, .kernels = kTorchGpus}}});
       m.binary("/usr/lib/libcudnn.so.8");
     }, "error:unversioned-name-missing:paddlepaddle-gpu"},
    {"ALibraryThatIsLinkedInIsNotLookedFor", [](auto& m) {
       m.wheel("solver", "1.0", {{"solver/_C.so", {.opens = {"libcuda.so.1", "cuInit", "cublasCreate_v2", "CUBLAS_LOGINFO_DBG"}, .kernels = kTorchGpus}}});
     }, ""},

    // Plugins
    {"OllamaWithoutItsBackEnd", with_ollama, "error:cpu-only-build:ollama", "/usr/lib/ollama", {}, "/usr/bin/ollama"},
    {"OllamaTakesTheBackEndThatTheDriverRuns", [](auto& m) {
       with_ollama(m);
       ollama_back_end(m, "12");
       ollama_back_end(m, "13");
       m.driver("570.86.15", "NVIDIA L4");
     }, "", "", {}, "/usr/bin/ollama"},
    {"APluginThatAVariableNames", [](auto& m) {
       m.binary("/app/search", {.opens = {"ORT_DYLIB_PATH", "libonnxruntime.so"}, .is_program = true});
       for (const char* name : {"/opt/ort/libonnxruntime.so", "/opt/ort/libonnxruntime_providers_shared.so"}) m.binary(name);
       m.binary("/opt/ort/libonnxruntime_providers_cuda.so", {.needed = {"libcublas.so.12"}});
       m.environment["ORT_DYLIB_PATH"] = "/opt/ort/libonnxruntime.so";
     }, "error:missing-library:search", "libcublas.so.12", {}, "/app/search"},
    {"APluginThatNoTableKnows", [](auto& m) {
       m.binary("/app/render", {.opens = {"librender_gpu.so"}, .is_program = true});
       m.binary("/app/librender_gpu.so", {.needed = {"libcudart.so.12"}});
     }, "error:missing-library:render", "libcudart.so.12", {}, "/app/render"},

    // GPUs and drivers
    {"AMinorLibraryDoesNotHideADroppedGpu", [](auto& m) { torch(m); m.driver("580.65.06", "NVIDIA GeForce GTX 1080"); },
     "error:gpu-arch-unsupported:torch", "libtorch_cuda.so has sm_70"},
    {"EachStatedGpuMustWork", [](auto& m) { torch(m); on_gpu(m, 90); on_gpu(m, 61); }, "error:gpu-arch-unsupported:torch", "sm_61"},
    {"CudnnThatHasDroppedVolta", [](auto& m) { with_cudnn(m, "9.11.0.98"); on_gpu(m, 70); },
     "error:gpu-arch-unsupported:infer", "<9.11", {}, "/app/infer"},
    {"TheLastCudnnThatHasIt", [](auto& m) { with_cudnn(m, "9.10.2.21"); on_gpu(m, 70); }, "", "", {}, "/app/infer"},
    {"CudnnThatMayWantANewerDriver", [](auto& m) {
       m.wheel("nvidia-cudnn-cu13", "9.26.0.1", {{"nvidia/cudnn/lib/libcudnn.so.9", {}}});
       m.binary("/app/infer", {.needed = {"libcudnn.so.9"}, .runpath = in_site("nvidia/cudnn/lib"), .is_program = true});
     }, "warning:known-bad-version:infer", "615", {}, "/app/infer"},
    {"ADriverFromBeforeTheGpu", [](auto& m) { torch(m); m.driver("550.54.15", "NVIDIA GeForce RTX 5090"); }, "error:driver-too-old:", "570"},
    {"AGpuThatIsNotKnown", [](auto& m) { torch(m); m.driver("700.10", "NVIDIA Z900"); }, "note:not-known:", "Z900", Verdict::unknown},
    {"BlackwellUnderTheProprietaryModule", [](auto& m) {
       m.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  570.133.07\n");
       m.write("/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: Unknown\nGPU UUID: GPU-????????\n");
       m.write("/sys/bus/pci/devices/0000:01:00.0/device", "0x2b85\n");
     }, "error:wrong-kernel-module:", "nvidia-driver-570-open"},
    {"WslsDriverImportsNoIoctl", [](auto& m) {
       torch(m);
       for (const char* path : {"/proc/driver", "/dev", "/usr/lib/libcuda.so.1"}) m.remove(path);
       m.write("/proc/version", "Linux version 6.6.87.2-microsoft-standard-WSL2");
       m.binary("/usr/lib/wsl/lib/libcuda.so.1", {.opens = {"libdxcore.so"}});
       m.environment["LD_LIBRARY_PATH"] = "/usr/lib/wsl/lib";
     }, ""},
    {"AControlNodeAloneIsNoGpu", [](auto& m) {
       for (const char* path : {"/proc/driver", "/dev/nvidia0", "/dev/nvidia-uvm", "/usr/lib/libnvidia-ml.so.1"}) m.remove(path);
       m.write("/.dockerenv");
     }, "error:container-no-gpu:"},
    {"NvmlOffThePath", [](auto& m) {
       with_vllm(m);
       m.remove("/usr/lib/libnvidia-ml.so.1");
       m.binary("/usr/local/nvidia/lib64/libnvidia-ml.so.1");
     }, "error:driver-not-on-search-path:vllm", "LD_LIBRARY_PATH=/usr/local/nvidia/lib64"},
    {"NvmlThatWasNotPassedIn", [](auto& m) { with_vllm(m); m.remove("/usr/lib/libnvidia-ml.so.1"); }, "error:nvml-missing:vllm"},

    // Compilers
    {"AnNvccOfAnotherMajorIsAWarning", [](auto& m) { torch(m); nvcc(m, "11.8"); }, "warning:nvcc-unfit:torch", "is 11.8"},
    {"AnotherMinorWillDo", [](auto& m) { torch(m); nvcc(m, "12.4"); }, ""},
    {"ItIsAnErrorForWhatCompilesAtRunTime", [](auto& m) { with_flashinfer(m); nvcc(m, "12.4"); on_gpu(m, 120); m.ignored = {"known-bad-version"}; },
     "error:nvcc-unfit:flashinfer-python", "sm_120"},
    {"AndSoIsHavingNone", with_flashinfer, "error:nvcc-unfit:flashinfer-python", "there is none"},
    {"TritonWithoutHeadersWarnsTorch", [](auto& m) { torch(m); triton(m); m.remove("/usr/include"); },
     "warning:triton-cannot-build:triton", "python3.12-dev"},
    {"TritonWithoutACompilerStopsVllm", [](auto& m) { with_vllm(m); triton(m); m.remove("/usr/bin/gcc"); },
     "error:triton-cannot-build:vllm", "no C compiler"},
    {"AnOlderTritonLinksTheNameWithoutAVersion", [](auto& m) { with_vllm(m); triton(m, "cuda"); },
     "error:triton-cannot-build:vllm", "libcuda.so to link"},
    {"TritonsPtxasPredatesTheGpu", [](auto& m) {
       with_vllm(m);
       triton(m);
       m.binary(in_site("triton/backends/nvidia/bin/ptxas"), {.opens = {"Cuda compilation tools, release 12.8, V12.8.93"}});
       m.driver("580.65.06", "NVIDIA GB10");
     }, "error:ptxas-unusable:vllm", "sm_121"},

    // Scripts
    {"AScriptIsJudgedByWhatItImports", [](auto& m) {
       with_deep_ep(m, "import deep_ep\n");
       m.write("/work/train.py", "import os, helper\n'''\nimport engine\n'''\n");
       m.write("/work/helper.py", "from torch import nn\n");
       m.environment["VIRTUAL_ENV"] = "/venv";
     }, "", "", {}, "/work/train.py"},
    {"ANotebookLikewise", [](auto& m) {
       with_deep_ep(m, "import deep_ep\n");
       m.write("/work/a.ipynb", R"({"cells": [{"cell_type": "code", "source": ["!echo it's\n", "import engine"]}]})");
       m.environment["VIRTUAL_ENV"] = "/venv";
     }, "error:gpu-arch-unsupported:deep-ep", "", {}, "/work/a.ipynb"},
    {"AScriptsFrameworkIsNotInstalled", [](auto& m) { m.write("/work/train.py", "#!/venv/bin/python\nimport jax\n"); },
     "error:module-missing:jax", "", {}, "/work/train.py"},
};
// clang-format on

class Doctor : public testing::TestWithParam<Case> {};

TEST_P(Doctor, Finds) {
  const Case& expected = GetParam();
  MemoryMachine machine;
  expected.set_up(machine);
  const Report report = machine.doctor(expected.target, expected.imports);
  SCOPED_TRACE(report_text(report));
  Strings found;
  for (const Finding& one : report.findings)
    found.push_back(strf("{}:{}:{}", name_of(one.severity), name_of(one.code),
                         one.packages.empty() ? "" : one.packages[0]));
  ASSERT_EQ(join(found, " "), expected.findings);
  EXPECT_EQ(report.verdict(),
            contains(expected.findings, "error:") ? Verdict::not_ready : expected.if_no_error);
  if (found.empty()) return;
  const Finding& first = report.findings[0];
  EXPECT_TRUE(contains(strf("{}\n{}\n{}", first.message, join(first.evidence, "\n"),
                            first.command + first.instruction),
                       expected.says));
}

INSTANTIATE_TEST_SUITE_P(Machines, Doctor, testing::ValuesIn(kCases),
                         [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace curig::test
