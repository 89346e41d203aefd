#include "formats/python/imports.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

namespace curig {
namespace {

constexpr auto kIsSyntax = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : std::string_view("\n\r#'\"\\()[]{};")) table[c] = true;
  return table;
}();

constexpr auto kConditions = std::to_array<std::string_view>(
    {"if", "elif", "else", "try", "except", "with", "for", "while", "match"});

size_t end_of_string(std::string_view source, size_t at) {
  const char quote = source[at];
  const bool is_long = source.substr(at + 1).starts_with(std::string(2, quote));
  for (at += is_long ? 3 : 1; at < source.size(); ++at) {
    if (source[at] == '\\') {
      ++at;
    } else if (source[at] == '\n' && !is_long) {
      return at;
    } else if (source[at] == quote) {
      if (!is_long) return at + 1;
      if (source.substr(at + 1).starts_with(std::string(2, quote))) return at + 3;
    }
  }
  return source.size();
}

// Where the statement that starts at `at` ends: brackets and backslashes join lines.
size_t end_of_statement(std::string_view source, size_t at) {
  size_t depth = 0;
  while (at < source.size()) {
    const char c = source[at];
    if (!kIsSyntax[static_cast<unsigned char>(c)]) {
      ++at;
    } else if (c == '\'' || c == '"') {
      at = end_of_string(source, at);
    } else if (c == '#') {
      at = std::min(source.find_first_of("\r\n", at), source.size());
    } else if (c == '\\') {
      at += source.substr(at + 1).starts_with("\r\n") ? 3 : 2;
    } else if (depth == 0 && (c == '\n' || c == '\r' || c == ';')) {
      break;
    } else {
      if (c == '(' || c == '[' || c == '{') ++depth;
      if ((c == ')' || c == ']' || c == '}') && depth > 0) --depth;
      ++at;
    }
  }
  return std::min(at, source.size());
}

bool is_word_character(char c) { return is_alnum(c) || c == '_'; }

std::string_view first_word(std::string_view text) {
  return text.substr(0,
                     std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin());
}

// Dotted names and keywords, without comments and without what follows an `as`.
Strings names_in(std::string_view text) {
  Strings names;
  bool is_alias = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#') at = std::min(text.find('\n', at), text.size() - 1);
    size_t end = at;
    while (end < text.size() && (is_word_character(text[end]) || text[end] == '.')) ++end;
    if (end == at) continue;
    const std::string_view name = text.substr(at, end - at);
    if (name != "as" && !is_alias) names.emplace_back(name);
    is_alias = name == "as";
    at = end - 1;
  }
  return names;
}

void add_imports(std::string_view text, std::vector<ImportStatement>& found) {
  const Strings names = names_in(text);
  if (names[0] == "import") {
    for (size_t i = 1; i < names.size(); ++i) found.push_back({0, names[i]});
  } else if (names.size() >= 3 && names[2] == "import") {
    const size_t level = std::min(names[1].find_first_not_of('.'), names[1].size());
    found.push_back({level, names[1].substr(level), {names.begin() + 3, names.end()}});
  }
}

// The outcome on Linux of an `if` that asks only which system this is.
std::optional<bool> asks_for_linux(std::string_view text) {
  const std::string line = replace_all(lower(text.substr(0, text.find(':'))), "'", "\"");
  if (!has_any(line, "sys.platform|platform.system()|os.name") || has_any(line, " and | or |,"))
    return std::nullopt;
  if (!has_any(line, "\"linux\"|\"posix\"|\"win|\"nt\"|\"darwin\"")) return std::nullopt;
  return has_any(line, "\"linux\"|\"posix\"") != has_any(line, "!=|not ");
}

// `!ls`, `%cd`, `?torch` or `files = !ls`.
bool is_ipython_command(std::string_view text) {
  std::string_view rest = text.substr(first_word(text).size());
  if (rest.size() < text.size()) {
    while (eat_prefix(rest, " ")) continue;
    if (!eat_prefix(rest, "=")) return false;
    while (eat_prefix(rest, " ")) continue;
  }
  return !rest.empty() && holds(std::string_view("!%?"), rest[0]);
}

// Takes the statements of a module in order, and works out when each import runs.
class ImportScanner {
 public:
  void take(std::string_view text, size_t indent) {
    const std::string_view word = first_word(text);
    if (word.empty()) return;
    std::vector<size_t> tried;
    std::optional<bool> was_taken;
    for (; blocks_.size() > 1 && blocks_.back().indent >= indent; blocks_.pop_back()) {
      tried = blocks_.back().is_try ? std::move(blocks_.back().own) : std::vector<size_t>();
      was_taken = blocks_.back().is_taken;
    }
    Block& block = blocks_.back();
    if (word == "import" || word == "from") {
      add(text);
    } else if (word == "def" || word == "async" || word == "cdef" || word == "cpdef") {
      const bool is_own = word == "def" && indent == 0;
      const std::string_view name = is_own ? first_word(trim(text.substr(word.size()))) : "";
      functions_.insert(name);
      blocks_.push_back({indent, block.runs, {true, name}});
    } else if (holds(kConditions, word)) {
      const bool is_for_types =
          word == "if" && contains(text, "TYPE_CHECKING") && !contains(text, "not ");
      Block inner{indent, block.runs && !is_for_types, block.place, word == "try"};
      // Whether this branch runs is known, if each test so far asks only for the system.
      std::optional<bool> runs;
      if (word == "if" || (word == "elif" && was_taken == false)) runs = asks_for_linux(text);
      if (word == "else" && was_taken == false) runs = true;
      inner.is_taken = runs;
      if ((word == "elif" || word == "else") && was_taken == true)
        std::tie(runs, inner.is_taken) = std::pair(false, true);
      inner.runs = inner.runs && runs.value_or(true);
      if (!runs) ++(word == "try" || word == "with" ? inner.place.tries : inner.place.tests);
      if (word == "except") inner.tried = std::move(tried);
      blocks_.push_back(std::move(inner));
      // try: import torch
      const std::string_view rest = trim(text.substr(std::min(text.find(':') + 1, text.size())));
      if (first_word(rest) == "import") add(rest);
    } else if (word == "raise") {
      // A handler that passes the failure on guards nothing.
      for (const size_t at : std::exchange(block.tried, {})) --places_[at].tries;
    } else if (word == "return" && block.runs) {
      // The rest of the function may not run, and a handler's `raise` may not be reached.
      for (Block& outer : blocks_) {
        outer.place.tests += outer.place.is_deferred ? 1 : 0;
        outer.tried.clear();
      }
    } else if (block.runs && !block.place.is_deferred) {
      note_call(text, block.place.guard());
    }
  }

