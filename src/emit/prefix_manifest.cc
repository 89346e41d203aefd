#include "emit/prefix_manifest.h"

#include "base/rel_path.h"
#include "store/rows.h"

namespace curig {
namespace {

constexpr size_t kMaxManifestSize = size_t{256} << 20U;

bool read_row(const Row& row, PrefixManifest& manifest) {
  auto& nodes = manifest.layout.nodes;
  if (row[0] == "file" && row.size() == 6 && RelPath::parse(row[1])) {
    const Stamp stamp{parse_unsigned(row[3]).value_or(0), row[4] == "x", std::string(row[5])};
    nodes.emplace_hint(nodes.end(), row[1], Layout::Node{std::string(row[2]), "", {{}, stamp}});
  } else if (row[0] == "link" && row.size() == 4 && RelPath::parse(row[1])) {
    nodes.emplace_hint(nodes.end(), row[1], Layout::Node{std::string(row[2]), std::string(row[3])});
  } else if (row[0] == "package" && row.size() == 5) {
    manifest.packages.emplace_back(row.begin() + 1, row.end());
  } else if (row[0] == "set" && row.size() == 5) {
    manifest.recipe = {std::string(row[1]), std::string(row[2]), row[3] == "runtime",
                       row[4] == "copy"};
  } else if (row[0] == "boot" && row.size() == 2) {
    manifest.boot = row[1];
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::optional<PrefixManifest> PrefixManifest::load(const fs::path& prefix) {
  if (!is_regular(prefix / kPrefixManifest)) return std::nullopt;
  const std::string text = read_file(prefix / kPrefixManifest, kMaxManifestSize).value_or("");
  const auto rows = read_rows(text, kManifestHeader);
  if (!rows) return std::nullopt;
  PrefixManifest manifest;
  for (const Row& row : *rows) {
    if (!read_row(row, manifest)) return std::nullopt;
  }
  return manifest;
}

void PrefixManifest::save(const fs::path& prefix) const {
  RowWriter rows(kManifestHeader);
  rows.add({"set", recipe.fingerprint, recipe.platform, recipe.only_runtime ? "runtime" : "all",
            recipe.copied ? "copy" : "auto"});
  rows.add({"boot", boot});
  for (const Strings& package : packages) rows.add({"package", join(package, "\t")});
  for (const auto& [path, node] : layout.nodes) {
    const Stamp& stamp = node.file.stamp;
    if (node.target.empty()) {
      rows.add({"file", path, node.package, std::to_string(stamp.size),
                stamp.executable ? "x" : "f", stamp.checksum});
    } else {
      rows.add({"link", path, node.package, node.target});
    }
  }
  const auto flush = boot == kFlushed ? Replacement::Flush::yes : Replacement::Flush::no;
  Replacement(prefix / kPrefixManifest, std::move(rows).finish(), flush).commit();
}

}  // namespace curig
