#include "catalog/finding.h"

#include <array>

namespace curig {

const CodeRecord& record_of(Code code) {
#define CODE(name, cause, fix, less) #name "\t" cause "\t" fix "\t" less "\n"
  CURIG_PROSE static const char text[] =
#include "catalog/codes.inc"
      ;
#undef CODE
  // Never destroyed, since a host's exit handler may call the library.
  static const auto& records = *[] {
    auto* all = new std::vector<CodeRecord>;
    for (const std::string_view line : words(text, '\n')) {
      const auto fields = split(line, '\t');
      all->push_back({fields[0], fields[1], fields[2], fields[3]});
    }
    return all;
  }();
  return records.at(static_cast<size_t>(code));
}

std::string name_of(Code code) { return replace_all(record_of(code).name, "_", "-"); }

Strings code_names() {
  Strings names;
  for (int code = 0; code <= static_cast<int>(Code::harmless_message); ++code)
    names.push_back(name_of(static_cast<Code>(code)));
  return names;
}

std::string_view name_of(Severity severity) {
  if (severity == Severity::error) return "error";
  return severity == Severity::warning ? "warning" : "note";
}

}  // namespace curig
