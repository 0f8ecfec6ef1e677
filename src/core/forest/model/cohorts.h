// The leaves of a survival tree. Each is a cohort: the rows of the tree's bag that reach it, in order of time.
//
// The lists follow the leaves' risks among the tree's extras, as three arrays:
//
//   ends     uint32 for each leaf: where its list ends
//   rows     uint32 for each member: its row among those of the fit
//   draws    uint8 for each member
//
// Times are not stored, so a tree's size does not depend on how many there are.
#pragma once

#include "forest/grow/fixed_point.h"
#include "forest/targets/survival.h"

namespace zf::forest {

// Where the arrays start in a tree's bytes.
struct CohortLayout {
  ZF_HD CohortLayout(const TreeHeader& header, uint32_t causes, size_t members)
      : ends_at(header.leaves_at() + sizeof(double) * header.leaves() * causes),
        rows_at(ends_at + sizeof(uint32_t) * header.leaves()),
        draws_at(rows_at + sizeof(uint32_t) * members),
        end(draws_at + members) {}

  size_t ends_at;
  size_t rows_at;
  size_t draws_at;
  size_t end;
};

// One event in a cohort.
struct Event {
  uint32_t row;
  uint32_t cause;   // from 1
  double hazard;    // what it adds to the Nelson-Aalen estimate
  double survival;  // the Kaplan-Meier estimate just before its time

  // What it adds to the Aalen-Johansen estimate for its cause, and takes from survival.
  ZF_HD double incidence() const { return survival * hazard; }
};

// Calls visit(event) in order of time. members[index] has a `row` and a `count` of draws. Rows that are censored at the
// time of an event are still at risk of it.
template <class Members, class Visit>
ZF_HD void for_each_event(const Response& response, const Members& members, const Visit& visit) {
  const bool weighted = !response.weights.empty();
  Extent extent;
  for (size_t index = 0; index < members.size(); ++index) {
    extent.draws += members[index].count;
    if (weighted) extent.heaviest = larger(extent.heaviest, response.weights[members[index].row]);
  }
  // Integer masses keep the number at risk exact, however unequal the weights of those that have gone.
  const Scale<int64_t> scale(extent, Origin::zero);
  const auto mass_of = [&](size_t index) {
    return (weighted ? scale.unit_mass(response.weights[members[index].row]) : 1) * members[index].count;
  };
  int64_t remaining = weighted ? 0 : extent.draws;
  for (size_t index = 0; weighted && index < members.size(); ++index) remaining += mass_of(index);

  double survival = 1;
  double time = -1;
  int64_t at_risk = remaining;
  int64_t ended = 0;
  for (size_t index = 0; index < members.size(); ++index) {
    const uint32_t row = members[index].row;
    if (const double own_time = response.value(row, Survival::kTime); own_time != time) {
      if (ended > 0) survival *= static_cast<double>(at_risk - ended) / static_cast<double>(at_risk);
      time = own_time;
      at_risk = remaining;
      ended = 0;
    }
    const int64_t mass = mass_of(index);
    remaining -= mass;
    const uint32_t cause = Survival::cause(response, row);
    if (cause == 0 || mass == 0) continue;
    ended += mass;
    visit(Event{row, cause, static_cast<double>(mass) / static_cast<double>(at_risk), survival});
  }
}

// Adds a leaf's risks to `risks`: its mean cumulative hazard, or with several causes the mean incidence of each.
template <class Members>
ZF_HD void add_risks(const Response& response, const Members& members, double* risks) {
  for_each_event(response, members, [&](const Event& event) {
    const double rise = response.outputs == 1 ? event.hazard : event.incidence();
    risks[event.cause - 1] += rise * response.value(event.row, Survival::kLater);
  });
}

}  // namespace zf::forest
