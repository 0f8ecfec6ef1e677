#include "api/neighbourhoods.h"

#include "api/searched_again.h"
#include "base/parallel.h"
#include "spatial/space/point_table.h"

namespace zf::api {
namespace {

using spatial::Points;

template <int MostAxes>
void reduce_shapes(Context& context, const Neighbourhoods& around, const Points& rows, const ShapeColumns& results) {
  spatial::Shape<MostAxes> shape;
  shape.axes = rows.space.columns();
  shape.is_globe = rows.space.surface() == spatial::Surface::kGlobe;
  std::copy_n(rows.space.along().begin(), shape.axes, shape.along);
  shape.lattice = rows.space.lattice();
  std::copy_n(rows.columns.begin(), shape.axes, shape.coordinates);
  const HostArray<double> vectors(shape.is_globe ? 3 * rows.count : 0);
  if (shape.is_globe) {
    for (int axis = 0; axis < 3; ++axis) shape.coordinates[axis] = vectors.data() + axis * rows.count;
    parallel_each(context, rows.count, [&](size_t row) {
      double vector[3];
      rows.embed(row, vector);
      for (int axis = 0; axis < 3; ++axis) vectors[axis * rows.count + row] = vector[axis];
    });
  }
  if (around.k == 0) std::copy_n(shape.coordinates, MostAxes, shape.origins);
  const auto run = [&](const spatial::Shape<MostAxes>& reducer) {
    reduce(context, {around.points, nullptr, true}, {{reducer}, {around.radius}, around.k});
  };
  const HostArray<double> means(around.k == 0 ? vectors.size() : 0);
  if (means.size() > 0) {
    spatial::Shape<MostAxes> first_round = shape;
    for (int axis = 0; axis < 3; ++axis) {
      shape.means[axis] = first_round.found_means[axis] = means.data() + axis * rows.count;
    }
    run(first_round);
  }
  std::copy(results.lengths.begin(), results.lengths.end(), shape.lengths);
  std::copy(results.normal.begin(), results.normal.end(), shape.normal);
  run(shape);
}

// The lists of some queries, one after another, with rows from 1.
HostArray<int32_t> list_neighbours(Context& context, const spatial::Subjects& subjects, uint32_t k, double radius) {
  if (k > 0) {
    HostArray<int32_t> to(subjects.query_count() * k);
    const HostArray<double> dist(to.size());
    find_nearest(context, subjects, {k, kInfinity, spatial::NeighbourLayout::kLong, to.data(), dist.data()});
    return to;
  }
  spatial::HostPairs pairs;
  run_spatial(context, {SpatialTask::kWithin, subjects.points, subjects.queries, 1, {radius}},
              [&](spatial::Engine& engine) {
                engine.within(subjects, {radius}, {}, [&](uint64_t count) { return pairs.resize(count); });
              });
  return std::move(pairs.to);
}

}  // namespace

void find_shapes(Context& context, const Neighbourhoods& around, const Points& rows, const ShapeColumns& results) {
  if (rows.axes() <= 3) return reduce_shapes<3>(context, around, rows, results);
  reduce_shapes<spatial::kMaxTreeAxes>(context, around, rows, results);
}

void each_neighbourhood(Context& context, const Neighbourhoods& around, const std::function<void(size_t)>& check,
                        const std::function<void(Span<const uint32_t>)>& see) {
  constexpr size_t kMostPairs = spatial::kMostListedPairs / 8;
  const size_t count = around.points.count;
  if (count == 0) return;
  const SearchedAgain searched(around.points);
  std::vector<int32_t> sizes(count, static_cast<int32_t>(around.k));
  if (around.k == 0)
    reduce(context, {searched.points(), nullptr, true}, spatial::counting({around.radius}, sizes.data()));
  check(*std::max_element(sizes.begin(), sizes.end()));

  const size_t most_queries = spatial::kMostListedPairs / around.points.axes();
  for (size_t first = 0; first < count;) {
    std::vector<size_t> starts = {0};
    std::vector<uint32_t> batch;
    for (; first < count && starts.back() < kMostPairs && batch.size() < most_queries; ++first) {
      starts.push_back(starts.back() + sizes[first]);
      batch.push_back(static_cast<uint32_t>(first));
    }
    const spatial::PointTable queries(context, around.points, batch);
    const auto to = list_neighbours(context, {searched.points(), &queries.points(), false}, around.k, around.radius);
    parallel_for(context, batch.size(), 1, [&](size_t list, size_t, int) {
      // Among copies of lower rows, a point finds itself late, or is crowded out.
      const size_t size = sizes[batch[list]];
      std::vector<uint32_t> rows = {batch[list]};
      rows.reserve(size);
      for (const int32_t row : to.span().slice(starts[list], size)) {
        if (row == kMissingInteger || rows.size() == size) break;
        if (static_cast<uint32_t>(row - 1) != batch[list]) rows.push_back(row - 1);
      }
      see(rows);
      context.set_progress(static_cast<double>(batch[list]) / static_cast<double>(count));
    });
  }
}

void find_outliers(Context& context, const Points& points, uint32_t k, OutlierColumns results) {
  using spatial::OutlierStep;
  spatial::Reduction steps{{OutlierStep{{}, OutlierStep::kLastDistance, nullptr, results.factor}}, {}, k};
  // The last distances are no longer needed when the factors take their place.
  steps.sequels = {OutlierStep{{}, OutlierStep::kReach, results.factor, results.reach},
                   OutlierStep{{}, OutlierStep::kFactor, results.reach, results.factor, results.piled}};
  reduce(context, {points, nullptr, false}, steps);
}

}  // namespace zf::api
