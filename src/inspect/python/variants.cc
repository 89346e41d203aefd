#include "inspect/python/variants.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/rel_path.h"

namespace curig {
namespace {

constexpr std::string_view kOtherGpus = "rocm hip xpu vulkan";

struct Traits {
  std::string path;
  std::string key;  // the rest of the path
  std::optional<Version> cuda;
  std::string cuda_word;
  std::optional<Version> torch;
  std::optional<uint64_t> arch;
  std::optional<uint64_t> number;
  bool is_for_cuda = true;
};

// cuda118, cu13 and torch210 are 11.8, 13 and 2.10.
std::optional<Version> release_after(std::string_view word, std::string_view start, size_t major) {
  if (!eat_prefix(word, start) || word.size() < 2 || word.size() > 3 || !parse_unsigned(word))
    return std::nullopt;
  const std::string_view minor = word.substr(major);
  return Version::parse(strf("{}{}{}", word.substr(0, major), minor.empty() ? "" : ".", minor));
}

// False for a word that is no such mark.
bool read_mark(std::string_view word, Traits& traits) {
  for (const char* start : {"cuda", "cu"}) {
    if (auto release = release_after(word, start, 2)) {
      traits.cuda = std::move(release);
      traits.cuda_word = word;
      return true;
    }
  }
  if (auto release = release_after(word, kTorchProject, 1))
    return (traits.torch = release).has_value();
  const std::string_view letters = word.substr(0, word.find_first_of("0123456789"));
  if (letters == "sm" && word != letters) {
    eat_suffix(word, "a");
    return (traits.arch = parse_unsigned(word.substr(2))).has_value();
  }
  const bool is_other = letters == "cpu" || holds(words(kOtherGpus), letters);
  traits.is_for_cuda = traits.is_for_cuda && !is_other;
  return is_other || word == "cuda" || word == "gpu";
}

// 2.1.2 in libgraphbolt_pytorch_2.1.2.so; empty for any other kind of name.
std::string_view torch_release_in(std::string_view path) {
  std::string_view name = base_name(path);
  const std::string mark = strf("{}_", kTorchProject);
  const size_t at = name.rfind(mark);
  if (at == name.npos || !eat_suffix(name, ".so")) return {};
  name.remove_prefix(std::min(at + mark.size(), name.size()));
  return contains(name, ".") && name.find_first_not_of("0123456789.") == name.npos ? name : "";
}

Traits traits_of(const std::string& path, std::string_view top) {
  Traits traits{path};
  std::string text = path.substr(top.size(), path.find('.', path.rfind('/')) - top.size());
  if (const std::string_view release = torch_release_in(path); !release.empty()) {
    traits.torch = Version::parse(release);
    text.resize(text.size() - release.find('.'));
  }
  text = replace_all(text, "cuda_v", "cuda");
  std::replace_if(
      text.begin(), text.end(), [](char c) { return !is_alnum(c); }, ' ');
  std::vector<std::string_view> rest;
  for (const std::string_view word : words(text)) {
    if (!read_mark(word, traits)) rest.push_back(word);
  }
  if (!rest.empty() && text.ends_with(rest.back())) {
    const size_t digits = rest.back().find_last_not_of("0123456789") + 1;
    traits.number = parse_unsigned(rest.back().substr(digits));
    rest.back() = rest.back().substr(0, digits);
  }
  traits.key = join(rest, " ");
  return traits;
}

// Keeps those that `fits`, if any of them has the trait at all.
template <typename Trait, typename Fits>
void narrow(std::vector<Traits>& group, Trait Traits::*trait, Fits fits) {
  const auto has_it = [&](const Traits& one) { return (one.*trait).has_value(); };
  if (std::none_of(group.begin(), group.end(), has_it)) return;
  // A file with no mark beside those that have one is the build from before there were several.
  const bool has_fit = std::any_of(group.begin(), group.end(), [&](const Traits& one) {
    return has_it(one) && fits(*(one.*trait));
  });
  std::erase_if(group,
                [&](const Traits& one) { return has_it(one) ? !fits(*(one.*trait)) : has_fit; });
}

Variants choose(std::vector<Traits> group, const VariantTarget& target) {
  Variants variants;
  for (const Traits& one : group) variants.shipped.push_back(one.path);
  const bool is_choice = group.size() > 1 || target.needs_exact_minor;
  variants.is_numbered = group.size() > 1 && group[0].number != group[1].number;
  std::erase_if(group, [&](const Traits& one) { return is_choice && !one.is_for_cuda; });
  if (is_choice && target.cuda && !group.empty()) {
    if (const Traits& example = group.back(); example.cuda) {
      const std::string digits = replace_all(target.cuda->str(), ".", "");
      const std::string& word = example.cuda_word;
      const size_t letters = word.find_first_of("0123456789");
      variants.wanted =
          replace_all(base_name(example.path), word,
                      word.substr(0, letters) + digits.substr(0, word.size() - letters));
    }
    narrow(group, &Traits::cuda, [&](const Version& its) {
      return its.starts_with(*target.cuda, target.needs_exact_minor ? its.release().size() : 1);
    });
  }
  if (is_choice && target.torch && !group.empty()) {
    const std::string example = group.back().path;
    narrow(group, &Traits::torch,
           [&](const Version& its) { return target.torch->starts_with(its); });
    if (const std::string_view release = torch_release_in(example);
        group.empty() && !release.empty())
      variants.wanted =
          replace_all(base_name(example), release, target.torch->without_local().str());
  }
  // The newest that is not newer than the target, and failing that the oldest.
  const auto rank = [&](const Traits& one) {
    const bool is_ahead =
        (one.cuda && target.cuda && target.cuda->release().size() > 1 &&
         *one.cuda > *target.cuda) ||
        (one.arch && target.gpu && *one.arch > static_cast<uint64_t>(*target.gpu));
    const auto size = static_cast<int64_t>(
        (one.cuda ? one.cuda->part(0) * 100 + one.cuda->part(1) : 0) + one.arch.value_or(0));
    return std::tuple(!is_ahead, is_ahead ? -size : size, one.number);
  };
  std::stable_sort(group.begin(), group.end(), [&](auto& a, auto& b) { return rank(a) > rank(b); });
  if (!group.empty()) variants.release = group[0].cuda;
  for (const Traits& one : group) {
    // Knowing the release, a package opens one file for it, and does not try the others.
    if (target.cuda && one.cuda != group[0].cuda) break;
    variants.fitting.push_back(one.path);
  }
  return variants;
}

}  // namespace

bool is_for_other_gpus(std::string_view inside) {
  const std::string text = replace_all(
      replace_all(inside.substr(0, inside.find('.', inside.rfind('/') + 1)), "/", " "), "_", " ");
  const auto parts = words(text);
  return parts.size() > 1 && std::any_of(parts.begin() + 1, parts.end(),
                                         [](auto word) { return holds(words(kOtherGpus), word); });
}

std::vector<Variants> group_variants(const Strings& paths, std::string_view top,
                                     const VariantTarget& target) {
  std::map<std::string, size_t> places;
  std::vector<std::vector<Traits>> groups;
  for (const std::string& path : paths) {
    Traits traits = traits_of(path, top);
    const auto [place, is_new] = places.emplace(traits.key, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(std::move(traits));
  }
  std::vector<Variants> all;
  all.reserve(groups.size());
  for (std::vector<Traits>& group : groups) all.push_back(choose(std::move(group), target));
  return all;
}

}  // namespace curig
