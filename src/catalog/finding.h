// The kinds of thing that can be wrong with a machine.
#pragma once

#include <vector>

#include <string>
#include <vector>

#include "base/text.h"

namespace curig {

// Keeps a text out of .rodata, where doctor would take the libraries that it names for the needs of
// whatever program holds curig.
#define CURIG_PROSE __attribute__((section("curig_texts")))

enum class Code {
#define CODE(name, cause, fix, less) name,
#include "catalog/codes.inc"
#undef CODE
};

struct CodeRecord {
  std::string_view name;  // with underscores
  std::string_view cause;
  std::string_view usual_fix;
  std::string_view less_than_an_error;
};
const CodeRecord& record_of(Code code);

// What other programs print, and the codes that usually lie behind it.
struct KnownMessage {
  // Each message stands between backticks. `…` is any text, but before `.so` only the rest of a
  // name, and `{a,b}` is either. "Error 35," in front names CUDA's number for it.
  std::string_view messages;
  std::string_view codes;  // separated by spaces
};
std::vector<KnownMessage> known_messages();

enum class Severity { error, warning, note };

std::string name_of(Code code);  // "no-gpu"
Strings code_names();            // in the order of Code

// No change to an environment bears on it.
constexpr bool is_of_the_machine(Code code) {
  return code >= Code::container_no_gpu && code <= Code::driver_init_failed;
}
// Only a message shows it, and doctor does not look for it.
constexpr bool is_only_in_messages(Code code) { return code > Code::not_known; }
std::string_view name_of(Severity severity);

}  // namespace curig
