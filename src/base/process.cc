#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <thread>
#include <utility>

#include "base/file.h"

namespace curig {
namespace {

using std::chrono::milliseconds;

constexpr size_t kMaxOutput = size_t{64} << 20U;
constexpr size_t kKeptEnd = size_t{64} << 10U;
constexpr int kTickMs = 100;

std::array<std::atomic<pid_t>, 64> running_children{};

void swap_running(pid_t from, pid_t to) {
  for (std::atomic<pid_t>& slot : running_children) {
    if (pid_t expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

// pip is often a script that starts the real one. It is stopped first, so that it starts no more.
void kill_tree(pid_t pid) {
  ::kill(pid, SIGSTOP);
  std::array<char, 512> text{};
  char* end = text.data();
  for (const std::string_view part : {"/proc/", "/task/"})
    end = std::to_chars(std::copy(part.begin(), part.end(), end), &text.back(), pid).ptr;
  std::copy_n("/children", sizeof "/children", end);
  const int list = ::open(text.data(), O_RDONLY | O_CLOEXEC);
  end = text.data() + std::max<ssize_t>(::read(list, text.data(), text.size() - 1), 0);
  ::close(list);
  for (const char* next = text.data(); next < end; ++next) {
    pid_t child = 0;
    next = std::from_chars(next, end, child).ptr;
    if (child > 0 && next < end) kill_tree(child);  // the last number may have been cut short
  }
  ::kill(pid, SIGKILL);
}

std::vector<char*> pointers(Strings& strings) {
  std::vector<char*> result;
  for (std::string& text : strings) result.push_back(text.data());
  result.push_back(nullptr);
  return result;
}

Strings merged_environment(const std::map<std::string, std::string>& changes) {
  Strings result;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) result.push_back(text);
  }
  for (const auto& [name, value] : changes) result.push_back(strf("{}={}", name, value));
  return result;
}

class Child {
 public:
  Child(const Command& command, int output) {
    Strings arguments = command.arguments;
    Strings environment = merged_environment(command.environment);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    if (!command.shares_stdin)
      ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    const int code = ::posix_spawnp(&pid_, arguments[0].c_str(), &actions, nullptr,
                                    pointers(arguments).data(), pointers(environment).data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw io_error("run", arguments[0], code);
    swap_running(0, pid_);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // A child that is stuck inside a driver cannot die, so the wait for it is bounded.
  ~Child() {
    if (pid_ == 0) return;
    kill_tree(pid_);
    for (int i = 0; i < kTickMs && !poll_status(); ++i)
      std::this_thread::sleep_for(milliseconds(5));
    swap_running(pid_, 0);
  }

  std::optional<int> poll_status() {
    int status = 0;
    const pid_t ended = ::waitpid(pid_, &status, WNOHANG);
    if (ended == 0) return std::nullopt;
    swap_running(std::exchange(pid_, 0), 0);
    if (ended < 0) return Outcome::kUnknown;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  pid_t pid_ = 0;
};

}  // namespace

Outcome run_child(const Command& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw io_error("run", command.arguments[0], errno);
  File reader(ends[0], "pipe");
  // In a process that has closed its stdio, the pipe has those numbers.
  File writer = renumbered(File(ends[1], "pipe"), STDERR_FILENO + 1);
  Child child(command, writer.descriptor());
  writer.close();

  const auto start = std::chrono::steady_clock::now();
  auto last_tick = start;
  Outcome outcome;
  std::array<char, 16384> buffer{};
  const auto read_some = [&] {
    const ssize_t got = ::read(reader.descriptor(), buffer.data(), buffer.size());
    if (got <= 0) return got;
    if (command.on_output) {
      command.on_output({buffer.data(), static_cast<size_t>(got)});
      if (outcome.output.size() > kKeptEnd)
        outcome.output.erase(0, outcome.output.size() - kKeptEnd);
    }
    if (outcome.output.size() < kMaxOutput) outcome.output.append(buffer.data(), got);
    return got;
  };
  while (true) {
    pollfd waiting{reader.descriptor(), POLLIN, 0};
    if (::poll(&waiting, 1, reader ? kTickMs : 1) > 0) {
      if (read_some() == 0) reader.close();
    } else if (const auto status = child.poll_status()) {
      // What the child wrote between the poll and its exit is still in the pipe.
      for (ssize_t got = 1; got > 0 && ::poll(&waiting, 1, 0) > 0;) got = read_some();
      outcome.status = *status;
      return outcome;
    }
    const auto now = std::chrono::steady_clock::now();
    if (command.time_limit && now - start > *command.time_limit) {
      return {.status = 128 + SIGKILL, .output = outcome.output, .timed_out = true};
    }
    if (command.on_tick && now - last_tick >= milliseconds(kTickMs)) {
      last_tick = now;
      command.on_tick();
    }
  }
}

void kill_children() {
  for (const std::atomic<pid_t>& slot : running_children) {
    if (const pid_t pid = slot; pid > 0) kill_tree(pid);
  }
}

std::optional<fs::path> find_program(std::string_view name) {
  const std::string path = env_value("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : words(path, ':')) {
    fs::path candidate = fs::path(folder) / name;
    if (is_regular(candidate) && ::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

}  // namespace curig
