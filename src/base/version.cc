#include "base/version.h"

#include <algorithm>
#include <initializer_list>
#include <tuple>

#include "base/text.h"

namespace curig {
namespace {

std::optional<uint64_t> eat_number(std::string_view& text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_unsigned(text.substr(0, digits));
  if (number) text.remove_prefix(digits);
  return number;
}

std::string_view after_separator(std::string_view text) {
  return !text.empty() && contains("._-", text.substr(0, 1)) ? text.substr(1) : text;
}

// A part such as `.post1`, `-rc.2` or `dev`: the number, which defaults to 0.
std::optional<uint64_t> eat_tag(std::string_view& text,
                                std::initializer_list<std::string_view> spellings) {
  for (const std::string_view spelling : spellings) {
    std::string_view rest = after_separator(text);
    if (!eat_prefix(rest, spelling)) continue;
    text = rest;
    rest = after_separator(rest);
    const auto number = eat_number(rest);
    if (number) text = rest;
    return number.value_or(0);
  }
  return std::nullopt;
}

// Numbers sort after words, and by value.
std::vector<std::tuple<bool, uint64_t, std::string_view>> local_key(std::string_view local) {
  std::vector<std::tuple<bool, uint64_t, std::string_view>> key;
  for (const std::string_view part : words(local, '.')) {
    const auto number = parse_unsigned(part);
    key.emplace_back(number.has_value(), number.value_or(0), number ? "" : part);
  }
  return key;
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  text = trim(text);
  if (!eat_prefix(text, "v")) eat_prefix(text, "V");
  version.text_ = text;
  const std::string lowered = lower(text);
  std::string_view rest = lowered;

  auto number = eat_number(rest);
  if (number && eat_prefix(rest, "!")) {
    version.epoch_ = *number;
    number = eat_number(rest);
  }
  while (number) {
    version.release_.push_back(*number);
    if (rest.size() < 2 || rest[0] != '.' || !is_digit(rest[1])) break;
    rest.remove_prefix(1);
    number = eat_number(rest);
  }
  if (!number) return std::nullopt;

  if (const auto alpha = eat_tag(rest, {"alpha", "a"})) {
    version.pre_ = {'a', *alpha};
  } else if (const auto beta = eat_tag(rest, {"beta", "b"})) {
    version.pre_ = {'b', *beta};
  } else if (const auto candidate = eat_tag(rest, {"preview", "pre", "rc", "c"})) {
    version.pre_ = {'r', *candidate};
  }
  if (rest.size() > 1 && rest[0] == '-' && is_digit(rest[1])) {
    rest.remove_prefix(1);
    version.post_ = eat_number(rest);
  } else {
    version.post_ = eat_tag(rest, {"post", "rev", "r"});
  }
  version.dev_ = eat_tag(rest, {"dev"});
  if (eat_prefix(rest, "+")) {
    if (rest.empty() || !is_made_of(rest, "._-")) return std::nullopt;
    version.local_ = replace_all(replace_all(rest, "-", "."), "_", ".");
  } else if (!rest.empty()) {
    return std::nullopt;
  }
  return version;
}

bool Version::starts_with(const Version& prefix, size_t parts) const {
  if (parts == 0) parts = prefix.release_.size();
  for (size_t i = 0; i < parts; ++i) {
    if (part(i) != prefix.part(i)) return false;
  }
  return epoch_ == prefix.epoch_;
}

bool Version::same_release(const Version& other) const {
  return std::is_eq(compare_release(other));
}

bool Version::is_prerelease_of(const Version& other) const {
  if (!is_prerelease() || other.is_prerelease() || !same_release(other)) return false;
  return other.post_ ? !pre_ && post_ == other.post_ : pre_ || !post_;
}

bool Version::is_postrelease_of(const Version& other) const {
  return post_ && !other.post_ && !other.dev_ && same_release(other) && pre_ == other.pre_;
}

Version Version::without_local() const {
  Version result = *this;
  result.local_.clear();
  result.text_ = text_.substr(0, text_.find('+'));
  return result;
}

std::strong_ordering Version::compare_release(const Version& other) const {
  if (epoch_ != other.epoch_) return epoch_ <=> other.epoch_;
  for (size_t i = 0; i < std::max(release_.size(), other.release_.size()); ++i) {
    if (part(i) != other.part(i)) return part(i) <=> other.part(i);
  }
  return std::strong_ordering::equal;
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  if (const auto order = compare_release(other); std::is_neq(order)) return order;
  // 1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0 < 1.0+local < 1.0.post1
  const auto key = [](const Version& v) {
    const std::pair<char, uint64_t> no_pre{v.dev_ && !v.post_ ? ' ' : 'z', 0};
    return std::make_tuple(v.pre_.value_or(no_pre), v.post_, !v.dev_, v.dev_, local_key(v.local_));
  };
  return key(*this) <=> key(other);
}

std::string nearest_versions(std::vector<Version> versions, const std::optional<Version>& wanted) {
  constexpr size_t kShown = 6;
  std::sort(versions.begin(), versions.end());
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  size_t at = 0;
  while (at < versions.size() && (!wanted || versions[at] < *wanted)) ++at;
  const size_t end = std::min(versions.size(), std::max(at + kShown / 2, kShown));
  Strings shown;
  for (size_t i = end - std::min(end, kShown); i < end; ++i) shown.push_back(versions[i].str());
  return shown.empty() ? "none" : join(shown, ", ");
}

}  // namespace curig
