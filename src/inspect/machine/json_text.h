#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace curig {

// The string at a JSON pointer such as "/argv/0". It is empty if another program's file has nothing
// there, or something else.
inline std::string text_in(const nlohmann::json& json, const std::string& pointer) {
  const nlohmann::json::json_pointer place(pointer);
  return json.contains(place) && json[place].is_string() ? json[place].get<std::string>() : "";
}

}  // namespace curig
