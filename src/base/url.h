// The three kinds of address that curig fetches: http, https and file. Parsing is strict, and the
// text that libcurl gets is rebuilt from the checked parts, so both agree on which host is meant.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/format.h"

namespace curig {

class Url {
 public:
  static std::optional<Url> parse(std::string_view text);
  static Url from_path(const fs::path& path);
  // A URL, or else a path, which is relative to `base`. Throws a usage error that names `setting`.
  static Url from_setting(std::string_view setting, std::string_view text, const fs::path& base);

  // RFC 3986 resolution. Credentials carry over only within one scheme, host and port. Absent if
  // the reference is malformed or leads from the network to a local file.
  [[nodiscard]] std::optional<Url> resolve(std::string_view reference) const;
  // A path below this folder; its text is never read as URL syntax.
  [[nodiscard]] Url child(std::string_view path) const;

  [[nodiscard]] bool is_file() const { return scheme_ == "file"; }
  [[nodiscard]] bool is_secure() const { return scheme_ == "https"; }
  [[nodiscard]] fs::path local_path() const;
  [[nodiscard]] std::string file_name() const;
  [[nodiscard]] const std::string& fragment() const { return fragment_; }

  // For messages and locks: without credentials, and without the query, which may be a signature.
  [[nodiscard]] std::string str() const;
  [[nodiscard]] std::string request_target() const { return str() + query_; }
  // For a child process that is to fetch it, and never for a message.
  [[nodiscard]] std::string with_credentials() const;
  [[nodiscard]] bool has_credentials() const { return !userinfo_.empty(); }
  [[nodiscard]] std::string user() const;
  [[nodiscard]] std::string password() const;

 private:
  bool read_authority(std::string_view text);
  void read_tail(std::string_view text);

  std::string scheme_;
  std::string userinfo_;
  std::string host_;  // with its port, unless that is the default
  std::string path_;
  std::string query_;  // with its `?`
  std::string fragment_;
};

std::string percent_decode(std::string_view text);

}  // namespace curig
