// One record for each finding code: its name, its cause, its usual fix, and when it is less than an
// error. They stand in the order of precedence, so a cause gets the first code that fits it.
// docs/troubleshooting.md is made from this file and from messages.cc.
CODE(empty_library,
     "The file that the loader opens has no bytes.",
     "Reinstall it. In a Jetson's container, install JetPack on the device instead.",
     "A note, if nothing resolves to it")
CODE(truncated_library,
     "The library's file ends early, as it does after a full disk.",
     "Reinstall it.", "")
CODE(corrupt_library, "The file is not an ELF library.", "Reinstall it.", "")
CODE(unreadable_path,
     "A bad link, a permission or a `noexec` mount keeps a file from being loaded.",
     "Mend the link, the file's mode or the mount.",
     "A warning or a note, unless it hides a required library")
CODE(soname_mismatch,
     "A library was copied or linked to another major's name.",
     "Remove that copy or link, and install the real library.", "")
CODE(wheel_file_conflict,
     "Two wheels install the same file, as NCCL's for CUDA 12 and 13 do.",
     "Uninstall both, and install one.",
     "A warning, if the file is not loaded or has all that is asked of it")
CODE(wheel_files_missing,
     "A library that a wheel or a conda package installed is gone.",
     "Reinstall that package.",
     "A warning, if nothing asks for it")
CODE(wheel_files_mixed,
     "A framework's sources are not those of its release, as after an upgrade that was stopped.",
     "Reinstall the wheel.", "")
CODE(module_missing,
     "A script imports a framework that is not installed, or a package is hidden, was not built or is for another Python.",
     "Install it into the environment, or remove the file that hides it.", "")
CODE(cpu_only_build,
     "The framework, extension or program has no CUDA back end.",
     "Install its GPU build.",
     "A note, if it is only a dependency beside one that has")
CODE(framework_parts_mismatch,
     "JAX's plugin is of another release than jaxlib, or half of it is absent.",
     "Install all at one version.", "A warning, if half is absent")
CODE(container_no_gpu,
     "The container was given no GPU.",
     "Start it with `docker run --gpus all`. Never put a driver in the image.", "")
CODE(container_no_compute,
     "The container has a GPU, but no `libcuda`.",
     "Ask for the `compute` capability.", "")
CODE(no_gpu,
     "The machine has no NVIDIA kernel module or PCI device.",
     "Use `--no-driver` to judge the libraries alone.", "")
CODE(driver_missing,
     "The machine has a GPU, but not the driver's `libcuda`.",
     "Install the driver.", "")
CODE(kernel_module_not_loaded,
     "The driver's kernel module is not loaded, because of a new kernel, Secure Boot, nouveau, "
     "vfio-pci or a setting.",
     "Remove the cause that the finding names, or rebuild or sign the module. Then reboot.", "")
CODE(wrong_kernel_module,
     "Blackwell and later GPUs need the open kernel module, and those before Turing need the "
     "proprietary one.",
     "Install the other module, and reboot.", "")
CODE(stub_driver,
     "`libcuda` resolves to a stub, which is only for linking.",
     "Take `stubs/` off the library path.", "")
CODE(wsl_linux_driver,
     "Under WSL, a Linux driver hides the one from Windows.",
     "Remove the Linux driver's packages.", "")
CODE(driver_not_on_search_path,
     "The driver is where this loader does not look, as on NixOS.",
     "Add its folder.", "")
CODE(nvml_missing,
     "The target looks for GPUs through `libnvidia-ml.so.1`, and there is none.",
     "Ask for the `utility` capability, or reinstall the driver.", "")
CODE(driver_part_missing,
     "The driver's video, OptiX, Vulkan or EGL part is absent.",
     "Add `video` or `graphics` to `NVIDIA_DRIVER_CAPABILITIES`, or install that part.",
     "A warning, if it may go unused")
CODE(host_library_unusable,
     "The container was given libraries from the host, as Apptainer does, that need a newer "
     "glibc than its own. Or the system has no glibc at all.",
     "Use a newer image, or leave those libraries out.", "")
CODE(compat_older_than_driver,
     "The loader takes a `compat/libcuda` that is older than the driver.",
     "Take its folder off the library path.", "")
CODE(compat_unsupported_gpu,
     "The loader takes a newer `compat/libcuda`, which does not support GeForce cards.",
     "Take its folder off the library path.", "")
CODE(driver_version_mismatch, "The driver was upgraded under a running kernel.", "Reboot.", "")
CODE(uvm_missing,
     "There is no `/dev/nvidia-uvm`, or it has an outdated number.",
     "Load `nvidia-uvm`, or pass that device into the container.",
     "A note, if `nvidia-modprobe` will make it")
CODE(device_access_denied,
     "A device node cannot be opened.",
     "Join its group, or recreate the container.", "")
CODE(fabric_manager_missing,
     "The machine has NVSwitch, and its Fabric Manager does not run.",
     "Install the Fabric Manager of the driver's version.", "")
