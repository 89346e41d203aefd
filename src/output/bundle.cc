#include "output/bundle.h"

#include <fcntl.h>

#include <algorithm>

#include "base/rel_path.h"
#include "launch/embedded.h"
#include "output/pin.h"
#include "store/hash.h"

namespace curig {
namespace {

class Bundler {
 public:
  Bundler(Survey& survey, const BundleParts& request, const Plan& plan, const fs::path& scratch)
      : survey_(survey), request_(request), plan_(plan), scratch_(scratch) {}

  Bundle run() {
    add_set();
    for (const std::string& program : request_.programs) add_program(program);
    if (!request_.compat_folder.empty()) add_compat();
    // LD_LIBRARY_PATH loses to a DT_RPATH, and cuDNN tries other names first.
    if (needs_auditor_ || plan_.find("cudnn") != nullptr) {
      add_text(std::string(kAuditorName), auditor_library(), "makes lib/ win over other copies");
    }
    bundle_.manifest.recipe.kind = PrefixKind::bundle;
    bundle_.manifest.recipe.fingerprint.clear();
    return std::move(bundle_);
  }

 private:
  void add(const std::string& path, const std::string& source, const std::string& reason) {
    if (!RelPath::parse(path))
      throw Error(ErrorKind::usage, strf("{} cannot be a file's name in a bundle", ticked(path)));
    const auto known = nodes().find(path);
    if (known != nodes().end() && known->second.file.path == source) return;
    const File file = File::open(source, O_RDONLY);
    const Layout::Node node{"curig", "", {source, {file.size(), true, hash_file<Checksum>(file)}}};
    if (known != nodes().end() && known->second.target.empty()) {
      if (known->second.file.stamp.checksum == node.file.stamp.checksum) return;
      throw Error(ErrorKind::usage,
                  strf("{} and {} would both be {}", known->second.file.path, source, path),
                  "bundle those programs apart");
    }
    nodes()[path] = node;
    bundle_.reasons[path] = reason;
  }

  void add_text(const std::string& path, std::string_view content, const std::string& reason) {
    const fs::path source = scratch_ / std::to_string(nodes().size());
    Replacement(source, content, Replacement::Flush::no).commit();
    add(path, source, reason);
  }

  std::map<std::string, Layout::Node>& nodes() { return bundle_.manifest.layout.nodes; }

  void add_set() {
    bundle_.manifest = pin_manifest(survey_, plan_.families);
    nodes().erase("lib64");
    for (const auto& [path, node] : nodes()) {
      if (node.target.empty())
        bundle_.reasons[path] =
            strf("{} of {}", path.starts_with("lib/") ? "part" : "the licence", node.package);
    }
    for (const Family& family : plan_.families) {
      if (family.needs.empty()) bundle_.reasons["lib/" + family.files.back().name] = "asked for";
      for (auto need = family.needs.rbegin(); need != family.needs.rend(); ++need) {
        bundle_.reasons["lib/" + need->name] =
            need->asker.empty()
                ? "asked for"
                : strf("{} {} it", base_name(need->asker), need->is_linked ? "links" : "opens");
      }
    }
  }

  void add_program(const std::string& program) {
    const std::string name(base_name(program));
    add("libexec/" + name, program, "the program");
    add_text("bin/" + name, launcher_program(), "starts it on lib/");
    Loader loader(survey_, program);
    loader.first = [&](const std::string& wanted) -> std::optional<std::string> {
      if (const auto node = nodes().find("lib/" + wanted);
          node != nodes().end() && node->second.target.empty())
        return node->second.file.path;
      const std::string path = absolute_path(request_.preferred_folder, wanted);
      return !request_.preferred_folder.empty() && is_regular(path) ? std::optional(path)
                                                                    : std::nullopt;
    };
    loader.start();
    for (const Family& family : plan_.families) {
      for (const SetFile& file : family.files) loader.open(file.path);
    }
    for (const std::string& plugin : request_.plugins) {
      add(strf("lib/{}", base_name(plugin)), plugin, "asked for");
      loader.open(plugin);
    }
    for (const Loaded& asker : loader.all()) {
      if (!asker.is_good() || is_left_to_the_host(asker.name)) continue;
      needs_auditor_ = needs_auditor_ || asker.object->elf.rpath;
      for (size_t i = 0; i < asker.needs.size(); ++i)
        add_need(asker, asker.object->elf.needed[i], loader[asker.needs[i]]);
    }
  }

  void add_need(const Loaded& asker, const std::string& name, const Loaded& found) {
    if (is_left_to_the_host(name)) return;
    if (contains(name, "/")) {
      throw Error(ErrorKind::usage,
                  strf("{} needs {} by its path, which cannot move", asker.found.path, name),
                  "give that library a SONAME, and link again");
    }
    if (!found.is_good()) {
      throw Error(ErrorKind::usage, strf("{} needs {}, which is not found", asker.found.path, name),
                  "put its folder on LD_LIBRARY_PATH");
    }
    add("lib/" + name, found.found.path, strf("{} links it", base_name(asker.name)));
  }

  void add_compat() {
    const Driver driver{.path = absolute_path(request_.compat_folder, kDriverLibrary)};
    for (const SetFile& file : driver_family(survey_, driver).files)
      add("compat/" + file.name, file.path, "for a driver that is too old");
    add_text("compat/probe", probe_program(), "asks the driver at each start");
    add_text("compat/needs", strf("{}\n", plan_.cuda), "the CUDA major that the driver must know");
    for (const std::string& path :
         survey_.files.children(parent_of(request_.compat_folder) + "/licenses/compat")) {
      if (is_regular(path))
        add(strf("licenses/compat/{}", base_name(path)), path, "the licence of compat");
    }
  }

  Survey& survey_;
  const BundleParts& request_;
  const Plan& plan_;
  const fs::path& scratch_;
  Bundle bundle_;
  bool needs_auditor_ = false;
};

}  // namespace

bool is_left_to_the_host(std::string_view library) {
  const std::string_view file = base_name(library);
  const std::string_view stem = file.substr(0, file.find(".so"));
  return holds(words("libc libm libdl libpthread librt libutil libresolv libanl libmvec libcuda "
                     "libnvcuvid libnvoptix"),
               stem) ||
         file.starts_with("ld-linux") || file.starts_with("libnss_") ||
         file.starts_with("libnvidia-");
}

Bundle make_bundle(Survey& survey, const BundleParts& request, const Plan& plan,
                   const fs::path& scratch) {
  return Bundler(survey, request, plan, scratch).run();
}

}  // namespace curig
