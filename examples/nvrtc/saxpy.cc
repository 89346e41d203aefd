// Compiles a kernel with NVRTC, links it with nvJitLink, and checks that every CUDA library that
// this loaded lies in $CUDA_HOME. With a GPU it also launches the kernel and checks the result.
// The driver is opened by name, so the program builds and starts without one.
#include <dlfcn.h>
#include <link.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr const char* kKernel = R"(
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
})";

constexpr int kArchWithoutGpu = 90;

void check(int code, const std::string& what) {
  if (code != 0) throw std::runtime_error(what + " failed with code " + std::to_string(code));
}

class Gpu {
 public:
  // The first GPU, if there is one and its driver is new enough.
  static std::optional<Gpu> open(int cuda_major) {
    Gpu gpu;
    int version = 0;
    if (gpu.driver_ == nullptr || gpu.attempt("cuInit", 0U) != 0 ||
        gpu.attempt("cuDriverGetVersion", &version) != 0 || version / 1000 < cuda_major ||
        gpu.attempt("cuDeviceGet", &gpu.device_, 0) != 0) {
      return std::nullopt;
    }
    return gpu;
  }

  int arch() const {
    constexpr int kCapabilityMajor = 75;
    constexpr int kCapabilityMinor = 76;
    int major = 0;
    int minor = 0;
    call("cuDeviceGetAttribute", &major, kCapabilityMajor, device_);
    call("cuDeviceGetAttribute", &minor, kCapabilityMinor, device_);
    return major * 10 + minor;
  }

  std::vector<float> saxpy(const std::string& cubin, float a, const std::vector<float>& x,
                           std::vector<float> y) const {
    void* context = nullptr;
    void* module = nullptr;
    void* kernel = nullptr;
    call("cuDevicePrimaryCtxRetain", &context, device_);
    call("cuCtxSetCurrent", context);
    call("cuModuleLoadData", &module, cubin.data());
    call("cuModuleGetFunction", &kernel, module, "saxpy");

    uint64_t device_x = upload(x);
    uint64_t device_y = upload(y);
    auto count = static_cast<unsigned>(x.size());
    std::array<void*, 4> arguments{&a, &device_x, &device_y, &count};
    constexpr unsigned kBlock = 256;
    void* const none = nullptr;
    call("cuLaunchKernel", kernel, (count + kBlock - 1) / kBlock, 1U, 1U, kBlock, 1U, 1U, 0U, none,
         arguments.data(), none);
    call("cuCtxSynchronize");
    call("cuMemcpyDtoH_v2", y.data(), device_y, y.size() * sizeof(float));
    return y;
  }

 private:
  template <typename... Args>
  int attempt(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(driver_, name));
    return function != nullptr ? function(args...) : -1;
  }

  template <typename... Args>
  void call(const char* name, Args... args) const {
    check(attempt(name, args...), name);
  }

  uint64_t upload(const std::vector<float>& values) const {
    uint64_t address = 0;
    call("cuMemAlloc_v2", &address, values.size() * sizeof(float));
    call("cuMemcpyHtoD_v2", address, values.data(), values.size() * sizeof(float));
    return address;
  }

  void* driver_ = dlopen("libcuda.so.1", RTLD_NOW);
  int device_ = 0;
};

std::string compile_to_ptx(int arch) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, kKernel, "saxpy.cu", 0, nullptr, nullptr), "NVRTC");
  const std::string option = "-arch=compute_" + std::to_string(arch);
  const char* options = option.c_str();
  const nvrtcResult result = nvrtcCompileProgram(program, 1, &options);
  check(result, std::string("compiling (") + nvrtcGetErrorString(result) + ")");
  size_t size = 0;
  check(nvrtcGetPTXSize(program, &size), "nvrtcGetPTXSize");
  std::string ptx(size, '\0');
  check(nvrtcGetPTX(program, ptx.data()), "nvrtcGetPTX");
  return ptx;
}

std::string link_to_cubin(std::string ptx, int arch) {
  nvJitLinkHandle linker = nullptr;
  const std::string option = "-arch=sm_" + std::to_string(arch);
  const char* options = option.c_str();
  check(nvJitLinkCreate(&linker, 1, &options), "nvJitLinkCreate");
  check(nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, ptx.data(), ptx.size(), "saxpy"), "linking");
  check(nvJitLinkComplete(linker), "nvJitLinkComplete");
  size_t size = 0;
  check(nvJitLinkGetLinkedCubinSize(linker, &size), "nvJitLinkGetLinkedCubinSize");
  std::string cubin(size, '\0');
  check(nvJitLinkGetLinkedCubin(linker, cubin.data()), "nvJitLinkGetLinkedCubin");
  return cubin;
}

void check_loaded_files() {
  std::vector<std::filesystem::path> loaded;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* list) {
        static_cast<decltype(loaded)*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &loaded);
  const char* home = std::getenv("CUDA_HOME");
  const auto folder = std::filesystem::path(home != nullptr ? home : "") / "lib";
  for (const auto& path : loaded) {
    const std::string name = path.filename();
    if (name.rfind("libnvrtc", 0) != 0 && name.rfind("libnvJitLink", 0) != 0) continue;
    std::cout << "loaded " << path.string() << "\n";
    if (path.parent_path() != folder) throw std::runtime_error(name + " is not from the prefix");
  }
}

void run() {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor), "nvrtcVersion");
  const std::optional<Gpu> gpu = Gpu::open(major);
  const int arch = gpu ? gpu->arch() : kArchWithoutGpu;

  const std::string ptx = compile_to_ptx(arch);
  std::cout << "NVRTC " << major << "." << minor << " compiled " << ptx.size() << " bytes of PTX\n";
  const std::string cubin = link_to_cubin(ptx, arch);
  std::cout << "nvJitLink linked " << cubin.size() << " bytes for sm_" << arch << "\n";
  check_loaded_files();
  if (!gpu) {
    std::cout << "No GPU with a driver for CUDA " << major
              << " here: the kernel was not launched\n";
    return;
  }

  std::vector<float> x(1000);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i);
  const std::vector<float> y = gpu->saxpy(cubin, 2, x, std::vector<float>(x.size(), 1));
  for (size_t i = 0; i < x.size(); ++i) {
    if (y[i] != 2 * x[i] + 1) throw std::runtime_error("wrong result at " + std::to_string(i));
  }
  std::cout << "The GPU computed all " << y.size() << " results correctly\n";
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
