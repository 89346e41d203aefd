/* Loads NVRTC, which needs no GPU, from wherever this machine has it, and asks for its version.
 *
 *   cc preload.c $(pkg-config --cflags --libs curig) -ldl
 */
#include <curig.h>
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  const char* const libraries[] = {"nvrtc", NULL};
  const curig_options options = {
      .size = sizeof options, .libraries = libraries, .flags = CURIG_NO_DRIVER};
  curig_result* result = curig_preload(&options);
  const int is_ready = curig_ready(result);
  if (is_ready) {
    /* It is loaded by now, so a plugin that links it would get this copy too. */
    void* nvrtc = dlopen(curig_path(result, "nvrtc"), RTLD_NOW | RTLD_NOLOAD);
    int (*get_version)(int*, int*) = NULL;
    int major = 0;
    int minor = 0;
    *(void**)&get_version = dlsym(nvrtc, "nvrtcVersion");
    get_version(&major, &minor);
    printf("NVRTC %d.%d from %s\n", major, minor, curig_path(result, "nvrtc"));
  } else {
    fputs(curig_report(result), stderr);
  }
  curig_free(result);
  return is_ready ? 0 : 1;
}
