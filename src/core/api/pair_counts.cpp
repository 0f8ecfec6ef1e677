#include "api/pair_counts.h"

#include "api/points.h"

namespace zf::api {

spatial::PairTotals count_pairs(Context& context, const spatial::Subjects& subjects,
                                const spatial::PairRequest& request) {
  SpatialJob job{SpatialTask::kPairs, subjects.points, subjects.queries, 1, {request.breaks.back()}};
  job.pair_nanoseconds = 2;
  spatial::PairTotals totals;
  run_spatial(context, job, [&](spatial::Engine& engine) { totals = engine.count_pairs(subjects, request); });
  return totals;
}

}  // namespace zf::api
