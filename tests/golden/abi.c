/* What programs built against libcurig.so.1 rely on. A declaration here that curig.h contradicts
 * does not compile. Lines may be added; none may change. */
#include <curig.h>

_Static_assert(CURIG_GLOBAL == 1 && CURIG_NO_DRIVER == 2 && CURIG_NO_PROBE == 4, "flags");

#define FIELD(name, offset, type)                                                               \
  _Static_assert(offsetof(curig_options, name) == (offset) &&                                   \
                     __builtin_types_compatible_p(__typeof__(((curig_options*)0)->name), type), \
                 #name)
FIELD(size, 0, size_t);
FIELD(target, 8, const char*);
FIELD(libraries, 16, const char* const*);
FIELD(dirs, 24, const char* const*);
FIELD(cuda, 32, int);
FIELD(flags, 36, unsigned);
FIELD(python_path, 40, const char* const*);
FIELD(optional_libraries, 48, const char* const*);
FIELD(scan_roots, 56, const char* const*);
FIELD(pin_folder, 64, const char*);
_Static_assert(CURIG_ONLY_GIVEN == 8 && CURIG_ERROR == 0 && CURIG_NOTE == 2, "constants");
_Static_assert(offsetof(curig_library, path) == 16 && offsetof(curig_library, found_by) == 32 &&
                   offsetof(curig_finding, evidence) == 24 &&
                   offsetof(curig_finding, advice) == 40 && offsetof(curig_driver, cuda) == 16 &&
                   offsetof(curig_gpu, capability) == 8,
               "rows");

curig_result* curig_preload(const curig_options* options);
curig_result* curig_plan(const curig_options* options);
curig_result* curig_doctor(const curig_options* options);
int curig_ready(const curig_result* result);
const char* curig_path(const curig_result* result, const char* library);
const char* curig_report(const curig_result* result);
const char* curig_report_json(const curig_result* result);
void curig_free(curig_result* result);
const char* curig_version(void);
curig_result* curig_pin(const curig_options* options);
curig_result* curig_find(const curig_options* options, const char* name);
const char* curig_folder(const curig_result* result);
int curig_cuda(const curig_result* result);
const curig_library* curig_library_at(const curig_result* result, size_t index);
const curig_finding* curig_finding_at(const curig_result* result, size_t index);
const curig_gpu* curig_gpu_at(const curig_result* result, size_t index);
const curig_driver* curig_driver_of(const curig_result* result);