CODE(devices_hidden,
     "`CUDA_VISIBLE_DEVICES` or Slurm leaves no GPU, or a variable such as `JAX_PLATFORMS` chooses the CPU.",
     "Unset it, or ask Slurm for a GPU.",
     "A warning, if another framework still has the GPU")
CODE(address_space_limited,
     "`ulimit -v` or AddressSanitizer leaves too few addresses for CUDA or its libraries.",
     "Lift the limit, or put `protect_shadow_gap=0` in `ASAN_OPTIONS`.", "")
CODE(driver_not_responding, "`cuInit` hangs.", "Read the kernel's log, and reboot.", "")
CODE(driver_init_failed,
     "`cuInit` fails or crashes for no reason that doctor knows, as it may after a suspend.",
     "Read the kernel's log, and reload `nvidia_uvm` or reboot.", "")
CODE(second_driver,
     "A wheel or an image holds its own copy of a driver library.",
     "Use a build that leaves the driver out.", "")
CODE(driver_too_old,
     "The driver is too old: CUDA 12 needs 525.60.13, and CUDA 13 needs 580.",
     "Install a newer driver, an older build, or the `compat` package.", "")
CODE(gpu_arch_unsupported,
     "An essential library has no code for this GPU, or its CUDA or cuDNN has dropped this GPU.",
     "Install another build. Another driver does not help.",
     "A warning, if other GPUs of the machine would do")
CODE(ptx_newer_than_driver,
     "A library has only PTX for this GPU, and the driver is too old to compile it.",
     "Install a newer driver, or a build with machine code for this GPU.",
     "A warning, if the PTX's version is a guess")
CODE(jetson_sbsa_build,
     "A build for Arm servers is on a Jetson older than Thor.",
     "Install JetPack's builds.",
     "A warning")
CODE(mixed_cuda_majors,
     "Two parts were built for different CUDA majors.",
     "Install builds for the same major.",
     "A warning, if both find their libraries")
CODE(variant_missing,
     "A package has a build for each of several CUDA releases, and none for torch's.",
     "Install another release of it, or choose a build with its own variable.", "")
CODE(wrong_architecture,
     "The only file of that name is for 32 bits or for another CPU.",
     "Install the build for this machine.", "")
CODE(unversioned_name_missing,
     "The program asks for `libX.so`, with no version, and only `libX.so.N` is there.",
     "Add a link of that name to `libX.so.N`.", "")
CODE(nvrtc_builtins_missing,
     "NVRTC does not find the builtins library of its exact minor release.",
     "Add that folder to the library path, or use `curig run`.",
     "A warning, if only NVIDIA's libraries use NVRTC")
CODE(wrong_cudnn_major,
     "cuDNN 8 is needed and 9 is installed, or the reverse.",
     "Install the other cuDNN, or a build for this one.", "")
CODE(cudnn_sublibrary_missing,
     "cuDNN does not find a part of its release.",
     "Put all its files in one folder on the library path.", "")
CODE(stub_library,
     "The loader takes a stub, which is only for linking.",
     "Take its folder off the library path.", "")
CODE(not_on_search_path,
     "The library is on the machine, where the loader does not look.",
     "Add its folder to the library path, or use `curig run` or `preload`.", "")
CODE(wrong_cuda_major,
     "The library is installed only for another CUDA major.",
     "Install it for the right one. A link from one major's name to another's does not work.", "")
CODE(missing_library,
     "The library is not on this machine.",
     "Install it.",
     "A warning, if the package starts without it, as ONNX Runtime does without cuDNN")
CODE(missing_system_library,
     "A library that is not NVIDIA's is missing, such as `libz.so.1`.",
     "Install it.", "")
CODE(cudnn_mixed_versions,
     "cuDNN's files are of several releases.",
     "Load them all from one folder.", "")
CODE(cublas_pair_mismatch,
     "cuBLAS and cuBLASLt are of different releases.",
     "Load both from one folder.", "")
CODE(glibc_too_old,
     "The system's glibc lacks a `GLIBC_` version that a file needs.",
     "Install an older release of that package, or use a newer system.", "")
CODE(libstdcxx_too_old,
     "A `GLIBCXX_` or `CXXABI_` version is lacking, often in conda's copy.",
     "Update it, or preload the system's.",
     "A warning, if only the order of imports decides")
CODE(shadowed_library,
     "The copy that the loader takes lacks a symbol or is older than a wheel requires, and "
     "another copy would do.",
     "Take its folder off the library path.", "")
CODE(library_too_old,
     "The copy that the loader takes lacks a symbol or is older than a wheel requires, and no "
     "other copy would do.",
     "Upgrade it.", "")
CODE(undefined_symbol,
     "Nothing that is loaded has a symbol that a file imports, as in an extension for another "
     "torch or C++ ABI.",
     "Get the build that matches.", "")
CODE(executable_stack,
     "A library asks for an executable stack, which glibc 2.41 refuses.",
     "Upgrade it, or clear the flag with patchelf 0.18.", "")
CODE(libdevice_missing,
     "XLA does not find `libdevice.10.bc`.",
     "Set `XLA_FLAGS`, or install nvcc's wheel.", "")
