#include "inspect/target/notebook.h"

#include <nlohmann/json.hpp>

#include "inspect/machine/json_text.h"
#include "inspect/machine/site.h"

namespace curig {
namespace {

constexpr size_t kLargestOutline = size_t{16} << 20U;

// Passes on the JSON down to the lines of a cell's source. Anything deeper, such as an output,
// becomes an empty list. NaN and Infinity, which Python writes and JSON lacks, become numbers.
class Outline {
 public:
  void add(std::string_view bytes) {
    for (const char c : bytes) is_in_string_ ? add_in_string(c) : add_outside(c);
  }

  std::string text;

 private:
  static constexpr size_t kDeepest = 4;  // the notebook, its cells, a cell, its source

  void add_in_string(char c) {
    is_in_string_ = is_escaped_ || c != '"';
    is_escaped_ = !is_escaped_ && c == '\\';
    if (depth_ <= kDeepest) text += c;
  }

  void add_outside(char c) {
    is_in_string_ = c == '"';
    const bool was_in_word = is_in_word_;
    is_in_word_ = is_in_word_ ? is_letter(c) : c == 'N' || c == 'I';
    if ((c == '[' || c == '{') && ++depth_ == kDeepest + 1) text += "[]";
    if (depth_ <= kDeepest && !(was_in_word && is_in_word_)) text += is_in_word_ ? '0' : c;
    if ((c == ']' || c == '}') && depth_ > 0) --depth_;
  }

  size_t depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  bool is_in_word_ = false;
};

// The Python in a cell. Most cell magics hold another language, such as Markdown or a shell's.
std::string_view python_in_cell(std::string_view cell) {
  std::string_view rest = cell.substr(std::min(cell.find_first_not_of(" \t\r\n"), cell.size()));
  if (!eat_prefix(rest, "%%")) return cell;
  const std::string_view magic = rest.substr(0, rest.find_first_of(" \t\r\n"));
  if (!holds(words("time timeit capture prun memit debug px"), magic)) return "";
  return rest.substr(std::min(rest.find('\n'), rest.size()));
}

}  // namespace

Notebook read_notebook(const Bytes& file, const std::string& path) {
  Outline outline;
  std::string bytes;
  for (uint64_t at = 0; !(bytes = text_at(file, at, kChunkSize)).empty(); at += bytes.size()) {
    outline.add(bytes);
    if (outline.text.size() > kLargestOutline)
      throw Error(ErrorKind::usage, strf("{} is larger than {} without its outputs", path,
                                         human_size(kLargestOutline)));
  }
  const auto notebook = nlohmann::json::parse(outline.text, nullptr, false);
  if (!notebook.is_object() || !notebook.contains("cells") || !notebook["cells"].is_array())
    throw Error(ErrorKind::usage,
                strf("{} is not a Jupyter notebook: it is no JSON in UTF-8 with `cells`", path));

  Strings cells;
  for (const auto& cell : notebook["cells"]) {
    if (!cell.is_object() || !cell.contains("source") ||
        cell.value("cell_type", nlohmann::json()) != "code")
      continue;
    std::string code;
    for (const auto& line : cell["source"]) code += line.is_string() ? line.get<std::string>() : "";
    cells.emplace_back(python_in_cell(code));
  }
  return {std::move(cells), text_in(notebook, "/metadata/kernelspec/name")};
}

std::optional<std::string> python_of_kernel(Survey& survey, const std::string& kernel) {
  if (kernel.empty() || kernel == "python3" || !is_made_of(kernel, "._-")) return std::nullopt;
  Strings tops{"/usr/local", "/usr"};
  for (const char* name : {"CONDA_PREFIX", "VIRTUAL_ENV"}) {
    if (const auto top = survey.variable(name)) tops.insert(tops.begin(), *top);
  }
  if (const auto home = survey.variable("HOME")) tops.insert(tops.begin(), *home + "/.local");
  for (const std::string& top : tops) {
    const std::string file = strf("{}/share/jupyter/kernels/{}/kernel.json", top, kernel);
    std::string python =
        text_in(nlohmann::json::parse(survey.root().read(file), nullptr, false), "/argv/0");
    if (!python.starts_with('/') || !is_python_name(python)) continue;
    if (survey.root().exists(python)) return python;
    throw Error(ErrorKind::usage,
                strf("the notebook's kernel, {}, starts {}, which is not there", kernel, python),
                strf("register the kernel again, or mend {}", file));
  }
  return std::nullopt;
}

}  // namespace curig
