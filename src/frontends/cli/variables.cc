#include "frontends/cli/variables.h"

namespace curig {
namespace {

VariableGroup curigs_settings() {
  return {
      "Settings",
      "A flag overrides a variable, and a variable overrides `curig.toml`. An empty variable "
      "counts as not set.",
      {{"CURIG_CACHE",
        "The folder of the store, which is curig's download cache. The default is "
        "`$XDG_CACHE_HOME/curig`, or `~/.cache/curig`. Put it on the filesystem of your projects, "
        "so that files are linked and not copied."},
       {"CURIG_INDEX",
        "Where wheels come from: the URL of one simple index, a folder, or the word `pip`. It is "
        "the same as `--index`."},
       {"CURIG_FIND_LINKS",
        "Folders of wheels or archives, separated by colons. curig looks there by file name before "
        "it uses the network, and skips a copy with the wrong hash, with a warning."},
       {"CURIG_REDIST_URL",
        "A mirror of NVIDIA's redistrib archives: a URL or a folder. curig adds `PRODUCT/redist/` "
        "to it."},
       {"CURIG_REMOTE",
        "A cache that several machines share: `s3://BUCKET/PREFIX`, an HTTP URL or a folder. curig "
        "tries it after `CURIG_FIND_LINKS`, and before a file's origin."},
       {"CURIG_REMOTE_PUSH",
        "With `1`, curig uploads each file that the remote turned out to lack."},
       {"CURIG_S3_PART_MB",
        "The size in MiB of each part of a large upload to S3. The default is 128, and the least "
        "is 5."},
       {"CURIG_OFFLINE",
        "With `1`, curig uses only the store and local folders, as with `--offline`."},
       {"CURIG_FETCH",
        "With `1`, `fix` and a thin bundle download without asking. With `0`, a thin bundle, a "
        "thin environment and "
        "the library download nothing, and `fix` makes a large download only with `--yes`."},
       {"CURIG_HTTP_TIMEOUT",
        "The seconds without a byte after which a download is tried again. The default is 30."},
       {"CURIG_HTTP_RETRIES",
        "How many retries in a row may gain no byte before a download fails. The default is 4. A "
        "server that cannot be reached gets at most 2."},
       {"CURIG_LIBS",
        "Library folders, prefixes, toolkits or environments, separated by colons. curig prefers "
        "their CUDA libraries to the others on the machine."},
       {"CURIG_SCAN_ROOTS",
        "More places to search for CUDA libraries, separated by colons. Each is a Python "
        "environment, or a folder of them."},
       {"CURIG_NO_DRIVER",
        "With `1`, a bundle gives its program all its GPU plugins, even if there is no usable "
        "driver."},
       {"CURIG_PROBE_TIMEOUT",
        "The seconds that the NVIDIA driver may take to answer. The default is 15."},
       {"CURIG_TRACE_TIMEOUT",
        "The seconds that each import may take under `doctor --trace` and `fix`. The default is "
        "180. If it is set, it also limits a traced program."},
       {"CURIG_AUDIT",
        "With `0`, `run` starts a program without the auditor, the small library that steers the "
        "loader's searches."}}};
}

VariableGroup variables_for_programs() {
  return {
      "What curig sets for your program",
      "`curig env` prints the variables that point at a prefix, and `curig run` sets them in a "
      "project or with `--with`. The hook or the launcher that `fix` writes may set a variable "
      "too, such as `PATH` or `CUDA_HOME`.",
      {{"CUDA_HOME CUDA_PATH",
        "These name the prefix. curig also reads them, to find a toolkit that is installed."},
       {"CURIG_GPU CURIG_GPU_REASON",
        "A bundle's launcher sets the first to 1 if the program can use a GPU, and otherwise to 0. "
        "The second says why."},
       {"CUDA_ROOT",
        "This names the prefix too, but only if it was set before. JAX seeks libdevice there."},
       {"PATH LD_LIBRARY_PATH",
        "The prefix's `bin/` and `lib/` come first in these. curig also reads them, to find "
        "programs and libraries as a shell and the loader do."},
       {"XLA_FLAGS",
        "This gains `--xla_gpu_cuda_data_dir`, so that JAX and TensorFlow find `ptxas` and "
        "libdevice."},
       {"CUDACXX", "This names `bin/nvcc`, if the prefix has it."},
       {"CUDAToolkit_ROOT CMAKE_PREFIX_PATH", "These lead CMake to the prefix, if it has headers."},
       {"CPATH", "This gains `include/` and `include/cccl/`, if the prefix has headers."},
       {"PKG_CONFIG_PATH", "This gains `lib/pkgconfig/`, if the prefix has headers."},
       {"LIBRARY_PATH",
        "If the prefix has headers, this gains `lib/stubs/`, which also has a link to each "
        "library. CMake would write no run path to `lib/` if that were named here. A prefix with "
        "no driver stub gives `lib/`."},
       {"CURIG_ENV CURIG_ENV_OLD_*",
        "`curig env` keeps its prefix and the values that it replaced in these, for `env --undo`."},
       {"LD_AUDIT", "`run`, a bundle's launcher and `doctor --trace` add the auditor to this."},
       {"NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES NVIDIA_REQUIRE_CUDA",
        "`export oci` writes these into an image, for NVIDIA's container runtime."}}};
}

VariableGroup variables_of_the_machine() {
  return {"Folders and the terminal",
          "curig follows the usual conventions of Linux.",
          {{"HOME XDG_CACHE_HOME XDG_DATA_HOME",
            "These give the default folders of the store, of the pin and of the launchers that "
            "`fix` writes."},
           {"TMPDIR",
            "Temporary files go here. So does the store, if the home folder cannot be written."},
           {"NO_COLOR", "If this is set, curig prints no colour."},
           {"TERM", "With `dumb`, curig prints no colour and no live progress bars."},
           {"USER LOGNAME SUDO_USER", "`doctor --redact` removes these names from its report."}}};
}

VariableGroup variables_of_the_network() {
  return {"The network",
          "curig downloads with libcurl, and signs its own requests to S3.",
          {{"http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY",
            "These choose a proxy, as they do for curl."},
           {"CURL_CA_BUNDLE SSL_CERT_FILE SSL_CERT_DIR",
            "These name the certificates to trust. `CURL_CA_BUNDLE` overrides `SSL_CERT_FILE`."},
           {"NETRC", "This names the file of credentials, in place of `~/.netrc`."},
           {"AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN",
            "These are the credentials for a remote on S3."},
           {"AWS_PROFILE AWS_DEFAULT_PROFILE AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE",
            "These choose a profile, and the files that it is read from."},
           {"AWS_REGION AWS_DEFAULT_REGION",
            "These name the bucket's region, and override the profile."},
           {"AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL",
            "These name an S3 server other than Amazon's, and override the profile."},
           {"AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI "
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "curig does not take a role's credentials from these. If one is set and there are no "
            "keys, it says so."}}};
}

VariableGroup variables_of_installers() {
  return {"Python and its installers",
          "When curig runs pip or uv, that installer also reads all its own variables.",
          {{"VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV",
            "These choose the Python environment when a command names none. curig also looks there "
            "for CUDA libraries."},
           {"PYTHONPATH PYTHONUSERBASE PYTHONNOUSERSITE PYENV_VERSION",
            "curig reads these to learn which Python and which packages a program will get."},
           {"PIP_INDEX_URL UV_DEFAULT_INDEX UV_INDEX_URL",
            "If curig has been given no index, it takes the first of these."},
           {"PIP_EXTRA_INDEX_URL UV_EXTRA_INDEX_URL UV_INDEX PIP_NO_INDEX",
            "`wheels` honours these, as the installer would."},
           {"UV_INDEX_*_USERNAME UV_INDEX_*_PASSWORD",
            "These are the credentials of an index that uv knows by name."},
           {"PIP_CONFIG_FILE UV_CONFIG_FILE UV_NO_CONFIG XDG_CONFIG_HOME XDG_CONFIG_DIRS",
            "These say where the settings of pip and uv are. curig reads the indexes from them."},
           {"PIP_FIND_LINKS UV_FIND_LINKS", "`wheels --env` adds its folder of wheels to these."},
           {"PIP_CONSTRAINT UV_CONSTRAINT UV_OVERRIDE",
            "`wheels --env` adds to these, so that the installer takes the versions that curig has "
            "supplied. `fix` keeps to the constraints that you have set."},
           {"PIP_CMD PIP_INSTALL_SUFFIX",
            "When `wheels --install` has to run an installer, these give its command, such as `uv "
            "pip`, and more options for it."},
           {"UV_SYSTEM_PYTHON",
            "With this or `PIP_CMD` set, `wheels` does not look for a `.venv` that is not active."},
           {"UV_PROJECT_ENVIRONMENT UV_WORKING_DIR UV_WORKING_DIRECTORY",
            "`wheels` reads these to find the project and the environment that uv would use."},
           {"UV_COMPILE_BYTECODE PYTHONOPTIMIZE PYC_INVALIDATION_MODE SOURCE_DATE_EPOCH",
            "These decide whether the installer would compile bytecode, and of which kind. "
            "`wheels` does the same."},
           {"POETRY_CONFIG_DIR POETRY_HTTP_BASIC_* POETRY_INSTALLER_BUILD* POETRY_*",
            "`wheels -- poetry install` reads Poetry's settings, credentials and build settings "
            "from these."},
           {"UV_LINK_MODE",
            "Unless this is set, `fix` chooses how uv links the files that it installs."}}};
}

VariableGroup variables_of_jobs() {
  return {
      "CI jobs and built wheels",
      "`wheels -- COMMAND` keeps a wheel that the command builds, and builds it again if a "
      "variable that the build may read has changed.",
      {{"CXX FC CPP LD AR LDSHARED LDCXXSHARED LD_RUN_PATH DIST_EXTRA_CONFIG _PYTHON_HOST_PLATFORM "
        "UV_BUILD_CONSTRAINT",
        "A change of one of these, or of `CC`, `CPATH`, `PYTHONPATH` or `SOURCE_DATE_EPOCH`, means "
        "a new build. So does a change of any variable that the package's build scripts name."},
       {"*FLAGS* *CUDA* *CUDNN* *NCCL* NVCC* *CMAKE* *TORCH* *_ARCH* SKBUILD_* SETUPTOOLS_* "
        "MESON_* CARGO_* RUST* MATURIN_* CYTHON* *LIBRARY_PATH *_INCLUDE_PATH PKG_CONFIG_*",
        "So does a change of a variable with such a name. Those that change only a build's speed, "
        "such as `NVCC_THREADS`, do not count."},
       {"GITHUB_REPOSITORY GITHUB_JOB CI_PROJECT_PATH CI_JOB_NAME JOB_NAME BUILDKITE_PIPELINE_SLUG",
        "The store records which job uses which files. These tell apart jobs that run in "
        "containers with the same paths."}}};
}

VariableGroup variables_that_are_judged() {
  return {
      "What curig reads to judge a program",
      "These belong to other programs. curig reads them because they change what a program loads "
      "or compiles with.",
      {{"LD_PRELOAD GLIBC_TUNABLES",
        "These change what the loader does. The auditor may also add to `GLIBC_TUNABLES`, to "
        "reserve thread-local storage while a program starts."},
       {"CUDA_VISIBLE_DEVICES",
        "This may hide GPUs from the program. A thin bundle that starts on placeholders empties "
        "it."},
       {"CC CUDAHOSTCXX NVCC_CCBIN NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS C_INCLUDE_PATH",
        "These choose the host compiler and its headers, for nvcc and for Triton."},
       {"TRITON_LIBCUDA_PATH TRITON_PTXAS_PATH TRITON_PTXAS_BLACKWELL_PATH",
        "These tell Triton where the driver's library and `ptxas` are."},

       {"TORCH_CUDA_ARCH_LIST", "This lists the GPUs that torch has nvcc compile for."},
       {"TRITON_CACHE_DIR TRITON_HOME", "These say where Triton builds its modules."},
       {"JAX_PLATFORMS JAX_PLATFORM_NAME NUMBA_DISABLE_CUDA NUMBA_ENABLE_CUDASIM "
        "OLLAMA_LLM_LIBRARY",
        "These may keep their framework or program on the CPU."},
       {"ASAN_OPTIONS", "CUDA works under AddressSanitizer only with `protect_shadow_gap=0` here."},
       {"BNB_CUDA_VERSION", "This chooses which of its builds bitsandbytes loads."},
       {"GGML_BACKEND_PATH", "This names a back end for ggml to load."},
       {"VK_ICD_FILENAMES VK_DRIVER_FILES VK_ADD_DRIVER_FILES __EGL_VENDOR_LIBRARY_FILENAMES "
        "__EGL_VENDOR_LIBRARY_DIRS",
        "These name the drivers of Vulkan and EGL, in place of the usual folders. doctor reports "
        "one that leaves NVIDIA's out."},
       {"SLURM_JOB_ID SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE",
        "These show a Slurm job, and whether it was given a GPU."},
       {"*_PLUGIN_DIR",
        "A package such as OpenMM seeks its plugins there. It is an error if that folder lacks the "
        "package's plugin for CUDA."},
       {"CUDA_VERSION NVIDIA_REQUIRE_* NVIDIA_DISABLE_REQUIRE",
        "In an image, these and `NVIDIA_DRIVER_CAPABILITIES` decide what NVIDIA's container "
        "runtime adds or refuses."},
       {"KUBERNETES_SERVICE_HOST container", "These show that curig is running in a container."}}};
}

VariableGroup internal_variables() {
  return {
      "Internal variables",
      "curig sets these for its own helpers and child processes. Do not set them for curig, or "
      "rely on them.",
      {{"CURIG_ASKED_FOR", "The auditor tells curig which library a program is looking for."},
       {"CURIG_WITHHELD",
        "A bundle's launcher tells the auditor which plugins to hide from the program."},
       {"CURIG_BUNDLE_SET",
        "A bundle's launcher tells the auditor which CUDA major's set it has chosen."},
       {"CURIG_SAVED_TUNABLES CURIG_RESTARTED",
        "The auditor uses these when it starts a program again with more thread-local storage."},
       {"LD_TRACE_LOADED_OBJECTS LD_BIND_NOW LD_WARN",
        "`fix` has the loader check a program's libraries and symbols without running it."},
       {"PIP_NO_DEPS UV_EXCLUDE UV_LOCKED POETRY_CACHE_DIR POETRY_VIRTUALENVS_CREATE "
        "POETRY_VIRTUALENVS_PATH",
        "`wheels -- COMMAND` sets these to learn what the installer will do, and to control its "
        "cache."},
       {"ASK_PIP_*", "These carry curig's question to the script that it runs inside pip."},
       {"PIP_PYTHON UV_PYTHON PIP_USER PIP_REQUIRE_VIRTUALENV PIP_REQUIRE_HASHES UV_INDEX_STRATEGY "
        "PYTHONDONTWRITEBYTECODE",
        "These tell an installer that curig runs which environment to use, and how to choose and "
        "check files."},
       {"PIP_DISABLE_PIP_VERSION_CHECK PIP_NO_INPUT PIP_NO_COLOR PIP_QUIET PIP_PROGRESS_BAR "
        "COLUMNS RUST_LOG LC_ALL GIT_TERMINAL_PROMPT",
        "These make pip, uv, git and compilers ask nothing, and print text that curig can read."}}};
}

}  // namespace

std::vector<VariableGroup> variable_groups() {
  return {curigs_settings(),           variables_for_programs(),  variables_of_the_machine(),
          variables_of_the_network(),  variables_of_installers(), variables_of_jobs(),
          variables_that_are_judged(), internal_variables()};
}

}  // namespace curig
