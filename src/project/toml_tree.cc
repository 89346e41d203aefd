#include "project/toml_tree.h"

#include <algorithm>

#include "project/toml_library.h"

namespace curig {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr size_t kMaxDotsInLine = 1000;  // toml++ recurses once for each part of a dotted key

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const unsigned tail = 1U + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>((0xff80U >> tail) | (code >> (6 * tail)));
  for (unsigned i = tail; i-- > 0;) text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU));
}

class Converter {
 public:
  Converter(std::string_view text, std::string file_name)
      : lines_(split(text, '\n')), file_name_(std::move(file_name)) {}

  [[nodiscard]] const std::vector<std::string_view>& lines() const { return lines_; }

  [[nodiscard]] std::string place(const toml::source_position& at) const {
    return strf("{}:{}:{}", file_name_, at.line, at.column);
  }

  [[nodiscard]] std::string_view line(const toml::source_position& at) const {
    return at.line >= 1 && at.line <= lines_.size() ? lines_[at.line - 1] : "";
  }

  [[nodiscard]] TomlNode convert(const toml::node& node, std::string_view key,
                                 const toml::source_position& at) const {
    TomlNode result{.type = TomlNode::Type::other, .key = std::string(key), .place = place(at)};
    if (const auto* table = node.as_table()) {
      result.type = TomlNode::Type::table;
      std::vector<std::pair<const toml::key*, const toml::node*>> entries;
      for (const auto& [name, value] : *table) entries.emplace_back(&name, &value);
      std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
        return a.first->source().begin < b.first->source().begin;
      });
      for (const auto& [name, value] : entries) {
        result.children.push_back(convert(*value, name->str(), name->source().begin));
      }
    } else if (const auto* array = node.as_array()) {
      result.type = TomlNode::Type::array;
      for (const toml::node& item : *array) {
        result.children.push_back(convert(item, key, item.source().begin));
      }
    } else if (const auto* string = node.as_string()) {
      result.type = TomlNode::Type::string;
      result.text = string->get();
    } else if (const auto* boolean = node.as_boolean()) {
      result.type = TomlNode::Type::boolean;
      result.text = boolean->get() ? "true" : "false";
    } else if (node.is_number()) {
      result.type = TomlNode::Type::number;
      const auto* integer = node.as_integer();
      result.text =
          integer != nullptr ? std::to_string(integer->get()) : token(node.source().begin);
    }
    return result;
  }

 private:
  // toml++ counts columns in characters.
  [[nodiscard]] std::string token(const toml::source_position& at) const {
    std::string_view rest = line(at);
    for (size_t column = 1; column < at.column && !rest.empty(); ++column) {
      do {
        rest.remove_prefix(1);
      } while (!rest.empty() && (static_cast<unsigned char>(rest[0]) & 0xc0U) == 0x80);
    }
    return std::string(rest.substr(0, rest.find_first_of(" \t\r,]}#")));
  }

  std::vector<std::string_view> lines_;
  std::string file_name_;
};

std::string syntax_hint(std::string_view line) {
  if (contains(line, "\xe2\x80\x9c") || contains(line, "\xe2\x80\x98")) {
    return "replace the curly quotes with straight ones";
  }
  if (contains(line, "\xc2\xa0")) return "replace the no-break space with an ordinary one";
  if (line.starts_with("<<<<<<<")) return "resolve the merge conflict";
  const std::string_view value = trim(line.substr(line.find('=') + 1));
  const bool bare = !value.empty() && !holds(std::string_view("\"'[{"), value[0]);
  return contains(line, "=") && bare ? "text and versions need quotes: cuda = \"13.0.2\"" : "";
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  const bool little = bytes.starts_with("\xff\xfe");
  if (!little && !bytes.starts_with("\xfe\xff")) return std::string(bytes);
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(bytes[at + (little ? 1 : 0)]) * 256U +
           static_cast<unsigned char>(bytes[at + (little ? 0 : 1)]);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xfc00U) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    append_utf8(text, code);
  }
  return text;
}

TomlNode parse_toml(std::string_view bytes, const std::string& file_name) {
  const std::string decoded = decode_text(bytes);
  std::string_view text = decoded;
  eat_prefix(text, kByteOrderMark);
  const Converter converter(text, file_name);
  for (const std::string_view line : converter.lines()) {
    if (static_cast<size_t>(std::count(line.begin(), line.end(), '.')) > kMaxDotsInLine) {
      throw Error(ErrorKind::usage, strf("{}: a line has over {} dots", file_name, kMaxDotsInLine));
    }
  }
  try {
    TomlNode root = converter.convert(toml::parse(text), "", {1, 1});
    root.place = file_name;
    return root;
  } catch (const toml::parse_error& error) {
    const auto at = error.source().begin;
    std::string description(error.description());
    if (contains(description, "utf-8")) description = "the file is not saved as UTF-8";
    throw Error(ErrorKind::usage, strf("{}: {}", converter.place(at), description),
                syntax_hint(converter.line(at)));
  }
}

Error TomlNode::error(std::string_view message, std::string hint) const {
  return {ErrorKind::usage, strf("{}: {}", place, message), std::move(hint)};
}

const std::vector<TomlNode>& TomlNode::table() const {
  if (type != Type::table) throw error(strf("{} must be a table", ticked(key)));
  return children;
}

const std::vector<TomlNode>& TomlNode::array() const {
  if (type != Type::array) throw error(strf("{} must be a list, in [brackets]", ticked(key)));
  return children;
}

const std::string& TomlNode::string() const {
  if (type != Type::string) throw error(strf("{} must be text, in quotes", ticked(key)));
  return text;
}

const std::string& TomlNode::string_or_number() const {
  return type == Type::number ? text : string();
}

bool TomlNode::boolean() const {
  if (type != Type::boolean) throw error(strf("{} must be true or false, unquoted", ticked(key)));
  return text == "true";
}

uint64_t TomlNode::count() const {
  const auto value = type == Type::number ? parse_unsigned(text) : std::nullopt;
  if (!value) throw error(strf("{} must be a whole number, 0 or more", ticked(key)));
  return *value;
}

const TomlNode* TomlNode::find(std::string_view name) const {
  for (const TomlNode& child : table()) {
    if (child.key == name) return &child;
  }
  return nullptr;
}

const TomlNode& TomlNode::at(std::string_view name) const {
  const TomlNode* child = find(name);
  if (child == nullptr) throw error(strf("`{}` is missing", name));
  return *child;
}

Error TomlNode::unknown_key(std::string_view known_names) const {
  const auto known = words(known_names);
  const auto similar = closest(lower(key), Strings(known.begin(), known.end()));
  return error(strf("unknown key {}", ticked(key)),
               similar ? strf("did you mean `{}`?", *similar)
                       : strf("the keys here are {}", join(known, ", ")));
}

void TomlNode::allow_keys(std::string_view names) const {
  const auto known = words(names);
  for (const TomlNode& child : table()) {
    if (!holds(known, child.key)) throw child.unknown_key(names);
  }
}

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += is_control(c) ? strf("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return result + '"';
}

std::string toml_key(std::string_view text) {
  return !text.empty() && is_made_of(text, "-_") ? std::string(text) : toml_string(text);
}

std::string toml_array(const Strings& items) {
  Strings parts;
  for (const std::string& item : items) parts.push_back(toml_string(item));
  return strf("[{}]", join(parts, ", "));
}

}  // namespace curig
