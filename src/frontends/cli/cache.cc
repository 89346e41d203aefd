#include "commands/cache/cache.h"

#include "frontends/cli/json_report.h"
#include "frontends/cli/subcommand.h"

namespace curig {
namespace {

uint64_t size_of_all(const std::vector<EntryInfo>& entries) {
  uint64_t size = 0;
  for (const EntryInfo& entry : entries) size += entry.size;
  return size;
}

std::string ago(std::chrono::system_clock::time_point time) {
  const auto minutes =
      std::chrono::duration_cast<std::chrono::minutes>(std::chrono::system_clock::now() - time)
          .count();
  if (minutes < 1) return "just now";
  if (minutes < 60) return counted(minutes, "minute") + " ago";
  return (minutes < 1440 ? counted(minutes / 60, "hour") : counted(minutes / 1440, "day")) + " ago";
}

std::string entry_table(const std::vector<EntryInfo>& entries) {
  if (entries.empty()) return "";
  std::string text = strf("{:<12}  {:>8}  {:<14}  FILE\n", "SHA256", "SIZE", "LAST USED");
  for (const EntryInfo& entry : entries) {
    text += strf("{}  {:>8}  {:<14}  {}{}\n", entry.sha256.substr(0, 12), human_size(entry.size),
                 ago(entry.last_used), printable(entry.file_name),
                 entry.complete ? "" : " (unfinished)");
  }
  return text;
}

class CacheDirCommand : public Subcommand {
  int run(const Context& context) override {
    const fs::path& root = context.session.store().root();
    context.terminal.print(context.options.json ? cache_dir_json(root) : root.native() + "\n");
    return 0;
  }
};

class CacheListCommand : public Subcommand {
  int run(const Context& context) override {
    const fs::path& root = context.session.store().root();
    const std::vector<EntryInfo> entries = list_store(context.session);
    context.terminal.print(context.options.json ? cache_list_json(root, entries)
                                                : entry_table(entries));
    context.terminal.note(strf("{}, {} with what is unpacked, in {}",
                               counted(entries.size(), "file"), human_size(size_of_all(entries)),
                               root));
    return 0;
  }
};

class CacheVerifyCommand : public Subcommand {
  int run(const Context& context) override {
    const VerifyReport report = verify_store(context.session);
    if (context.options.json) context.terminal.print(cache_verify_json(report));
    if (report.damages.empty()) {
      context.terminal.note(strf("Verified {} ({}): nothing is damaged",
                                 counted(report.entries.size(), "file"),
                                 human_size(size_of_all(report.entries))));
      return 0;
    }
    std::string message = report.is_mended ? "the store had damage, which is now removed"
                                           : "the store has damage, and cannot be written";
    for (const Damage& damage : report.damages)
      message += strf("\n  {}: {}", damage.entry.file_name, join(damage.paths, ", "));
    throw Error(ErrorKind::integrity, message,
                report.is_mended ? "run `curig sync` in each project that uses them"
                                 : "run `curig cache verify` as the store's owner");
  }
};

class CachePushCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.flag("--all", request_.all, "All that are stored");
    syntax.flag("--unpacked", request_.unpacked,
                "Their files too, in pieces that are faster to fetch; the lock records them");
    syntax.value("--lock", "FILE", lock_,
                 "The wheels of this file of `wheels --lock` [the project]");
  }

  int run(const Context& context) override {
    using State = PushReport::State;
    request_.wheel_lock = parse_path(lock_, "--lock");
    const PushReport report = push(context.session, request_);
    if (context.options.json) context.terminal.print(cache_push_json(report));
    context.terminal.note(strf("Pushed {} to {}; it had {} already",
                               counted(report.count(State::pushed), "file"), report.remote,
                               report.count(State::present)));
    if (report.changed_lock)
      context.terminal.note(
          strf("Recorded their contents in {}; commit it", shown(*report.changed_lock)));
    if (const size_t left_out = report.count(State::not_stored); left_out > 0) {
      context.terminal.warn(
          strf("left out {} that the store lacks; {}", counted(left_out, "file"),
               request_.wheel_lock
                   ? "run the job's line without --thin, in a new environment, to store them"
                   : "`curig sync --platform P` fetches another platform's"));
    }
    return 0;
  }

  PushRequest request_;
  Typed lock_;
};

class CacheGcCommand : public Subcommand {
  void declare(Syntax& syntax) override {
    syntax.value("--max-size", "SIZE", max_size_, "Remove the least recently used down to this");
    syntax.value("--older-than", "AGE", older_than_, "Remove what is unused this long [30d]");
    syntax.flag("--ci", for_ci_,
                "Leave only what restores the project offline, and nothing unpacked");
    syntax.flag("--dry-run", dry_run_, "Only say what would go");
  }

  int run(const Context& context) override {
    const Collected collected =
        gc(context.session, {parse_given(max_size_, parse_size),
                             parse_given(older_than_, parse_age), dry_run_, for_ci_});
    if (context.options.json) {
      context.terminal.print(cache_gc_json(collected, dry_run_));
    } else if (dry_run_) {
      context.terminal.print(entry_table(collected.removed));
    }
    context.terminal.note(strf(
        "{} {} ({}){}, leaving {}{}", dry_run_ ? "Would remove" : "Removed",
        counted(collected.removed.size(), "file"), human_size(size_of_all(collected.removed)),
        for_ci_ ? strf(" and {} of what was unpacked", human_size(collected.unpacked_size)) : "",
        human_size(collected.size_left),
        collected.in_use > 0 ? strf("; {} in use", counted(collected.in_use, "file")) : ""));
    return 0;
  }

  Typed max_size_;
  Typed older_than_;
  bool dry_run_ = false;
  bool for_ci_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> cache_dir_command() { return std::make_unique<CacheDirCommand>(); }
std::unique_ptr<Subcommand> cache_list_command() { return std::make_unique<CacheListCommand>(); }
std::unique_ptr<Subcommand> cache_verify_command() {
  return std::make_unique<CacheVerifyCommand>();
}
std::unique_ptr<Subcommand> cache_push_command() { return std::make_unique<CachePushCommand>(); }
std::unique_ptr<Subcommand> cache_gc_command() { return std::make_unique<CacheGcCommand>(); }

}  // namespace curig
