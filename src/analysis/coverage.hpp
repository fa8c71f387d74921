// Rules and baselines judge direct leaks. These carry their decisions between a leaked object and what it holds.
#pragma once

#include "analysis/findings.hpp"
#include "analysis/suppressions.hpp"

namespace zeleak {

// For files that know only Level Zero's objects: a SYCL object is covered if all of those that it holds are.
void cover_by_level_zero_objects(Report& report, const RuleEffects& effects);

// What a covered object holds is covered with it.
void cover_what_is_held(Report& report);

}  // namespace zeleak
