#include "wheels/wheel_lock.h"

#include "project/toml_tree.h"

namespace curig {

WheelLock parse_wheel_lock(std::string_view text, const std::string& file_name) {
  WheelLock lock;
  const TomlNode root = parse_toml(text, file_name);
  if (root.children.empty()) return lock;
  const TomlNode* version = root.find("wheels-version");
  if (version == nullptr)
    throw Error(ErrorKind::usage, strf("{} was not written by `curig wheels --lock`", file_name),
                "name a new file");
  if (version->count() != 1) throw version->error("a newer curig wrote this file", "upgrade curig");
  if (root.find("request") == nullptr) return lock;
  for (const TomlNode& request : root.at("request").array()) {
    auto& wheels = lock[{request.at("for").string(), request.at("cpu").string()}];
    for (const TomlNode& entry : request.at("wheels").array()) {
      const auto name = WheelName::parse(entry.at("file").string());
      if (!name || !is_sha256(entry.at("sha256").string()))
        throw entry.error("this is not a wheel's name and sha256");
      wheels.push_back({*name, entry.at("sha256").string()});
    }
  }
  return lock;
}

std::string print_wheel_lock(const WheelLock& lock) {
  std::string text = "# Written by `curig wheels --lock`.\nwheels-version = 1\n";
  for (const auto& [key, wheels] : lock) {
    text += strf("\n[[request]]\nfor = {}\ncpu = {}\nwheels = [\n", toml_string(key.first),
                 toml_string(key.second));
    for (const ChosenWheel& wheel : wheels) {
      text +=
          strf("  {{ file = {}, sha256 = \"{}\" }},\n", toml_string(wheel.name.file), wheel.sha256);
    }
    text += "]\n";
  }
  return text;
}

}  // namespace curig
