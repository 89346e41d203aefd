#include "inspect/machine/shell_paths.h"

#include <algorithm>

namespace curig {
namespace {

// A line such as `X=$X$X` doubles a value.
constexpr size_t kLongestValue = size_t{128} << 10U;

std::string value_of(std::string_view name, const Environment& variables) {
  const auto found = variables.find(name);
  return found != variables.end() ? found->second : "";
}

std::string_view take_name(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return !is_alnum(c) && c != '_'; });
  const std::string_view name = text.substr(0, end - text.begin());
  text.remove_prefix(name.size());
  return name;
}

}  // namespace

std::string expand_variables(std::string_view text, const Environment& variables) {
  std::string result = eat_prefix(text, "~") ? value_of("HOME", variables) : "";
  std::vector<bool> is_kept{true};  // for each `${` that is open, whether its text counts
  while (!text.empty() && result.size() < kLongestValue) {
    if (is_kept.size() > 1 && eat_prefix(text, "}")) {
      is_kept.pop_back();
    } else if (eat_prefix(text, "$")) {
      const bool has_braces = eat_prefix(text, "{");
      const std::string value = value_of(take_name(text), variables);
      if (has_braces) eat_prefix(text, ":");
      const bool is_if_set = has_braces && eat_prefix(text, "+");
      if (has_braces) eat_prefix(text, "-");
      if (is_kept.back() && !is_if_set) result += value;
      if (has_braces) is_kept.push_back(is_kept.back() && is_if_set != value.empty());
    } else {
      if (is_kept.back()) result += text[0];
      text.remove_prefix(1);
    }
  }
  return result;
}

void set_paths_as_shell(std::string_view script, Environment& variables) {
  Environment known = variables;
  for (const std::string_view line : words(script, '\n')) {
    std::string plain = replace_all(replace_all(line, "\"", ""), "'", "");
    std::ranges::replace_if(
        plain, [](char c) { return c == ';' || is_control(c); }, ' ');
    for (std::string_view word : words(plain)) {
      if (word.starts_with('#') || contains(word, "$(") || contains(word, "`") || word == "echo")
        break;
      if (eat_suffix(word, "/activate") && word.ends_with("/bin"))
        known["PATH"] = expand_variables(strf("{}:$PATH", word), known);
      const std::string name(take_name(word));
      if (!name.empty() && eat_prefix(word, "=")) known[name] = expand_variables(word, known);
    }
  }
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH"}) {
    if (known.contains(name)) variables[name] = known.at(name);
  }
}

}  // namespace curig
