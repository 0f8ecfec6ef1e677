#include "api/pair_counts.h"

#include <algorithm>
#include <cmath>

#include "api/points.h"
#include "base/parallel.h"
#include "spatial/space/images.h"

namespace zf::api {
namespace {

using spatial::PairRequest;
using spatial::SecondBinning;
using spatial::WeightScale;

// Their counts and sums take 2 GB.
constexpr double kMostAccounts = 0x1p26;

// The bits of the greatest magnitude, and of the least but 0, less 1. Those sort as the magnitudes do.
struct Magnitudes {
  uint64_t greatest = 0;
  uint64_t before_least = ~uint64_t{0};

  void add(Magnitudes other) {
    greatest = larger(greatest, other.greatest);
    before_least = smaller(before_least, other.before_least);
  }
};

WeightScale scale_of(Context& context, const double* weights, size_t count) {
  if (weights == nullptr) return {};
  std::vector<Magnitudes> parts(context.threads);
  parallel_for(context, count, size_t{1} << 16, [&](size_t begin, size_t end, int worker) {
    Magnitudes part;
    for (size_t row = begin; row < end; ++row) {
      const uint64_t bits = bit_cast<uint64_t>(weights[row]) << 1 >> 1;
      part.add({bits, bits - 1});
    }
    parts[worker].add(part);
  });
  Magnitudes all;
  for (const Magnitudes part : parts) all.add(part);
  if (all.greatest >= bit_cast<uint64_t>(kInfinity)) throw InputError("A weight is missing or infinite.");
  if (all.greatest == 0) return {};
  WeightScale scale{WeightScale::exponent_of(all.greatest)};
  scale.bands = scale.split(bit_cast<double>(all.before_least + 1)).band + 1;

  constexpr size_t kSample = 256;
  std::vector<uint32_t> bands;
  for (size_t at = 0; at < kSample; ++at) {
    const double weight = weights[at * count / kSample];
    if (weight != 0) bands.push_back(scale.split(weight).band);
  }
  if (bands.empty()) return scale;
  std::sort(bands.begin(), bands.end());
  scale.first_usual = bands[bands.size() / 64];
  scale.last_usual = bands[bands.size() - 1 - bands.size() / 64];
  return scale;
}

// Fills in the members that a caller leaves to count_pairs(). Throws if the request cannot be met.
PairRequest completed(Context& context, const spatial::Subjects& subjects, PairRequest request) {
  const spatial::Space& space = subjects.points.space;
  request.own_axes = space.surface() == spatial::Surface::kGlobe ? 3 : space.columns();
  if (request.second != SecondBinning::kNone) {
    const bool by_midpoint = request.sight == spatial::Sight::kMidpoint;
    if (space.surface() != spatial::Surface::kFlat || space.axes() > spatial::kMaxTreeAxes ||
        (by_midpoint && (space.wraps() || request.own_axes > 3))) {
      throw InputError("These points have no such line of sight.");
    }
    // A first edge of 0 takes in the pairs that lie exactly along the line of sight or across it.
    request.skips_coincident = request.breaks[0] >= 0;
    for (std::vector<double>* breaks : {&request.breaks, &request.second_breaks}) {
      if (breaks->front() == 0) breaks->front() = -1;
    }
  }
  request.scale = scale_of(context, request.weights, subjects.points.count);
  request.query_scale =
      subjects.queries == nullptr ? request.scale : scale_of(context, request.query_weights, subjects.queries->count);
  const double accounts = static_cast<double>(request.bins()) * static_cast<double>(request.layers());
  if (!request.is_plain() && accounts > kMostAccounts) {
    throw ResultSizeError("Exact sums for so many bins would take " + format_bytes(32 * accounts) + ". Use fewer bins" +
                          (request.layers() > 1 ? ", or weights that span fewer orders of magnitude." : "."));
  }
  return request;
}

// One thread's time for each neighbour of a query. Among one set of points, only half of those are counted.
double pair_nanoseconds(const spatial::Subjects& subjects, const PairRequest& request) {
  const spatial::Space& space = subjects.points.space;
  const bool is_sieved = request.own_axes <= 3 && !space.is_skewed();
  if (request.is_plain()) return is_sieved ? 1.2 : 2;
  const double each = is_sieved || space.axes() > spatial::kMaxTreeAxes ? 4 : 12;
  return subjects.queries == nullptr ? each / 2 : each;
}

}  // namespace

spatial::PairTotals count_pairs(Context& context, const spatial::Subjects& subjects,
                                const spatial::PairRequest& request) {
  const PairRequest whole = completed(context, subjects, request);
  const double depth = whole.second == SecondBinning::kDepth ? whole.second_breaks.back() : 0;
  SpatialJob job{SpatialTask::kPairs, subjects.points, subjects.queries, 1, {std::hypot(whole.breaks.back(), depth)}};
  job.pair_nanoseconds = pair_nanoseconds(subjects, whole);
  // The digits and band of each, and one set's weights as they were given.
  job.weight_bytes = whole.is_weighted() ? 2 * 9 + 8 : 0;
  spatial::PairTotals totals;
  run_spatial(context, job, [&](spatial::Engine& engine) { totals = engine.count_pairs(subjects, whole); });
  return totals;
}

// A pair with a translation is the same as the reverse pair with the opposite one. So among one set of points, the
// later of each two translations finds each pair once.
spatial::PairTotals count_pairs_of_images(Context& context, const spatial::Subjects& subjects,
                                          const spatial::PairRequest& request, double reach) {
  using spatial::Images;
  if (!meets_several_images(subjects.points.space, reach)) return count_pairs(context, subjects, request);
  const bool is_one_set = subjects.queries == nullptr;
  const Images images(context, subjects.points, subjects.queries, reach,
                      is_one_set ? Images::kLaterThanThePoint : Images::kAll);
  const HostArray<double> weights(request.weights != nullptr ? images.points().count : 0);
  parallel_each(context, weights.size(), [&](size_t image) { weights[image] = request.weights[images.rows()[image]]; });
  PairRequest crossed = request;
  crossed.weights = weights.size() > 0 ? weights.data() : nullptr;
  if (is_one_set) crossed.query_weights = request.weights;
  spatial::PairTotals totals = count_pairs(context, {images.points(), &images.queries(), false}, crossed);
  if (is_one_set) totals.add(count_pairs(context, {images.queries(), nullptr, false}, request));
  return totals;
}

}  // namespace zf::api
