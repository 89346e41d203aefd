/* libcurig: finds one coherent set of NVIDIA's CUDA libraries, and loads it.
 *
 *   curig_options options = {.size = sizeof options, .target = "libmy_cuda_plugin.so"};
 *   curig_result *result = curig_preload(&options);
 *   if (curig_ready(result)) use_the_gpu(); else fputs(curig_report(result), stderr);
 *   curig_free(result);
 *
 * Every function is safe from any thread. None prints, exits, starts a thread, touches the network
 * or changes the environment. To ask the driver they may run a short child process, and they keep
 * slow answers in curig's cache folder.
 */
#ifndef CURIG_H
#define CURIG_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CURIG_GLOBAL 1U    /* load with RTLD_GLOBAL instead of RTLD_LOCAL */
#define CURIG_NO_DRIVER 2U /* do not ask for a driver or GPU, as for compiling with NVRTC */
#define CURIG_NO_PROBE 4U  /* judge the driver by its files, and start no child process */

/* Lists end with NULL, and may themselves be NULL. */
typedef struct {
  size_t size; /* sizeof(curig_options), so that it can grow */
  /* The program or library whose needs are to be met. A name without a slash is sought beside the
   * program and in the Python environment. It is not itself loaded. */
  const char* target;
  const char* const* libraries; /* package names; with no target either, the fullest set found */
  const char* const* dirs;      /* library folders, prefixes or environments to prefer */
  int cuda;                     /* a major, or 0 */
  unsigned flags;
  const char* const* python_path; /* sys.path, if Python is running in this process */
} curig_options;

typedef struct curig_result curig_result;

/* Plans the whole set, then loads it. If the plan is not ready, nothing is loaded. Repeating a
 * request that succeeded does nothing. NULL options are the defaults. These three return NULL only
 * when memory runs out, which every function below takes as a result that is not ready. */
curig_result* curig_preload(const curig_options* options);

/* The same, but loads nothing. */
curig_result* curig_plan(const curig_options* options);

/* What `curig doctor` says of the target, which may also be a Python environment or a prefix: what
 * it would load without curig's help. It reads `target` and `flags`. */
curig_result* curig_doctor(const curig_options* options);

int curig_ready(const curig_result* result);

/* The strings below belong to the result. */

/* By package ("cudnn"), file ("libcublasLt") or SONAME. NULL if the set does not have it. */
const char* curig_path(const curig_result* result, const char* library);
const char* curig_report(const curig_result* result);
const char* curig_report_json(const curig_result* result);

void curig_free(curig_result* result);

const char* curig_version(void);

#ifdef __cplusplus
}
#endif

#endif
