// A version in PEP 440's order. NVIDIA's release labels and driver versions are the plain case.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace curig {

class Version {
 public:
  static std::optional<Version> parse(std::string_view text);

  // As it was written: `24.03` keeps its zero.
  [[nodiscard]] const std::string& str() const { return text_; }
  [[nodiscard]] const std::vector<uint64_t>& release() const { return release_; }
  [[nodiscard]] uint64_t part(size_t index) const {
    return index < release_.size() ? release_[index] : 0;
  }
  [[nodiscard]] bool is_prerelease() const { return pre_ || dev_; }
  [[nodiscard]] bool is_postrelease() const { return post_.has_value(); }
  [[nodiscard]] bool is_plain() const { return !pre_ && !post_ && !dev_ && local_.empty(); }
  [[nodiscard]] bool has_local() const { return !local_.empty(); }

  // Compares the first `parts` numbers; by default all that `prefix` has.
  [[nodiscard]] bool starts_with(const Version& prefix, size_t parts = 0) const;
  [[nodiscard]] bool same_release(const Version& other) const;
  [[nodiscard]] bool is_prerelease_of(const Version& other) const;
  [[nodiscard]] bool is_postrelease_of(const Version& other) const;
  [[nodiscard]] Version without_local() const;

  std::strong_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  [[nodiscard]] std::strong_ordering compare_release(const Version& other) const;

  std::string text_;
  uint64_t epoch_ = 0;
  std::vector<uint64_t> release_;
  std::optional<std::pair<char, uint64_t>> pre_;  // 'a', 'b' or 'r', and a number
  std::optional<uint64_t> post_;
  std::optional<uint64_t> dev_;
  std::string local_;
};

// Up to six of `versions` that lie around `wanted`, oldest first, as a list for a message.
std::string nearest_versions(std::vector<Version> versions, const std::optional<Version>& wanted);

}  // namespace curig
