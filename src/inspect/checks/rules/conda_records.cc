// What conda says that its GPU packages hold, against what is there. A file that a wheel's RECORD
// lists too is left to the check of that.
#include <algorithm>

#include "base/rel_path.h"
#include "catalog/libraries.h"
#include "inspect/checks/imported.h"
#include "inspect/checks/rules.h"

namespace curig {
namespace {

class CondaCheck {
 public:
  CondaCheck(const Diagnosis& d, const std::string& top, const CondaGpuPackage& one)
      : d_(d), top_(top), one_(one) {}

  std::optional<Finding> run() {
    if (is_replaced_by_pip()) return std::nullopt;
    std::multimap<Loss, std::string> lost;
    for (const std::string& file : one_.record.files) {
      if (!is_shared_object_name(base_name(file)) || contains(file, "/stubs/")) continue;
      const std::string path = absolute_path(top_, file);
      if (const Loss loss = is_lost(path) ? weigh(path) : Loss::irrelevant;
          loss != Loss::irrelevant)
        lost.emplace(loss, path);
    }
    return lost.empty() ? std::nullopt : std::optional(finding_for(lost));
  }

 private:
  // pip removes the files of a package that it replaces, and leaves conda's record of them.
  [[nodiscard]] bool is_replaced_by_pip() const {
    return std::ranges::any_of(one_.record.files, [&](const std::string& file) {
      return (file.ends_with(".dist-info/METADATA") || file.ends_with(".egg-info/PKG-INFO")) &&
             !d_.survey.root().exists(absolute_path(top_, file));
    });
  }

  // A link whose file is gone is not itself lost.
  [[nodiscard]] bool is_lost(const std::string& path) const {
    const ElfFile& file = d_.files.object(path);
    const bool is_cut = file.error == 0 && (file.elf.shape == Elf::Shape::empty ||
                                            file.elf.shape == Elf::Shape::truncated);
    const bool is_gone =
        file.is_absent() && !holds(d_.files.names(parent_of(path)), base_name(path));
    return (is_gone || (is_cut && d_.survey.root().real(path) == path)) &&
           d_.wheel_of(path) == nullptr;
  }

  // The use that fails for want of this file, which it may know by the name of a link.
  [[nodiscard]] const Use* asker_of(const std::string& path) const {
    const std::string_view name = base_name(path);
    const std::string_view plain = name.substr(0, name.find(".so") + 3);
    for (const Use* use : d_.uses()) {
      if (!use->matters() || use->answer().object != nullptr) continue;
      const auto link = absolute_path(parent_of(path), use->name).substr(top_.size() + 1);
      if (use->name.starts_with(plain) && holds(one_.record.files, link)) return use;
    }
    return nullptr;
  }

  // No other package depends on it, so the user has asked for it.
  [[nodiscard]] bool is_asked_for() const {
    const std::string& name = one_.package.name;
    return std::ranges::none_of(conda_packages(d_.survey, top_), [&](const CondaPackage& other) {
      const std::string text = d_.survey.root().read(other.record);
      return contains(text, "\"" + name) && holds(parse_conda_record(text).dependencies, name);
    });
  }

  [[nodiscard]] Loss weigh_module(const std::string& path) const {
    const std::string module = module_of(path.substr(site_holding(path)->size() + 1));
    const std::string outermost(split(module, '.')[0]);
    const auto roots = d_.subject.imports.value_or(std::vector<ImportStatement>{{0, outermost}});
    const auto is_own = [&](const std::string& name) { return split(name, '.')[0] == outermost; };
    const auto reached = d_.python->modules().follow(roots, is_own, {module});
    const bool is_sure = reached.contains(module) && reached.at(module) == ImportGuard::none;
    if (d_.subject.imports)
      return is_sure ? Loss::fatal : reached.contains(module) ? Loss::doubtful : Loss::irrelevant;
    return is_asked_for() ? Loss::fatal : reached.contains(module) ? Loss::doubtful : Loss::spare;
  }

  [[nodiscard]] Loss weigh(const std::string& path) const {
    if (const Use* asker = asker_of(path))
      return asker->necessity == Necessity::required ? Loss::fatal : Loss::doubtful;
    const Subject::Kind kind = d_.subject.kind;
    if ((kind != Subject::Kind::environment && kind != Subject::Kind::prefix) || is_test(path))
      return Loss::irrelevant;
    if (is_compiled_module(path) && d_.python && site_holding(path)) return weigh_module(path);
    if (d_.subject.imports) return Loss::irrelevant;
    // A library that is cut crashes whatever opens it, also by a name that no file shows.
    if (one_.is_nvidias)
      return d_.files.object(path).status.st_size > 0 ? Loss::doubtful : Loss::spare;
    const bool has_no_way = !d_.cuda_major();
    return has_no_way && is_asked_for() ? Loss::fatal : Loss::doubtful;
  }

  [[nodiscard]] Finding finding_for(const std::multimap<Loss, std::string>& lost) const {
    const auto& [loss, path] = *lost.begin();
    const ElfFile& file = d_.files.object(path);
    const std::string title = strf("{} {}", one_.package.name, one_.package.version);
    Finding finding{
        .code = file.is_absent() ? Code::wheel_files_missing : code_for_defect(file),
        .message = file.is_absent()
                       ? strf("{} is installed, but its {} is gone", title, base_name(path))
                       : strf("{} {}", path, file.defect()),
        .evidence = {strf(
            "conda's record of {} lists {}{}", title, path,
            lost.size() > 1 ? strf(", and {} more that are lost", lost.size() - 1) : "")},
        .fix = {fix::Restore{path}},
        .severity = loss == Loss::fatal ? Severity::error : Severity::warning,
        .packages = {one_.package.name},
        .about = {{Topic::Kind::file, path}},
        .leaves_doubt = loss == Loss::doubtful,
        .cause = one_.package.name};
    for (const auto& [its_loss, one] : lost) {
      finding.explains.push_back({Topic::Kind::file, one});
      const Use* asker = asker_of(one);
      if (asker == nullptr) continue;
      finding.explains.push_back({Topic::Kind::name, asker->name});
      if (one == path)
        finding.evidence.push_back(strf("{} needs {}", d_.asker_name(*asker), asker->name));
    }
    if (!file.is_absent()) finding.about.push_back({Topic::Kind::failure});
    return finding;
  }

  const Diagnosis& d_;
  const std::string& top_;
  const CondaGpuPackage& one_;
};

Findings check_conda_files(const Diagnosis& d) {
  Findings found;
  const std::string top = d.survey.root().real(d.subject.conda_top()).value_or("");
  for (const CondaGpuPackage& one : conda_gpu_packages(d.survey, top)) {
    if (auto finding = CondaCheck(d, top, one).run()) found.push_back(std::move(*finding));
  }
  return found;
}

}  // namespace

Rules conda_record_rules() { return {{check_conda_files}}; }

}  // namespace curig
