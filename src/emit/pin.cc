#include "emit/pin.h"

#include <fcntl.h>

#include "base/rel_path.h"
#include "store/hash.h"

namespace curig {
namespace {

constexpr std::string_view kPinMark = "pin-";

void add_copy(Layout& layout, const std::string& package, const std::string& path,
              const std::string& source) {
  if (!RelPath::parse(path) || !is_regular(source)) return;
  const File file = File::open(source, O_RDONLY);
  layout.nodes.try_emplace(
      path,
      Layout::Node{package,
                   "",
                   {source, {file.size(), path.starts_with("lib/"), hash_file<Checksum>(file)}}});
}

Strings licences_of(Survey& survey, const Family& family) {
  Files& files = survey.files;
  const Distribution* wheel = survey.identify(family.files.back().path).wheel;
  if (wheel == nullptr)
    return files.children(strf("{}/licenses/{}", family.place.path, family.package));
  Strings paths = files.children(wheel->folder() + "/licenses");
  for (std::string& path : files.children(wheel->folder())) {
    if (lower(base_name(path)).starts_with("licen")) paths.push_back(std::move(path));
  }
  return paths;
}

void add_family(Survey& survey, const Family& family, Layout& layout) {
  for (const SetFile& file : family.files) {
    add_copy(layout, family.package, "lib/" + file.name, file.path);
    const std::string plain = strf("lib/{}.so", LibraryName::parse(file.name).value().stem);
    layout.nodes.try_emplace(plain, Layout::Node{family.package, "lib/" + file.name});
  }
  // NVSHMEM's plugins have no `lib` in their names.
  for (const std::string& path :
       family.package == "nvshmem"
           ? survey.files.children(parent_of(family.files[0].path), "nvshmem_")
           : Strings()) {
    if (survey.files.object(path).elf.soname == base_name(path))
      add_copy(layout, family.package, strf("lib/{}", base_name(path)), path);
  }
  for (const std::string& path : licences_of(survey, family)) {
    add_copy(layout, family.package, strf("licenses/{}/{}", family.package, base_name(path)), path);
  }
}

}  // namespace

bool is_pin(const PrefixManifest& manifest) {
  return manifest.recipe.fingerprint.starts_with(kPinMark);
}

PrefixManifest pin_manifest(Survey& survey, const Plan& plan, const Platform& platform) {
  PrefixManifest manifest{
      .recipe = {.platform = std::string(platform.name), .only_runtime = true, .copied = true},
      .boot = std::string(kFlushed)};
  for (const Family& family : plan.families) {
    if (family.package == "driver") continue;
    add_family(survey, family, manifest.layout);
    manifest.packages.push_back(
        {family.package, family.version ? family.version->str() : "", "pin", ""});
  }
  finish_layout(manifest.layout);
  std::string content;
  for (const auto& [path, node] : manifest.layout.nodes)
    content += strf("{} {}\n", path, node.file.stamp.checksum);
  manifest.recipe.fingerprint = std::string(kPinMark) + hash_text<Checksum>(content);
  return manifest;
}

}  // namespace curig