CODE(ptxas_unusable,
     "XLA's or Triton's `ptxas` is absent, or older than its CUDA or the GPU.",
     "Put the wheel's first on `PATH`.", "")
CODE(headers_missing,
     "CuPy does not find CUDA's headers, or a build does not find those or its libraries.",
     "For CuPy, install the runtime's wheel. Run a build under `curig run --with toolkit`.", "")
CODE(nvcc_unfit,
     "The nvcc that would be taken is absent, of another major than torch, or older than the "
     "GPU. Or ninja is absent.",
     "Build under `curig run --with toolkit`.",
     "A warning, unless a package or your own code cannot run without it")
CODE(triton_cannot_build,
     "Triton lacks a C compiler, `Python.h`, setuptools, `ldconfig`, a `libcuda` to link, or a folder to build in.",
     "Install what the finding names.",
     "A warning, if only `torch.compile` would use it")
CODE(import_failed,
     "Under `--trace`, an import failed, crashed or hung, for no reason that doctor knows.",
     "Read the end of its output, which is quoted.", "")
CODE(computation_failed,
     "Under `--trace`, a small computation on the GPU failed, crashed or hung, for no reason "
     "that doctor knows.",
     "Read the end of its output, which is quoted.", "")
CODE(program_failed,
     "A traced program failed, for no reason that doctor knows.",
     "Read the end of its output, which is quoted.",
     "A warning")
CODE(load_failed,
     "`dlopen` failed in `preload`. The finding quotes the loader.",
     "Run `curig doctor` on that file.", "")
CODE(bad_request,
     "A call of the library has a mistyped name, or a target that does not exist.",
     "Correct the call.", "")
CODE(not_fetched,
     "The download of `curig_fetch` was refused or cancelled, or it failed.",
     "Try again. It goes on where it stopped.", "")
CODE(known_bad_version,
     "This cuBLAS or cuDNN is known to give wrong results here, or is documented to need a newer"
     " driver.",
     "Install the release that the finding names.",
     "A warning")
CODE(import_order,
     "A package finds its libraries only if torch is imported first.",
     "Import torch first, or use `curig run`.",
     "A warning")
CODE(requirement_unmet,
     "A wheel that a GPU package requires is not installed, or an extension requires another "
     "torch.",
     "Install what it requires.",
     "A warning, unless the package is seen to need it")
CODE(name_outside_set,
     "After `preload`, a name without a version, such as `libnvrtc.so`, resolves to another "
     "copy.",
     "Use `curig run`.",
     "A warning")
CODE(optional_part_unusable,
     "A part that you may never use would not work.",
     "Do nothing, unless you use that part.",
     "A note, or a warning if it is built for another torch or CUDA, or is all that its package "
     "has for the GPU")
CODE(runtime_dependent,
     "An image's `NVIDIA_*` variables stop it or hold back a part of the driver, unless the host"
     " uses CDI.",
     "Change that variable in the image.",
     "A warning")
CODE(thin_environment,
     "NVIDIA's wheels are put off until a GPU needs them.",
     "Run the install line again, with `--thin` or without it.",
     "A note, unless they could not be fetched")
CODE(unused_wheels,
     "CUDA wheels that no installed package requires or loads take space.",
     "Uninstall them, unless a program outside the environment uses them.",
     "A note")
CODE(duplicate_runtime,
     "A second copy of a library takes space.",
     "Keep one copy, unless another program uses the other.",
     "A note")
CODE(working_folder_searched,
     "`LD_LIBRARY_PATH` has an empty entry, which stands for the working folder.",
     "Remove that entry.",
     "A note")
CODE(not_known,
     "A CUDA release or a GPU is newer than curig, so its fit is not judged.",
     "Upgrade curig, or use `--trace`.",
     "A note")
CODE(container_toolkit_missing,
     "Docker, Podman or Kubernetes has no way to pass in a GPU.",
     "On the host, install NVIDIA's Container Toolkit, and run `nvidia-ctk runtime configure` or"
     " `nvidia-ctk cdi generate`. Kubernetes also needs the device plugin.",
     "Only `explain` gives it")
CODE(mig_unconfigured,
     "MIG is on, and the GPU has no instance.",
     "Create one with `nvidia-smi mig`, or turn MIG off.",
     "Only `explain` gives it")
CODE(gpu_lacks_feature,
     "The GPU is too old for a data type or a kernel.",
     "Use float16 or another kernel, or a newer GPU.",
     "Only `explain` gives it")
CODE(gpu_memory_full,
     "The GPU's memory is full.",
     "End what else uses it, or take a smaller model or batch.",
     "Only `explain` gives it")
CODE(host_compiler_unsupported,
     "The gcc or clang is newer than this nvcc supports.",
     "Name an older one with `-ccbin` or `CUDAHOSTCXX`, or take a newer toolkit.",
     "Only `explain` gives it")
CODE(harmless_message,
     "Working machines print this too.",
     "Look for another message.",
     "Only `explain` gives it")
