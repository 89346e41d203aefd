// A bundle's bin/NAME: starts ../libexec/NAME on ../lib. It is no script, so that it needs no
// shell.
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int kProbeMilliseconds = 15'000;

char top[PATH_MAX];

// Never freed: this process is about to be replaced.
char* joined(const char* first, const char* second, const char* third = "") {
  char* text = nullptr;
  if (asprintf(&text, "%s%s%s", first, second, third) < 0) _exit(125);
  return text;
}

void put_first(const char* variable, const char* path) {
  const char* const old = std::getenv(variable);
  setenv(variable, old != nullptr && old[0] != '\0' ? joined(path, ":", old) : path, 1);
}

// The CUDA major that a driver knows, if it has a GPU; else 0.
long major_of_driver(const char* libcuda) {
  int ends[2];
  if (pipe(ends) != 0) return 0;
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    execl(joined(top, "/compat/probe"), "curig-probe", libcuda, nullptr);
    _exit(1);
  }
  close(ends[1]);
  char said[8192] = {};
  size_t size = 0;
  pollfd waiting{ends[0], POLLIN, 0};
  for (ssize_t got = 1; child > 0 && got > 0 && poll(&waiting, 1, kProbeMilliseconds) > 0;
       size += got > 0 ? got : 0) {
    got = read(ends[0], said + size, sizeof said - 1 - size);
  }
  close(ends[0]);
  if (child > 0 && kill(child, SIGKILL) == 0)
    waitpid(child, nullptr, (waiting.revents & POLLHUP) != 0 ? 0 : WNOHANG);
  const char* const version = std::strstr(said, "curig-probe cuda ");
  if (version == nullptr || std::strstr(said, "curig-probe gpu ") == nullptr) return 0;
  return std::strtol(version + std::strlen("curig-probe cuda "), nullptr, 10) / 1000;
}

bool needs_compat() {
  FILE* const file = std::fopen(joined(top, "/compat/needs"), "re");
  char line[16] = {};
  if (file == nullptr) return false;
  const long needed =
      std::fgets(line, sizeof line, file) != nullptr ? std::strtol(line, nullptr, 10) : 0;
  std::fclose(file);
  const long own = major_of_driver("libcuda.so.1");
  return own != 0 && own < needed && major_of_driver(joined(top, "/compat/libcuda.so.1")) >= needed;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  // An empty root may have no /proc.
  if (realpath("/proc/self/exe", top) == nullptr && realpath(argv[0], top) == nullptr) {
    std::perror("cannot find this bundle's folder");
    return 125;
  }
  const char* const name = joined(std::strrchr(top, '/'), "");
  for (int level = 0; level < 2; ++level) {
    if (char* const slash = std::strrchr(top, '/')) *slash = '\0';
  }
  if (std::strpbrk(top, ":;") != nullptr) {
    std::fputs("a bundle cannot run from a folder with : or ; in its name\n", stderr);
    return 125;
  }
  if (needs_compat()) put_first("LD_LIBRARY_PATH", joined(top, "/compat"));
  put_first("LD_LIBRARY_PATH", joined(top, "/lib"));
  if (const char* auditor = joined(top, "/curig-auditor.so"); access(auditor, R_OK) == 0)
    put_first("LD_AUDIT", auditor);
  const char* const program = joined(top, "/libexec", name);
  execv(program, argv);
  std::perror(program);
  return 126;
}
