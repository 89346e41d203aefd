#pragma GCC visibility push(default)
#include <curig.h>
#pragma GCC visibility pop

#include <sys/auxv.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/rel_path.h"
#include "capi/preload.h"
#include "catalog/components.h"
#include "doctor/doctor.h"

// Its texts are made when they are first asked for.
struct curig_result {
  curig::Report report;
  mutable std::mutex mutex;
  mutable std::string text;
  mutable std::string json;
};

namespace curig {
namespace {

enum class Action { preload, plan, doctor };

struct Call {
  std::string target;
  Strings libraries;
  Strings dirs;
  Strings python_path;
  int cuda = 0;
  unsigned flags = 0;

  auto operator<=>(const Call&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

Strings list_from(const char* const* items) {
  Strings list;
  for (; items != nullptr && *items != nullptr; ++items) list.emplace_back(*items);
  return list;
}

Call read_options(const curig_options* given) {
  if (given == nullptr) return {};
  if (given->size < offsetof(curig_options, python_path)) {
    throw Error(ErrorKind::usage, "options.size is too small", "set it to sizeof(curig_options)");
  }
  curig_options options{};
  std::memcpy(&options, given, std::min(given->size, sizeof options));
  if (options.cuda < 0 || options.cuda >= static_cast<int>(Majors::kOpen)) {
    throw Error(ErrorKind::usage, strf("{} is not a CUDA major", options.cuda),
                "give one such as 12, or 0");
  }
  return {options.target != nullptr ? options.target : "",
          list_from(options.libraries),
          list_from(options.dirs),
          list_from(options.python_path),
          options.cuda,
          options.flags};
}

// A setuid program must not load from folders that its caller chose.
Environment trusted_environment() {
  if (::getauxval(AT_SECURE) != 0) return {};
  Environment variables = this_environment();
  // The loader goes on searching the path that the program started with, also after clearenv().
  constexpr const char* kPath = "LD_LIBRARY_PATH";
  if (!variables.contains(kPath))
    variables.insert(parse_environment(Root().read("/proc/self/environ")).extract(kPath));
  return variables;
}

Hints hints_for(Survey& survey, const Call& call) {
  Hints hints;
  for (const std::string& dir : call.dirs)
    hints.dirs.push_back(absolute_path(survey.working_folder, dir));
  for (const std::string& entry : call.python_path) {
    const bool is_site =
        entry.starts_with('/') && (entry.ends_with("-packages") || is_folder(entry + "/nvidia"));
    if (is_site) hints.sites.push_back(absolute_path("", entry));
  }
  return hints;
}

std::string target_of(Survey& survey, const Call& call, const Hints& hints) {
  const auto path = find_target(survey, call.target, hints);
  if (path) return *path;
  throw Error(
      ErrorKind::usage,
      strf("there is no {}{}", ticked(call.target),
           contains(call.target, "/") ? "" : " beside the program or in the Python environment"),
      "give its path");
}

Report plan_and_load(const Call& call, Action action) {
  Survey survey(Root(), trusted_environment(), FactCache::in_cache());
  survey.program = this_program();
  survey.loaded = loaded_libraries();
  Wanted wanted{.request = {.cuda = static_cast<uint64_t>(call.cuda)},
                .hints = hints_for(survey, call),
                .names = call.libraries};
  if ((call.flags & CURIG_NO_PROBE) != 0) wanted.request.driver = DriverCheck::files;
  if ((call.flags & CURIG_NO_DRIVER) != 0) wanted.request.driver = DriverCheck::none;
  if (!call.target.empty()) wanted.hints.target = target_of(survey, call, wanted.hints);
  if (call.target.empty() && call.libraries.empty()) wanted.request.wishes = fullest_set();

  const ChosenSet selection = select(survey, std::move(wanted));
  Report report = explain_plan(survey, selection);
  if (action == Action::preload && report.is_ready()) {
    if (auto failure = load_plan(survey, selection.plan, (call.flags & CURIG_GLOBAL) != 0)) {
      report.findings.insert(report.findings.begin(), std::move(*failure));
    }
  }
  return report;
}

// One at a time, so that the second of two plans respects what the first has loaded. The lock is
// recursive, as a library's constructor may call here; and never destroyed, as may an exit handler.
Report preload_once(const Call& call) {
  static auto& mutex = *new std::recursive_mutex;
  static auto& succeeded = *new std::map<Call, Report>;
  const std::lock_guard guard(mutex);
  if (const auto known = succeeded.find(call); known != succeeded.end()) return known->second;
  Report report = plan_and_load(call, Action::preload);
  if (report.is_ready()) succeeded.emplace(call, report);
  return report;
}

Report examine(const Call& call) {
  Survey survey(Root(), trusted_environment());
  survey.program = this_program();
  const bool is_here =
      call.target.empty() || contains(call.target, "/") || survey.find_on_path(call.target);
  const std::string target =
      is_here ? call.target : target_of(survey, call, hints_for(survey, call));
  survey.program.clear();
  const Subject subject = find_subject(survey, target);
  return report_on(gather(survey, subject,
                          {.no_driver = (call.flags & CURIG_NO_DRIVER) != 0,
                           .no_probe = (call.flags & CURIG_NO_PROBE) != 0}));
}

Report report_for(const curig_options* options, Action action) {
  Report failed{.driver_is_judged = false};
  try {
    const Call call = read_options(options);
    if (action == Action::doctor) return examine(call);
    return action == Action::preload ? preload_once(call) : plan_and_load(call, action);
  } catch (const Error& error) {
    failed.findings = {
        {.code = Code::bad_request, .message = error.what(), .command = as_comment(error.hint())}};
  } catch (const std::runtime_error& error) {
    failed.findings = {{.code = Code::bad_request,
                        .message = error.what(),
                        .command = as_comment("check the paths that were given")}};
  }
  return failed;
}

curig_result* answer(const curig_options* options, Action action) noexcept {
  try {
    return new curig_result{report_for(options, action)};
  } catch (const std::exception&) {
    return nullptr;
  }
}

const char* rendered(const curig_result* result, bool as_json) noexcept {
  try {
    if (result != nullptr) {
      const std::lock_guard guard(result->mutex);
      std::string& text = as_json ? result->json : result->text;
      if (text.empty()) text = as_json ? report_json(result->report) : report_text(result->report);
      return text.c_str();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): as for no result
  }
  return as_json
             ? R"({"schema": 1, "ready": false, "verdict": "not-ready", "libraries": [], "findings": []})"
             : "Not ready: out of memory\n";
}

const char* path_in(const Report& report, std::string_view wanted) {
  const Strings stems = core_stems(package_identity(wanted), 0);
  const std::string stem = wanted.starts_with("lib") ? std::string(wanted) : strf("lib{}", wanted);
  for (const std::string& name :
       {std::string(wanted), stem + ".so", (stems.empty() ? stem : stems.back()) + ".so"}) {
    for (const LibraryRow& row : report.libraries) {
      const bool matches =
          row.name == name || (contains(name, ".so") && row.name.starts_with(name + "."));
      if (matches && !row.path.empty()) return row.path.c_str();
    }
    if (contains(wanted, ".so")) break;
  }
  return nullptr;
}

}  // namespace
}  // namespace curig

extern "C" {

curig_result* curig_preload(const curig_options* options) {
  return curig::answer(options, curig::Action::preload);
}
curig_result* curig_plan(const curig_options* options) {
  return curig::answer(options, curig::Action::plan);
}
curig_result* curig_doctor(const curig_options* options) {
  return curig::answer(options, curig::Action::doctor);
}

int curig_ready(const curig_result* result) {
  return result != nullptr && result->report.is_ready() ? 1 : 0;
}

const char* curig_path(const curig_result* result, const char* library) {
  try {
    return result != nullptr && library != nullptr ? curig::path_in(result->report, library)
                                                   : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

const char* curig_report(const curig_result* result) { return curig::rendered(result, false); }

const char* curig_report_json(const curig_result* result) { return curig::rendered(result, true); }

void curig_free(curig_result* result) { delete result; }

const char* curig_version() { return CURIG_VERSION; }

}  // extern "C"
