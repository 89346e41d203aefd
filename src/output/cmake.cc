#include "output/cmake.h"

#include <algorithm>

#include "output/bazel.h"
#include "output/linkables.h"
#include "output/templates.h"

namespace curig {

// Only checked names are written, and no path of this machine, so nothing needs quoting.
std::string cmake_config(const Lock& lock, const std::vector<Unpacked>& packages) {
  std::string text = strf("{}{}\n", kGeneratedMark, cmake_template());
  for (const Unpacked& package : packages) {
    const std::string& own = package.artifact.name;
    Strings needs;
    std::string front;
    for (const Linkable& linkable : linkables_of(package)) {
      if (linkable.name == own) {
        front = linkable.path;
        continue;
      }
      text += strf("_curig_target({} {})\n", linkable.name, linkable.path);
      // What is opened by name is found through the run path.
      const bool is_opened =
          linkable.name.starts_with("cudnn_") || linkable.name == "nvrtc-builtins";
      if (linkable.is_default && !is_opened) needs.push_back(linkable.name);
    }
    for (const Unpacked& other : packages) {
      const std::string& name = other.artifact.name;
      // All headers are in one folder.
      if (holds(package.artifact.needs, name) && !lock.is_header_need(package.artifact, name))
        needs.push_back(name);
    }
    text += strf("_curig_target({} \"{}\" {})\n", own, front, join(needs, " "));
  }
  return text;
}

}  // namespace curig
