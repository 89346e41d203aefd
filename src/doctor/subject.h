// What is to be judged, and the processes that stand for it.
#pragma once

#include "doctor/exam.h"

namespace curig {

// `target` is a path or a program on PATH; empty for the machine and its active environment. Sets
// the Survey's program and machine. Throws a usage error if there is no such thing.
Subject find_subject(Survey& survey, const std::string& target);

// Fills in the Exam's processes and uses.
void load_subject(Exam& exam);

// A running process as its Survey. Throws if it cannot be read.
std::unique_ptr<Survey> survey_process(uint64_t pid);
Subject process_subject(Survey& survey);

}  // namespace curig
