#include "output/bazel.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/rel_path.h"
#include "output/linkables.h"
#include "output/templates.h"

namespace curig {
namespace {

// Bazel reads its files as bytes, so UTF-8 passes as it is.
std::string starlark(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '\n'       ? "\\n"
              : is_control(c) ? strf("\\{:03o}", static_cast<int>(c))
                              : std::string(1, c);
  }
  return result + "\"";
}

std::string starlark(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) quoted.push_back(starlark(item));
  return strf("[{}]", join(quoted, ", "));
}

std::string field(std::string_view name, std::string_view value) {
  return strf("        \"{}\": {},\n", name, value);
}

std::string dict_field(std::string_view name, const std::map<std::string, std::string>& values) {
  std::string text;
  for (const auto& [key, value] : values)
    text += strf("            {}: {},\n", starlark(key), value);
  return values.empty() ? "" : field(name, strf("{{\n{}        }}", text));
}

// The archive's folder that is all of the prefix's include/, if there is one. It saves a line for
// each of thousands of headers.
std::optional<std::string> whole_include_folder(const Unpacked& package) {
  const Members& members = package.entry.members();
  std::optional<std::string> folder;
  size_t count = 0;
  for (const auto& [path, item] : package.part.items) {
    if (!is_under(path, "include")) continue;
    std::string_view source = item.target.empty() && item.patches.empty()
                                  ? std::string_view(members[item.contents[0]].path)
                                  : "";
    if (!eat_suffix(source, std::string_view(path).substr(7)) || (folder && *folder != source))
      return std::nullopt;
    folder = source;
    ++count;
  }
  const auto is_in_it = [&](const Member& member) {
    return is_under(member.path, folder.value_or("")) && !member.path.ends_with("/__init__.py");
  };
  return folder && std::cmp_equal(std::count_if(members.begin(), members.end(), is_in_it), count)
             ? folder
             : std::nullopt;
}

std::string placement_fields(const Unpacked& package) {
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> links;
  std::map<std::string, std::string> patches;
  const auto include = whole_include_folder(package);
  if (include) files["include"] = starlark(*include);
  for (const auto& [path, item] : package.part.items) {
    if (include && is_under(path, "include")) continue;
    if (item.target.empty()) files[path] = starlark(package.entry.members()[item.contents[0]].path);
    if (!item.target.empty() && file_behind(package.part, path) != nullptr)
      links[path] = starlark(item.target);
    if (!item.patches.empty()) patches[path] = starlark(item.patches);
  }
  return dict_field("files", files) + dict_field("links", links) + dict_field("patchelf", patches);
}

std::string library_fields(const Unpacked& package) {
  std::map<std::string, std::string> libraries;
  Strings linked;
  for (const Linkable& linkable : linkables_of(package)) {
    libraries[linkable.name] = starlark(linkable.path);
    if (linkable.is_default) linked.push_back(linkable.name);
  }
  return dict_field("libraries", libraries) +
         (linked.empty() ? "" : field("linked", starlark(linked)));
}

std::string archive_type(const std::string& file) {
  const Format format = format_of(file).value();
  if (format == Format::zip || format == Format::wheel) return "zip";
  return file.substr(std::min(file.rfind(".tar"), file.rfind('.')) + 1);
}

std::string entry_for(const Lock& lock, const BazelRepository& repository) {
  const Unpacked& package = *repository.package;
  const Artifact& artifact = package.artifact;
  const std::string file = artifact.file_name();
  std::string text =
      field("package", starlark(artifact.name)) + field("version", starlark(artifact.version)) +
      field("cpu", starlark(artifact.platform.cpu == "ppc64le" ? "ppc" : artifact.platform.cpu)) +
      field("url", starlark(repository.url.str())) +
      field("path", starlark(artifact.source == Source::redist
                                 ? strf("{}/redist/{}", artifact.product, artifact.location)
                                 : file)) +
      field("sha256", starlark(artifact.sha256)) + field("type", starlark(archive_type(file)));
  Strings needs;
  Strings includes;
  for (const std::string& need : artifact.needs)
    (lock.is_header_need(artifact, need) ? includes : needs).push_back(need);
  if (!needs.empty()) text += field("needs", starlark(needs));
  if (!includes.empty()) text += field("includes", starlark(includes));
  text += placement_fields(package);
  text += repository.build_text ? field("build", starlark(*repository.build_text))
                                : library_fields(package);
  return strf("    {{\n{}    }},\n", text);
}

}  // namespace

std::map<std::string, std::string> bazel_files(const Lock& lock,
                                               const std::vector<BazelRepository>& repositories) {
  std::string packages;
  std::set<std::pair<std::string, std::string_view>> seen;
  for (const BazelRepository& repository : repositories) {
    const Artifact& artifact = repository.package->artifact;
    if (!seen.emplace(artifact.name, artifact.platform.cpu).second) {
      throw Error(ErrorKind::usage,
                  "Bazel cannot tell linux-sbsa from linux-aarch64, as both have one CPU",
                  "export one at a time, with --platform");
    }
    packages += entry_for(lock, repository);
  }
  const std::string mark(kGeneratedMark);
  return {{"BUILD.bazel", mark},
          {"extension.bzl", mark + std::string(bazel_template())},
          {"packages.bzl", strf("{}\"\"\"What curig.lock pins, and where each file of it "
                                "goes.\"\"\"\n\nPACKAGES = [\n{}]\n",
                                mark, packages)}};
}

}  // namespace curig
