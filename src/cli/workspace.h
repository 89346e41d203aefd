// A project on disk, and the store and origins that go with it.
#pragma once

#include "cli/options.h"
#include "cli/terminal.h"
#include "fetch/fetcher.h"

namespace curig {

struct Project {
  fs::path folder;
  std::optional<fs::path> home;  // what its settings' paths start from, if that is not `folder`
  std::string text;              // of curig.toml; empty if it is yet to be made
  Config config;
  std::optional<Lock> lock;

  enum class IfMissing { fail, start };
  static fs::path locate(const Options& options, IfMissing if_missing);
  static Project load(const fs::path& folder);

  [[nodiscard]] Config parse(std::string_view new_text) const;
  [[nodiscard]] std::optional<std::string> why_stale() const;
  // Throws an error with exit code 1 if the lock is stale.
  void require_fresh() const;
  void require_platform(const Platform& platform) const;
  // --target, or .curig; without links in it.
  [[nodiscard]] fs::path prefix(const Options& options) const;
};

// The nearest project's prefix, if there is one, as a place to look in.
Strings project_dirs(const Options& options);

fs::path output_path(const Options& options);  // -o, without links in it

// A path as short as it can be written from the working folder.
std::string shown(const fs::path& path);

class Workspace {
 public:
  Workspace(const Options& options, Project& project, const fs::path& store_root,
            Terminal& terminal);

  [[nodiscard]] Fetcher& fetcher() { return fetcher_; }

  // Resolves the project's config, then writes the lock, and `new_text` as curig.toml if given.
  // Nothing is written unless all of it succeeds.
  void lock(bool upgrade, const std::optional<std::string>& new_text = {});

 private:
  Project& project_;
  Terminal& terminal_;
  Store store_;
  Fetcher fetcher_;
};

}  // namespace curig
