#include "base/url.h"

#include "base/error.h"
#include "base/rel_path.h"
#include "base/text.h"

namespace curig {
namespace {

constexpr std::string_view kUnreserved = "-._~/";
constexpr std::string_view kAllowedInUrl = "-._~/%!$&'()*+,;=:@?[]";
constexpr size_t kNone = std::string_view::npos;

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char c : text) {
    if (is_alnum(c) || holds(kept, c)) {
      result += c;
    } else {
      result += strf("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

std::string without_dots(std::string_view path) {
  eat_prefix(path, "/");
  const auto parts = split(path, '/');
  std::vector<std::string_view> kept;
  for (const std::string_view part : parts) {
    if (part == ".." && !kept.empty()) kept.pop_back();
    if (part != "." && part != "..") kept.push_back(part);
  }
  if (parts.back() == "." || parts.back() == "..") kept.emplace_back();
  return "/" + join(kept, "/");
}

bool has_scheme(std::string_view text) {
  const size_t end = text.find_first_of(":/?#");
  return end != kNone && text[end] == ':';
}

}  // namespace

std::string percent_decode(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escaped = text[i] == '%' && i + 2 < text.size();
    const auto code = escaped ? parse_unsigned(text.substr(i + 1, 2), 16) : std::nullopt;
    if (code.value_or(0) == 0) {  // a NUL would cut a path short
      result += text[i];
    } else {
      result += static_cast<char>(*code);
      i += 2;
    }
  }
  return result;
}

bool Url::read_authority(std::string_view text) {
  if (const size_t at = text.rfind('@'); at != kNone) {
    userinfo_ = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  eat_suffix(text, is_secure() ? ":443" : ":80");
  host_ = lower(text);
  const size_t colon = text.rfind(':');
  if (colon != kNone && !text.ends_with(']')) {
    if (parse_unsigned(text.substr(colon + 1)).value_or(UINT64_MAX) > UINT16_MAX) return false;
    text = text.substr(0, colon);
  }
  if (eat_prefix(text, "[")) return eat_suffix(text, "]") && is_made_of(text, ":.");
  return !text.empty() && is_made_of(text, "-._");
}

// Reads path, query and fragment, against the path that is already there.
void Url::read_tail(std::string_view text) {
  const size_t hash = text.find('#');
  fragment_ = hash == kNone ? "" : text.substr(hash + 1);
  text = text.substr(0, hash);
  const size_t question = text.find('?');
  const std::string path = percent_encode(text.substr(0, question), kAllowedInUrl);
  if (question != kNone) {
    query_ = percent_encode(text.substr(question), kAllowedInUrl);
  } else if (!path.empty()) {
    query_.clear();
  }
  if (path.starts_with('/')) {
    path_ = path;
  } else if (!path.empty()) {
    path_ = strf("{}/{}", dir_name(path_), path);
  }
  path_ = without_dots(path_);
}

std::optional<Url> Url::parse(std::string_view text) {
  text = trim(text);
  if (!has_scheme(text)) return std::nullopt;
  Url url;
  url.scheme_ = lower(text.substr(0, text.find(':')));
  text.remove_prefix(url.scheme_.size() + 1);
  std::string_view authority;
  if (eat_prefix(text, "//")) {
    authority = text.substr(0, text.find_first_of("/?#"));
    text.remove_prefix(authority.size());
  }
  if (url.is_file()) {
    if ((!authority.empty() && authority != "localhost") || !text.starts_with('/')) return {};
  } else if ((url.scheme_ != "http" && !url.is_secure()) || !url.read_authority(authority)) {
    return std::nullopt;
  }
  url.read_tail(text);
  return url;
}

Url Url::from_path(const fs::path& path) {
  Url url;
  url.scheme_ = "file";
  url.path_ = without_dots(percent_encode(fs::absolute(path).native(), kUnreserved));
  return url;
}

Url Url::from_setting(std::string_view setting, std::string_view text, const fs::path& base) {
  if (!has_scheme(text)) return from_path(base / text);
  if (auto url = parse(text)) return *url;
  // The text is not repeated: in a malformed URL a password cannot be told from the rest.
  throw Error(ErrorKind::usage, strf("{} is not a valid http, https or file URL", setting),
              "special characters in a password must be percent-encoded");
}

std::optional<Url> Url::resolve(std::string_view reference) const {
  reference = trim(reference);
  if (!has_scheme(reference) && !reference.starts_with("//")) {
    Url url = *this;
    url.read_tail(reference);
    return url;
  }
  auto url = has_scheme(reference) ? parse(reference) : parse(strf("{}:{}", scheme_, reference));
  if (!url || (url->is_file() && !is_file())) return std::nullopt;
  if (!url->has_credentials() && url->scheme_ == scheme_ && url->host_ == host_) {
    url->userinfo_ = userinfo_;
  }
  return url;
}

Url Url::child(std::string_view path) const {
  Url url = *this;
  if (!url.path_.ends_with('/')) url.path_ += '/';
  url.path_ = without_dots(url.path_ + percent_encode(path, kUnreserved));
  url.fragment_.clear();
  return url;
}

fs::path Url::local_path() const { return percent_decode(path_); }
std::string Url::file_name() const { return percent_decode(base_name(path_)); }
std::string Url::str() const { return strf("{}://{}{}", scheme_, host_, path_); }
std::string Url::with_credentials() const {
  return userinfo_.empty() ? request_target()
                           : strf("{}://{}@{}{}{}", scheme_, userinfo_, host_, path_, query_);
}

std::string Url::user() const { return percent_decode(split(userinfo_, ':')[0]); }

std::string Url::password() const {
  const size_t colon = userinfo_.find(':');
  return colon == kNone ? "" : percent_decode(userinfo_.substr(colon + 1));
}

}  // namespace curig
