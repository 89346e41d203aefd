#include "plan/select.h"

namespace curig {

ChosenSet select(Survey& survey, Wanted wanted) {
  ChosenSet selection{std::move(wanted.request), std::move(wanted.hints)};
  PlanRequest& request = selection.request;
  for (const std::string& name : wanted.names) add_by_name(name, request);
  if (!selection.hints.target.empty() && wanted.reads_target) {
    for (Need& need : needs_of_target(survey, selection.hints))
      request.needs.push_back(std::move(need));
  }
  selection.places =
      wanted.only_from ? std::move(*wanted.only_from) : find_places(survey, selection.hints);
  for (Place& place : wanted.also_from) selection.places.push_back(std::move(place));
  selection.plan = make_plan(survey, request, selection.places);
  return selection;
}

void ChosenSet::add_place(Survey& survey, Place place) {
  survey.files.forget_listings();
  places.push_back(std::move(place));
  plan = make_plan(survey, request, places);
}

std::vector<NameOutside> names_outside(Survey& survey, const Plan& plan) {
  std::vector<NameOutside> found;
  Loader loader(survey, survey.program);
  for (const Family& family : plan.families) {
    for (const SetFile& file : family.files) {
      const auto name = LibraryName::parse(file.name);
      if (!name || name->is_driver() || name->is_companion || name->is_part()) continue;
      const auto others = loader.candidates(name->stem + ".so", Loader::kProgram);
      if (!others.empty() &&
          &survey.files.object(others[0].path) != &survey.files.object(file.path))
        found.push_back({name->stem + ".so", file, others[0]});
    }
  }
  return found;
}

}  // namespace curig
