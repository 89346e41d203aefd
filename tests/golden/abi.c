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

curig_result* curig_preload(const curig_options* options);
curig_result* curig_plan(const curig_options* options);
curig_result* curig_doctor(const curig_options* options);
int curig_ready(const curig_result* result);
const char* curig_path(const curig_result* result, const char* library);
const char* curig_report(const curig_result* result);
const char* curig_report_json(const curig_result* result);
void curig_free(curig_result* result);
const char* curig_version(void);
