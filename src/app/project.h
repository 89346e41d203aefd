// A project on disk.
#pragma once

#include "app/session.h"

namespace curig {

struct Project {
  fs::path folder;
  std::string text;  // of curig.toml; empty if it is yet to be made
  Config config;
  std::optional<Lock> lock;

  enum class IfMissing { fail, start };
  static fs::path locate(const Settings& settings, IfMissing if_missing);
  // The nearest, if there is one. One that the settings name must be there.
  static std::optional<fs::path> nearest(const Settings& settings);
  // curig.toml alone. The guard is told of both files.
  static Project without_lock(Session& session, const fs::path& folder);
  static Project load(Session& session, const fs::path& folder);
  static Project load(Session& session);

  [[nodiscard]] fs::path lock_path() const { return folder / kLockFile; }
  [[nodiscard]] std::optional<std::string> lock_text() const;
  void read_lock();

  [[nodiscard]] Config parse(std::string_view new_text) const;
  [[nodiscard]] std::optional<std::string> why_stale() const;
  // Throws an error with exit code 1 if the lock is stale.
  void require_fresh() const;
  void require_platform(const Platform& platform) const;
  // The target, or .curig; without links in it.
  [[nodiscard]] fs::path prefix(const std::optional<fs::path>& target = {}) const;
};

// The nearest project's prefix, if there is one, as a place to look in.
Strings project_dirs(const Settings& settings);

}  // namespace curig
