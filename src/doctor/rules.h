// One file for each family of rules. They run in this order, which is that of the codes.
#pragma once

#include "doctor/exam.h"

namespace curig {

void check_files(Exam& exam);
void check_wheels(Exam& exam);
// Also fills in the Exam's driver. `probe` is one that has been made already, of that libcuda.
void check_driver(Exam& exam, const Driver* probed = nullptr);
void check_devices(Exam& exam);
void check_fit(Exam& exam);
void check_majors(Exam& exam);
void check_names(Exam& exam);
void check_releases(Exam& exam);
void check_symbols(Exam& exam);
void check_requirements(Exam& exam);
void check_tools(Exam& exam);
void check_asides(Exam& exam);

// What check_fit says of a major that the driver is too old for, or that has dropped the GPUs.
void report_old_driver(Exam& exam, uint64_t cuda_major);
void report_dropped_gpu(Exam& exam, uint64_t cuda_major, int capability);

// The finding for a family of cuDNN or cuBLAS that is not of one release. `sign` may be empty.
void report_mixed(Exam& exam, const Process& process, std::string_view package,
                  const std::string& sign);

// The other files of this name that the search would have come to.
Strings losing_copies(Exam& exam, const Use& use);

// The finding for a copy that lacks something. `better` is a losing copy that would do, or empty.
void report_lack(Exam& exam, const Use& use, const std::string& lack, const std::string& better,
                 Strings evidence, const std::string& upgrade);

}  // namespace curig
