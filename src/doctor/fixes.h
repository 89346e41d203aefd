// Commands to paste. Every path and name in them is quoted for a POSIX shell.
#pragma once

#include "doctor/exam.h"

namespace curig {

// Advice for which there is no command. It is a comment, so pasting it does no harm.
std::string advice(std::string_view text);

// pip or uv, whichever the environment has: `pip("install --no-deps", {"x==1"})`.
std::string pip(Exam& exam, std::string_view verb, const Strings& requirements);
std::string reinstall(Exam& exam, const Distribution& wheel);

std::string put_on_library_path(const Strings& folders);
std::string run_with_curig(const Exam& exam, std::string_view options = "");

// Gets these SONAMEs: as wheels in a Python environment, else into a project. `release` is the
// version that their package must have, if one must.
std::string get_libraries(Exam& exam, const Strings& names, uint64_t cuda_major,
                          const std::optional<Version>& release = {});

// Stops `winner` from being taken in place of `better`, which may be empty.
std::string displace(Exam& exam, const Candidate& winner, const std::string& better);

// A fresh copy of a damaged file.
std::string restore(Exam& exam, const std::string& path);

}  // namespace curig
