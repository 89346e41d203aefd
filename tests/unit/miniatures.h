// Real packages in miniature. Names, layouts, needs and run paths are those of the releases named.
#pragma once

#include "memory_machine.h"

namespace curig::test {

// c10::Error's constructor, in the two C++ ABIs.
inline const std::string kOldAbi = "_ZN3c105ErrorC2ENS_14SourceLocationESs";
inline const std::string kNewAbi =
    "_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
inline const std::string kExtension = ".cpython-312-x86_64-linux-gnu.so";
inline const std::vector<int> kTorchGpus{70, 75, 80, 86, 90, 100, 120};

inline std::string in_site(const std::string& path) {
  return absolute_path(MemoryMachine::kSite, path);
}

inline void nvidia_wheel(MemoryMachine& m, const std::string& folder, const std::string& version,
                         const std::string& file, const Binary& facts = {}) {
  m.wheel(strf("nvidia-{}-cu12", replace_all(folder, "_", "-")), version,
          {{strf("nvidia/{}/lib/{}", folder, file), facts}});
}

// torch 2.8.0, for CUDA 12.8.
inline void torch(MemoryMachine& m) {
  nvidia_wheel(m, "cuda_runtime", "12.8.90", "libcudart.so.12");
  nvidia_wheel(m, "cublas", "12.8.4.1", "libcublas.so.12");
  nvidia_wheel(m, "nvjitlink", "12.8.93", "libnvJitLink.so.12",
               {.exports = {"__nvJitLinkComplete_12_8"}});
  nvidia_wheel(m, "cusparse", "12.5.8.93", "libcusparse.so.12",
               {.needed = {"libnvJitLink.so.12"},
                .runpath = "$ORIGIN/../../nvjitlink/lib",
                .imports = {"__nvJitLinkComplete_12_8"}});
  const std::string rpath =
      "$ORIGIN/../../nvidia/cublas/lib:$ORIGIN/../../nvidia/cuda_runtime/lib:$ORIGIN/../../nvidia/"
      "cusparse/lib:$ORIGIN";
  m.wheel(
      "torch", "2.8.0",
      {{"torch/_C" + kExtension, {.needed = {"libtorch_cuda.so"}, .rpath = "$ORIGIN/lib"}},
       {"torch/lib/libtorch_global_deps.so", {.needed = {"libcudart.so.12"}, .rpath = rpath}},
       {"torch/lib/libc10.so", {.exports = {kNewAbi}}},
       {"torch/lib/libtorch_cuda.so",
        {.needed = {"libc10.so", "libcudart.so.12", "libcublas.so.12", "libcusparse.so.12"},
         .rpath = rpath,
         .kernels = kTorchGpus}},
       {"torch/lib/libtorch_cuda_linalg.so",
        {.needed = {"libtorch_cuda.so"},
         .rpath = rpath,
         .kernels = {50, 60, 70, 80, 86, 90, 100, 120}}}},
      {"nvidia-cublas-cu12==12.8.4.1", "triton==3.4.0"},
      {{"torch/__init__.py",
        "from torch import nn\n_preload_cuda_deps(\"nvjitlink\", \"libnvJitLink.so.*[0-9]\")\n"},
       {"torch/nn/__init__.py", ""},
       {"torch/version.py", "cuda: Optional[str] = '12.8'\n"}});
}

// An extension has no run path to torch, and counts on it being loaded.
inline Binary extension(const Strings& more = {}, const std::vector<int>& gpus = kTorchGpus,
                        const std::string& symbol = kNewAbi) {
  Binary facts{.needed = {"libc10.so", "libtorch_cuda.so"}, .imports = {symbol}, .kernels = gpus};
  facts.needed.insert(facts.needed.end(), more.begin(), more.end());
  return facts;
}

inline void triton(MemoryMachine& m, const std::string& library = "libcuda.so.1") {
  m.wheel("triton", "3.4.0", {{"triton/_C/libtriton.so", {}}}, {},
          {{"triton/__init__.py", ""},
           {"triton/backends/nvidia/driver.py", strf("libraries = ['{}']\n", library)}});
  m.environment["LD_LIBRARY_PATH"] = "/usr/lib";
}

inline void bitsandbytes(MemoryMachine& m, const Strings& builds, const std::string& source = "") {
  std::map<std::string, Binary> files{{"bitsandbytes/libbitsandbytes_cpu.so", {}}};
  for (const std::string& build : builds) {
    const std::string major = build.substr(0, 2);
    files[strf("bitsandbytes/libbitsandbytes_cuda{}.so", build)] = {
        .needed = {major == "11" ? "libcudart.so.11.0" : "libcudart.so." + major,
                   "libcublas.so." + major},
        .kernels = kTorchGpus};
  }
  m.wheel("bitsandbytes", "0.49.0", files, {"torch<3,>=2.3"},
          {{"bitsandbytes/__init__.py", ""}, {"bitsandbytes/cextension.py", source}});
}

// nvcc's default: the runtime is inside the file, which only opens the driver.
inline Binary with_static_runtime(const std::string& newest_function) {
  return {.opens = {"libcuda.so.1", "cudaErrorInsufficientDriver", "cuLibraryLoadData",
                    newest_function},
          .kernels = kTorchGpus};
}

inline void ctranslate2(MemoryMachine& m, const std::string& source) {
  const std::string core = "libctranslate2-e65c96ad.so.4.9.4";
  m.wheel("ctranslate2", "4.9.4",
          {{"ctranslate2/_ext" + kExtension,
            {.needed = {core}, .rpath = "$ORIGIN/../ctranslate2.libs"}},
           {"ctranslate2.libs/" + core,
            {.opens = {"libcublas.so.12", "libcuda.so.1", "libnccl.so.2"}, .kernels = kTorchGpus}}},
          {}, {{"ctranslate2/__init__.py", source}});
}

inline void jax(MemoryMachine& m, const std::string& plugin_version) {
  m.wheel("jax", "0.10.2", {}, {"jaxlib<=0.10.2,>=0.10.1"}, {{"jax/__init__.py", ""}});
  m.wheel("jaxlib", "0.10.2", {{"jaxlib/libjax_common.so", {}}});
  m.wheel("jax-cuda12-pjrt", plugin_version,
          {{"jax_plugins/xla_cuda12/xla_cuda_plugin.so",
            {.opens = {"libcuda.so.1"}, .kernels = kTorchGpus}}});
  m.wheel("jax-cuda12-plugin", plugin_version, {});
}

inline void nvcc(MemoryMachine& m, const std::string& release) {
  m.binary("/usr/local/cuda/bin/nvcc",
           {.opens = {strf("Cuda compilation tools, release {0}, V{0}.1", release)},
            .is_program = true});
}

}  // namespace curig::test
