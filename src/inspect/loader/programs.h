// What a command line really starts, and where its Python looks for packages.
#pragma once

#include "inspect/machine/survey.h"

namespace curig {

// The interpreter that a script names, or that a pyenv shim would start; else the program itself.
std::string program_behind(Survey& survey, const std::string& path);

// The folders that this interpreter imports from, in its order: PYTHONPATH, the user's own site,
// those of `environment`, and what their .pth files add. `python` may be empty.
Strings import_path_of(Survey& survey, const std::string& environment, const std::string& python);

Strings user_sites(Survey& survey);  // of `pip install --user`, for every Python

bool extends_import_path(std::string_view pth_text);
// An editable install puts its source tree on the path in this way, or through a finder that such a
// file imports.
Strings folders_in_pth_files(Survey& survey, const std::string& site);

}  // namespace curig
