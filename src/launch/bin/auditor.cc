// An LD_AUDIT library that answers the loader's searches from the `lib` folder beside it. Unlike
// LD_LIBRARY_PATH it beats a DT_RPATH and a dlopen by path; unlike LD_PRELOAD it loads nothing that
// is not asked for, and does not upset AddressSanitizer.
//
// With any auditor, glibc sizes static TLS before it has seen the program's libraries, so one with
// much initial-exec TLS (ThreadSanitizer has 800 KB) fails to load. Reserving that much always
// would break threads with small stacks, which it is taken from. So when such a library turns up,
// before any of the program's code has run, the process starts again with just enough reserved.
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr const char* kOwnName = "/curig-auditor.so";  // kAuditorName
constexpr const char* kTunables = "GLIBC_TUNABLES=";
constexpr const char* kSavedTunables = "CURIG_SAVED_TUNABLES=";  // "<bytes reserved> <old entry>"
constexpr size_t kSpareTls = 512;                                // what glibc always has room for
constexpr size_t kStaticTlsAlignment = 64;

char** arguments;
char** variables;
char set_folder[PATH_MAX];
char answer[PATH_MAX];
char** audit_entry;
size_t tls_reserved;
size_t tls_wanted;
bool is_starting = true;

bool starts_with(const char* text, const char* start) {
  return std::strncmp(text, start, std::strlen(start)) == 0;
}

char** find_variable(const char* start) {
  for (char** entry = variables; *entry != nullptr; ++entry) {
    if (starts_with(*entry, start)) return entry;
  }
  return nullptr;
}

// The array cannot shrink, since the auxiliary vector is found by walking past its end.
void blank(char** entry) { *entry = const_cast<char*>("CURIG_RESTARTED=1"); }

// Children start with the tunables that the user gave.
void undo_restart() {
  char** saved = find_variable(kSavedTunables);
  char** tunables = find_variable(kTunables);
  if (saved == nullptr || tunables == nullptr) return;
  char* old_entry = nullptr;
  tls_reserved = std::strtoul(*saved + std::strlen(kSavedTunables), &old_entry, 10);
  blank(saved);
  blank(tunables);
  if (old_entry[0] == ' ' && old_entry[1] != '\0') *tunables = old_entry + 1;
}

__attribute__((constructor)) void begin(int /*count*/, char** argv, char** envp) {
  arguments = argv;
  variables = envp;
  undo_restart();
  audit_entry = find_variable("LD_AUDIT=");
  const char* end = audit_entry != nullptr ? std::strstr(*audit_entry, kOwnName) : nullptr;
  if (end == nullptr) return;
  const char* start = end;
  while (start > *audit_entry + std::strlen("LD_AUDIT=") && start[-1] != ':') --start;
  std::snprintf(set_folder, sizeof set_folder, "%.*s/lib", static_cast<int>(end - start), start);
}

// Without the auditor the program still has the set on LD_LIBRARY_PATH.
void restart(bool with_auditor) {
  static char program[PATH_MAX];
  static char tunables[8192];
  static char saved[8192];
  // A program that was started as `ld.so PROGRAM` has had its arguments shifted.
  if (getauxval(AT_BASE) == 0 || readlink("/proc/self/exe", program, sizeof program - 1) <= 0)
    return;
  size_t count = 0;
  while (variables[count] != nullptr) ++count;
  auto** changed = static_cast<char**>(std::calloc(count + 3, sizeof(char*)));
  if (changed == nullptr) return;
  char** old = find_variable(kTunables);
  std::snprintf(saved, sizeof saved, "%s%zu %s", kSavedTunables, tls_wanted,
                old != nullptr ? *old : "");
  std::snprintf(tunables, sizeof tunables, "%s%sglibc.rtld.optional_static_tls=%zu",
                old != nullptr ? *old : kTunables, old != nullptr ? ":" : "",
                tls_wanted + kSpareTls);
  size_t used = 0;
  for (char** entry = variables; *entry != nullptr; ++entry) {
    if (entry != (with_auditor ? old : audit_entry)) changed[used++] = *entry;
  }
  if (with_auditor) {
    changed[used++] = tunables;
    changed[used] = saved;
  }
  execve(program, arguments, changed);
  std::free(static_cast<void*>(changed));
}

bool has_static_tls(const link_map& map) {
#if defined(__x86_64__)
  for (const ElfW(Dyn)* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS) return (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  return false;
#else
  return map.l_ld != nullptr;  // linkers for other machines do not all set the flag
#endif
}

void make_room_for(const link_map& map) {
  const int file = open(map.l_name, O_RDONLY | O_CLOEXEC);
  ElfW(Ehdr) header{};
  ElfW(Phdr) segments[64]{};
  if (file < 0) return;
  if (read(file, &header, sizeof header) != sizeof header ||
      pread(file, segments, sizeof segments, static_cast<off_t>(header.e_phoff)) < 0) {
    header.e_phnum = 0;
  }
  close(file);
  for (size_t i = 0; i < header.e_phnum && i < 64; ++i) {
    if (segments[i].p_type != PT_TLS) continue;
    // No reserve helps a block that is aligned more strictly than the reserve itself.
    if (segments[i].p_align > kStaticTlsAlignment) {
      if (has_static_tls(map)) restart(false);
      continue;
    }
    // A library's TLS is also static if the program uses it, which no flag shows.
    tls_wanted += segments[i].p_memsz + segments[i].p_align;
    if (tls_wanted > tls_reserved + kSpareTls) restart(true);
  }
}

bool find_in_set(const char* name, size_t length) {
  char path[PATH_MAX];
  if (std::snprintf(path, sizeof path, "%s/%.*s", set_folder, static_cast<int>(length), name) >=
          PATH_MAX ||
      access(path, R_OK) != 0) {
    return false;
  }
  // By the library's own path, so that its $ORIGIN is the folder that it was installed in.
  const ssize_t size = readlink(path, answer, sizeof answer - 1);
  if (size > 0 && answer[0] == '/') {
    answer[size] = '\0';
  } else {
    std::memcpy(answer, path, sizeof answer);
  }
  return true;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  char* const unchanged = const_cast<char*>(name);
  if (flag != LA_SER_ORIG || set_folder[0] == '\0') return unchanged;
  const char* const slash = std::strrchr(name, '/');
  const char* const file = slash != nullptr ? slash + 1 : name;
  const char* const suffix = std::strstr(file, ".so");
  const bool is_nvidia = starts_with(file, "libcu") || starts_with(file, "libn");
  if (suffix == nullptr || (slash != nullptr && (!is_nvidia || suffix[3] == '\0')))
    return unchanged;
  if (find_in_set(file, std::strlen(file))) return answer;
  // cuDNN tries libcudnn_ops.so.9.19.0 and .so.9.19 along the whole path before .so.9.
  const char* const minor = suffix[3] == '.' ? std::strchr(suffix + 4, '.') : nullptr;
  const bool is_part = starts_with(file, "libcudnn") && minor != nullptr;
  return is_part && find_in_set(file, minor - file) ? answer : unchanged;
}

unsigned la_objopen(link_map* map, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  if (is_starting && map->l_name[0] != '\0') make_room_for(*map);
  return 0;  // no calls are traced
}

void la_activity(uintptr_t* /*cookie*/, unsigned flag) {
  if (flag == LA_ACT_CONSISTENT) is_starting = false;
}

}  // extern "C"
#pragma GCC visibility pop
