#include "emit/unpacked.h"

#include "pyenv/requirement.h"

namespace curig {

std::string Unpacked::licence() const {
  constexpr size_t kLongest = 80;  // `License` may hold the whole text
  if (!artifact.license.empty() || !part.metadata) return artifact.license;
  const std::string metadata = read_file(entry.file(*part.metadata).path).value_or("");
  for (const std::string_view header : {"License-Expression", "License"}) {
    const Strings values = metadata_values(metadata, header);
    if (!values.empty()) return values[0].substr(0, kLongest);
  }
  return "";
}

Layout lay_out(std::vector<Unpacked>& packages) {
  Layout layout;
  for (Unpacked& package : packages)
    add_part(layout, package.artifact.name, package.part, package.entry);
  finish_layout(layout);
  return layout;
}

}  // namespace curig