  std::vector<ImportStatement> finish() && {
    for (size_t at = 0; at < found_.size(); ++at) {
      const Place& place = places_[at];
      const auto call = calls_.find(place.function);
      const ImportGuard outer = call != calls_.end() ? call->second : ImportGuard::deferred;
      found_[at].guard = std::max(place.guard(), place.is_deferred ? outer : ImportGuard::none);
    }
    return std::move(found_);
  }

 private:
  struct Place {
    bool is_deferred = false;
    std::string_view function;  // if it is one of the module's own
    // The blocks above it, in its function or its module.
    size_t tests = 0;
    size_t tries = 0;

    [[nodiscard]] ImportGuard guard() const {
      if (tests > 0) return ImportGuard::conditional;
      return tries > 0 ? ImportGuard::tried : ImportGuard::none;
    }
  };

  struct Block {
    size_t indent = 0;
    bool runs = true;
    Place place;
    bool is_try = false;
    std::vector<size_t> own;       // the imports directly in it
    std::vector<size_t> tried;     // for a first handler, those of its `try`
    std::optional<bool> is_taken;  // this branch or an earlier one of its `if`, where that is known
  };

  void add(std::string_view text) {
    Block& block = blocks_.back();
    if (block.runs) add_imports(text, found_);
    for (; places_.size() < found_.size(); places_.push_back(block.place))
      block.own.push_back(places_.size());
  }

  // `f()` or `x = f()`.
  void note_call(std::string_view text, ImportGuard guard) {
    text = text.substr(0, text.find('('));
    const std::string_view name = trim(text.substr(text.rfind('=') + 1));
    if (name.empty() || name != first_word(name) || !functions_.contains(name)) return;
    ImportGuard& surest = calls_.emplace(name, guard).first->second;
    surest = std::min(surest, guard);
  }

  std::vector<Block> blocks_{1};
  std::vector<ImportStatement> found_;
  std::vector<Place> places_;  // one for each that is found
  std::set<std::string_view> functions_;
  std::map<std::string_view, ImportGuard> calls_;  // by the module itself
};

// With the indent of each.
template <typename Take>
void each_statement(std::string_view source, Dialect dialect, const Take& take) {
  eat_prefix(source, "\xef\xbb\xbf");
  size_t indent = 0;
  for (size_t at = 0; at < source.size();) {
    size_t start = std::min(source.find_first_not_of(" \t", at), source.size());
    if (at == 0 || source[at - 1] != ';') indent = start - at;
    if (dialect == Dialect::ipython && source.substr(start).starts_with("%time "))
      start = std::min(source.find_first_not_of(' ', start + sizeof "%time"), source.size());
    const size_t end = dialect == Dialect::ipython && is_ipython_command(source.substr(start))
                           ? std::min(source.find('\n', start), source.size())
                           : end_of_statement(source, start);
    take(source.substr(start, end - start), indent);
    at = end + 1;
  }
}

}  // namespace

bool has_any(std::string_view code, std::string_view signs) {
  return std::ranges::any_of(split(signs, '|'), [&](auto sign) { return contains(code, sign); });
}

std::vector<ImportStatement> scan_imports(std::string_view source, Dialect dialect) {
  ImportScanner scanner;
  each_statement(source, dialect,
                 [&](std::string_view text, size_t indent) { scanner.take(text, indent); });
  return std::move(scanner).finish();
}

void scan_variables(std::string_view source, Dialect dialect,
                    std::map<std::string, std::string, std::less<>>& variables) {
  each_statement(source, dialect, [&](std::string_view text, size_t indent) {
    if (eat_prefix(text, "%env ") || eat_prefix(text, "%set_env ")) {
      text = trim(text);
      const size_t end = text.find_first_of("= ");
      if (end != text.npos)
        variables[std::string(text.substr(0, end))] = trim(text.substr(end + 1));
      return;
    }
    const bool is_deleted = eat_prefix(text, "del ");
    eat_prefix(text, "os.");
    if (!eat_prefix(text, "environ") || text.starts_with(".get(")) return;
    const std::string plain = replace_all(text.substr(0, text.find('#')), "'", "\"");
    const auto parts = split(plain, '"');
    if (parts.size() < 3) return;
    const bool is_literal = parts.size() == 5 && trim(parts[0]) == "[" &&
                            replace_all(parts[2], " ", "") == "]=" && trim(parts[4]).empty();
    variables.erase(std::string(parts[1]));
    if (is_literal && indent == 0 && !is_deleted) variables.emplace(parts[1], parts[3]);
  });
}

}  // namespace curig
