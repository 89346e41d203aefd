/* Runs a command and makes its Nth file operation under one folder go wrong.
 *
 *   faults FOLDER FAULT N LINKS COMMAND...
 *
 * It traces system calls, so it sees every thread and all that libc does. LINKS is `links`, or
 * `copies` to refuse hard links as another filesystem does. The last line on stderr is the number
 * of operations seen. FAULT is one of:
 *
 *   kill     SIGKILL, just before it
 *   ENOSPC   it fails, and so does every later one that could take space
 *   EIO      it fails; reading counts as an operation too
 *   short    a write, and every later one, takes only half of its bytes
 *   cut:SEED a power cut, or with N past the end, one soon after the command. Names survive, as in
 *            a journal. Each file that was written and not flushed is left empty, full of zeros or
 *            whole, by SEED, with its mtime as it was. Seed 0 zeroes them all.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kReads = 1, kChanges = 2, kTakesSpace = 4, kWritesData = 8, kMostFiles = 4096 };

struct Operation {
  int kind;
  int descriptor; /* or -1 */
  unsigned long long path;
};

static const char* folder;
static const char* fault;
static long nth;
static long seen;
static bool refuses_links;
static struct {
  ino_t inode;
  int descriptor;
} unflushed[kMostFiles];
static int unflushed_count;

static struct Operation on_file(int kind, unsigned long long descriptor) {
  return (struct Operation){kind, (int)descriptor, 0};
}

static struct Operation on_path(int kind, unsigned long long path) {
  return (struct Operation){kind, -1, path};
}

static struct Operation classify(const struct user_regs_struct* call) {
  const int makes = kChanges | kTakesSpace;
  switch (call->orig_rax) {
    case SYS_write:
    case SYS_pwrite64:
      return on_file(makes | kWritesData, call->rdi);
    case SYS_copy_file_range:
      return on_file(makes | kWritesData, call->rdx);
    case SYS_fallocate:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_syncfs:
      return on_file(makes, call->rdi);
    case SYS_ftruncate:
    case SYS_fchmod:
    case SYS_utimensat:
    case SYS_unlinkat:
      return call->orig_rax != SYS_ftruncate && (int)call->rdi == AT_FDCWD
                 ? on_path(kChanges, call->rsi)
                 : on_file(kChanges, call->rdi);
    case SYS_openat:
      return on_path(call->rdx & O_CREAT ? makes : kReads, call->rsi);
    case SYS_mkdir:
      return on_path(makes, call->rdi);
    case SYS_link:
    case SYS_symlink:
    case SYS_rename:
      return on_path(makes, call->rsi);
    case SYS_renameat2:
      return on_path(makes, call->r10);
    case SYS_unlink:
    case SYS_rmdir:
    case SYS_chmod:
      return on_path(kChanges, call->rdi);
    case SYS_read:
    case SYS_pread64:
    case SYS_getdents64:
      return on_file(kReads, call->rdi);
    default:
      return on_file(0, 0);
  }
}

static void name_descriptor(char (*name)[64], pid_t thread, int descriptor) {
  snprintf(*name, sizeof *name, "/proc/%d/fd/%d", thread, descriptor);
}

static bool is_inside(pid_t thread, struct Operation operation) {
  char path[4096] = {0};
  if (operation.descriptor >= 0) {
    char name[64];
    name_descriptor(&name, thread, operation.descriptor);
    if (readlink(name, path, sizeof path - 1) < 0 || path[0] != '/') return false;
  }
  for (size_t at = 0; operation.path && at <= strlen(folder); at += sizeof(long)) {
    const long word = ptrace(PTRACE_PEEKDATA, thread, operation.path + at, 0);
    memcpy(path + at, &word, sizeof word);
  }
  return path[0] != '/' || strncmp(path, folder, strlen(folder)) == 0;
}

