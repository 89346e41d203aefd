#include "app/settings.h"

#include <unistd.h>

#include "base/file.h"
#include "project/toml_tree.h"
#include "pyenv/index_setting.h"

namespace curig {
namespace {

constexpr std::string_view kNvidiaIndex = "https://pypi.nvidia.com";
constexpr std::string_view kNvidiaRedist = "https://developer.download.nvidia.com/compute";

uint64_t env_number(const char* name, uint64_t fallback, uint64_t least) {
  constexpr uint64_t kMost = 86'400;
  const auto text = env_value(name);
  const auto number = text ? parse_unsigned(*text) : fallback;
  if (number && *number >= least && *number <= kMost) return *number;
  throw Error(ErrorKind::usage,
              strf("{} must be a whole number from {} to {}", name, least, kMost));
}

std::optional<std::string> uv_toml_index(const fs::path& path) {
  if (!is_regular(path) || ::access(path.c_str(), R_OK) != 0) return std::nullopt;
  const TomlNode root = parse_toml(read_file(path).value_or(""), path);
  if (const TomlNode* indexes = root.find("index")) {
    for (const TomlNode& index : indexes->array()) {
      const TomlNode* is_default = index.find("default");
      if (is_default != nullptr && is_default->boolean()) return index.at("url").string();
    }
  }
  for (const TomlNode* table : {root.find("pip"), &root}) {
    const TomlNode* url = table != nullptr ? table->find("index-url") : nullptr;
    if (url != nullptr) return url->string();
  }
  return std::nullopt;
}

// Variables before files, and pip's before uv's.
std::optional<std::string> users_index(const fs::path& project) {
  for (const char* name : {"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"}) {
    const auto value = env_value(name);
    if (!value) continue;
    const size_t first = value->find_first_of("=:/");  // uv allows `name=URL`
    return first != std::string::npos && (*value)[first] == '=' ? value->substr(first + 1) : *value;
  }
  if (auto url = pip_configured_index()) return url;
  for (const fs::path& folder :
       {project, user_config_folder().value_or("/etc") / "uv", fs::path("/etc/uv")}) {
    if (auto url = uv_toml_index(folder / "uv.toml")) return url;
  }
  return std::nullopt;
}

void choose_index(Origins& origins, const Settings& settings, const Config& config,
                  const fs::path& project) {
  const auto use = [&](std::string_view setting, const std::string& text, const fs::path& base) {
    if (lower(text) == "pip") return;
    origins.index = Url::from_setting(setting, text, base);
    if (origins.index->is_file() && !is_folder(origins.index->local_path())) {
      throw Error(ErrorKind::usage,
                  strf("{} names {}, which is not a folder", setting, origins.index->local_path()),
                  "give a URL with its https://, a folder, or the word pip");
    }
  };
  if (settings.index) return use("--index", *settings.index, ".");
  if (const auto text = env_value("CURIG_INDEX")) return use("CURIG_INDEX", *text, ".");
  if (config.index) return use("`index` in curig.toml", *config.index, project);
  origins.pip_if_unreachable = true;
  origins.index =
      Url::from_setting("the index in pip's or uv's settings",
                        users_index(project).value_or(std::string(kNvidiaIndex)), project);
}

}  // namespace

bool env_flag(const char* name, bool fallback) {
  const std::string value = lower(env_value(name).value_or(fallback ? "1" : "0"));
  if (holds(words("1 true yes on"), value)) return true;
  if (holds(words("0 false no off"), value)) return false;
  throw Error(ErrorKind::usage, strf("{} must be 1 or 0, not {}", name, ticked(value)));
}

Origins read_origins(const Settings& settings, const Config& config, const fs::path& project) {
  Origins origins;
  const std::string folders =
      replace_all(env_value("CURIG_FIND_LINKS").value_or(""), "file://", "");
  for (const std::string_view folder : words(folders, ':'))
    origins.folders.push_back(fs::absolute(folder));
  choose_index(origins, settings, config, project);
  origins.redist = Url::from_setting(
      "CURIG_REDIST_URL", env_value("CURIG_REDIST_URL").value_or(std::string(kNvidiaRedist)), ".");
  if (const auto remote = env_value("CURIG_REMOTE")) {
    const auto bucket = remote->starts_with("s3://")
                            ? std::optional(S3Bucket::from_setting(*remote))
                            : std::nullopt;
    origins.remote = {bucket ? bucket->folder : Url::from_setting("CURIG_REMOTE", *remote, "."),
                      bucket, env_flag("CURIG_REMOTE_PUSH")};
  }
  NetOptions& net = origins.net;
  net.offline = settings.offline || env_flag("CURIG_OFFLINE");
  net.retries = env_number("CURIG_HTTP_RETRIES", net.retries, 0);
  net.stall_limit =
      std::chrono::seconds(env_number("CURIG_HTTP_TIMEOUT", net.stall_limit.count(), 1));
  return origins;
}

}  // namespace curig
