// From facts to a report. Nothing here runs the subject, or changes a file.
#pragma once

#include "doctor/report.h"
#include "doctor/subject.h"
#include "plan/planner.h"

namespace curig {

// What the subject would load if it were left alone, and what is wrong with that.
Report diagnose(Survey& survey, const Subject& subject, const Assumptions& assumptions);

// What a plan would load, or why it cannot be carried out.
Report explain_plan(Survey& survey, const PlanRequest& request, const Plan& plan,
                    const Hints& hints, const Places& places);

}  // namespace curig