static void note_flushing(pid_t thread, long number, struct Operation operation) {
  if (number == SYS_syncfs) unflushed_count = 0;
  char name[64];
  struct stat status;
  name_descriptor(&name, thread, operation.descriptor);
  if (operation.descriptor < 0 || stat(name, &status) != 0) return;
  for (int i = 0; i < unflushed_count; ++i) {
    if (unflushed[i].inode != status.st_ino) continue;
    if (number == SYS_fsync || number == SYS_fdatasync) unflushed[i] = unflushed[--unflushed_count];
    return;
  }
  if (!(operation.kind & kWritesData)) return;
  unflushed[unflushed_count].inode = status.st_ino;
  unflushed[unflushed_count].descriptor = open(name, O_WRONLY);
  if (unflushed[unflushed_count].descriptor < 0 || ++unflushed_count == kMostFiles) abort();
}

static void lose_unflushed(unsigned seed) {
  for (int i = 0; i < unflushed_count; ++i) {
    const int fate = seed == 0 ? 1 : rand_r(&seed) % 3;
    const int file = unflushed[i].descriptor;
    struct stat status;
    if (fate == 2) continue;
    if (fstat(file, &status) != 0 || ftruncate(file, 0) != 0 ||
        ftruncate(file, fate * status.st_size) != 0 ||
        futimens(file, (struct timespec[]){status.st_atim, status.st_mtim}) != 0) {
      abort();
    }
  }
}

/* The call is not made, and its result is left as it is set here. */
static void fail(struct user_regs_struct* call, int code) {
  call->orig_rax = -1;
  call->rax = -code;
}

static void interfere(pid_t thread, struct user_regs_struct* call) {
  const long number = (long)call->orig_rax;
  const struct Operation operation = classify(call);
  if (operation.kind == 0 || !is_inside(thread, operation)) return;
  if (refuses_links && number == SYS_link) {
    fail(call, EXDEV);
    return;
  }
  int counted = kChanges;
  if (strcmp(fault, "EIO") == 0) counted |= kReads;
  if (strcmp(fault, "ENOSPC") == 0) counted = kTakesSpace;
  if (strcmp(fault, "short") == 0) counted = kWritesData;
  if (!(operation.kind & counted)) return;
  ++seen;
  if (strcmp(fault, "EIO") == 0) {
    if (seen == nth) fail(call, EIO);
  } else if (strcmp(fault, "ENOSPC") == 0) {
    if (seen >= nth) fail(call, ENOSPC);
  } else if (strcmp(fault, "short") == 0) {
    unsigned long long* size = number == SYS_copy_file_range ? &call->r8 : &call->rdx;
    if (seen >= nth) *size = (*size + 1) / 2;
  } else if (seen >= nth) {
    fail(call, EIO);
    kill(thread, SIGKILL);
  } else if (strcmp(fault, "kill") != 0) {
    note_flushing(thread, number, operation);
  }
}

int main(int count, char** words) {
  if (count < 6) return 125;
  folder = words[1];
  fault = words[2];
  nth = strtol(words[3], NULL, 10);
  refuses_links = strcmp(words[4], "copies") == 0;
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execv(words[5], words + 5);
    _exit(125);
  }
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status)) return 125;
  ptrace(PTRACE_SETOPTIONS, child, 0,
         PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
  ptrace(PTRACE_SYSCALL, child, 0, 0);
  for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
    if (thread == child && !WIFSTOPPED(status)) break;
    if (!WIFSTOPPED(status)) continue;
    const int signal = WSTOPSIG(status);
    struct __ptrace_syscall_info stop;
    struct user_regs_struct call;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof stop, &stop) > 0 &&
        stop.op == PTRACE_SYSCALL_INFO_ENTRY && ptrace(PTRACE_GETREGS, thread, 0, &call) == 0) {
      interfere(thread, &call);
      ptrace(PTRACE_SETREGS, thread, 0, &call);
    }
    const bool is_ours = signal == (SIGTRAP | 0x80) || signal == SIGTRAP || signal == SIGSTOP;
    ptrace(PTRACE_SYSCALL, thread, 0, is_ours ? 0 : signal);
  }
  if (strncmp(fault, "cut:", 4) == 0) lose_unflushed(strtoul(fault + 4, NULL, 10));
  fprintf(stderr, "\n%ld\n", seen);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
