// What a package's Python takes from NVIDIA's wheels, as far as its text shows.
#pragma once

#include "catalog/libraries.h"
#include "inspect/python/python_env.h"

namespace curig {

// Where one of NVIDIA's wheels lies, for Python code that looks for it.
struct WheelPlace {
  bool is_apart;       // only PYTHONPATH leads to it
  bool is_importable;  // no `nvidia/__init__.py` in another site hides it
};

// Whether Python code that opens libraries takes this one from its wheel. It does if it names the
// library, and looks in the `nvidia` package, in a wheel's list of files, or by cuda-pathfinder.
// Code that looks in one of the first two and names no library takes all that it finds there.
bool loads_from_wheel(std::string_view code, const LibraryName& library, WheelPlace place);

// Code may import several wheels in one go, or test that each library that it names is in its
// wheel, and load none unless all are there. `module` is the one that has the library in question.
bool gives_up(const PythonEnv& python, std::string_view code, const std::string& site,
              const std::string& module);

// The library lies in a module that opens its own libraries, as `tensorrt_libs` does, and this
// package or the user imports that.
bool is_loaded_by_import(const PythonEnv& python, const PythonPackage& package,
                         const std::string& library);

}  // namespace curig
