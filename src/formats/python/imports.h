// The import statements of Python source, found without running or fully parsing it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace curig {

// When a statement runs, surest first.
enum class ImportGuard {
  none,         // whenever its module is imported
  tried,        // likewise, under a `try` that may catch its failure
  conditional,  // under `if`
  deferred      // inside a function that the module does not call itself
};

struct ImportStatement {
  size_t level = 0;    // the dots of a relative import
  std::string module;  // empty in `from . import x`
  Strings names;       // after `from ... import`; any may be a module too
  ImportGuard guard = ImportGuard::none;
};

// IPython also has lines such as `!ls` and `%time x = 1`, which may leave a quote or a bracket
// open.
enum class Dialect { python, ipython };

// Whether source code holds one of `signs`, which are separated by `|`.
bool has_any(std::string_view code, std::string_view signs);

// In order. Those under `if TYPE_CHECKING`, or for another system than Linux, are left out. No
// input makes it throw.
std::vector<ImportStatement> scan_imports(std::string_view source,
                                          Dialect dialect = Dialect::python);

// Notes the variables that unindented statements such as `os.environ["X"] = "1"` or `%env X=1` set.
// One that the source sets in any other way is taken out again.
void scan_variables(std::string_view source, Dialect dialect,
                    std::map<std::string, std::string, std::less<>>& variables);

}  // namespace curig
