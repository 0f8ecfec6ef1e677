// Each trial counts the pairs between a random sample of the points and one of the queries, which is an unbiased
// estimate. One lucky query can inflate it many times, so every one of many trials must be over the limit.
#include "api/pair_estimate.h"

#include <cmath>
#include <numeric>
#include <random>

#include "cpu/spatial/engine.h"
#include "spatial/space/point_table.h"

namespace zf::api {
namespace {

constexpr int kTrials = 24;
constexpr double kMargin = 1.05;
// A trial with this many pairs is good to about 2% on even points.
constexpr double kTellingPairs = 4096;

std::vector<uint32_t> sample_of(const spatial::Points& from, size_t count, std::mt19937_64& random) {
  std::vector<uint32_t> rows(count);
  for (uint32_t& row : rows) row = static_cast<uint32_t>(random() % from.count);
  return rows;
}

}  // namespace

double pairs_if_over(Context& context, const spatial::Subjects& subjects, spatial::Radii radii, double most) {
  const spatial::Points& queries = subjects.asking();
  const double possible = static_cast<double>(subjects.points.count) * static_cast<double>(queries.count);
  if (possible <= most) return 0;
  const auto engine = cpu::spatial_engine(context);
  std::mt19937_64 random(queries.count);
  const auto sampled_pairs = [&](size_t size) {
    const spatial::PointTable to(context, subjects.points, sample_of(subjects.points, size, random));
    const std::vector<uint32_t> rows = sample_of(queries, size, random);
    const spatial::PointTable from(context, queries, rows);
    std::vector<double> own_radii(size);
    for (size_t at = 0; at < size; ++at) own_radii[at] = radii.of(rows[at]);
    std::vector<int32_t> counts(size);
    engine->reduce({to.points(), &from.points(), false}, spatial::counting({0, own_radii.data()}, counts.data()));
    return std::accumulate(counts.begin(), counts.end(), 0.0);
  };

  // The samples need not grow beyond the size at which `most` pairs would tell.
  const auto largest = static_cast<size_t>(
      smaller(std::sqrt(kTellingPairs * possible / most), static_cast<double>(queries.count) / 8) + 1);
  size_t size = smaller<size_t>(256, largest);
  while (size < largest && (4 * size >= largest || sampled_pairs(size) < kTellingPairs)) {
    size = smaller(4 * size, largest);
  }

  const auto own_rows = static_cast<double>(subjects.own_row() == spatial::OwnRow::kLeftOut ? queries.count : 0);
  double least = possible;
  for (int trial = 0; trial < kTrials && least > most; ++trial) {
    const double share = sampled_pairs(size) / static_cast<double>(size * size);
    least = smaller(least, (share * possible - own_rows) / kMargin);
  }
  return least > most ? least : 0;
}

}  // namespace zf::api
