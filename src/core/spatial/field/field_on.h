// Potentials and fields by the fast multipole method, on either backend.
//
// The charges go into a tree (tree.h), whose nodes get moments (sources.h). Groups of queries walk it (walk.h), and
// turn the moments of distant nodes into one Taylor series about their own centre (expansions.h), which smaller groups
// inherit (solver.h). What is still near at the leaves is summed pair by pair (packet.h). Each node meets a bounded
// number of others, so the time is linear. A sample that is summed in full sets the accuracy, and checks it
// (accuracy.h).
//
// Besides what a spatial Backend has, this needs halve_cells() for tree.h, and run() for passes.h.
#pragma once

#include "spatial/field/accuracy.h"
#include "spatial/field/request.h"
#include "spatial/field/solver.h"

namespace zf::field {

// Whether float would lose a leaf's points, or leave a pile of copies to be summed pair by pair.
template <class Backend>
bool has_tiny_leaves(Backend& backend, const Tree<Backend>& tree, double softening) {
  const auto found_array = backend.template filled<uint32_t>(1, 0);
  uint32_t* found = found_array.data();
  const Ball* balls = tree.balls.data();
  const Target* leaves = tree.leaves.data();
  backend.for_each(tree.leaves.size(), [=] ZF_LAMBDA(size_t at) {
    const Ball& leaf = balls[leaves[at].node];
    const double size = leaf.radius > 0 ? leaf.radius : softening;
    if (leaf.size == kLeafSize && size > 0 && size < 0x1p-30) atomic_write(found, 1U);
  });
  return backend.to_host(found, 1)[0] != 0;
}

template <class Backend>
class Job {
 public:
  Job(Backend& backend, const Tree<Backend>& charges, const Tree<Backend>& queries, const Results& results,
      double softening, double tolerance)
      : backend_(backend),
        charges_(charges),
        queries_(queries),
        results_(results),
        softening_(softening),
        tolerance_(tolerance) {}

  Report sum_all_pairs() const {
    in_double().sum_all_pairs(results_);
    return {is_singular(), 0, 0};
  }

  // Tries float, then double, and then sums every pair if that can be afforded.
  Report sum_expansions() const {
    constexpr size_t kAffordablePairs = size_t{1} << 32;
    Report report;
    if (tolerance_ >= kFloatError && !has_tiny_leaves(backend_, charges_, softening_)) {
      const auto tiles = tiles_in_float(backend_, charges_);
      if (attempt(Solver<float, Backend>(backend_, charges_, tiles.data(), queries_, softening_, tolerance_), report))
        return report;
    }
    if (attempt(in_double(), report) || charges_.points.size() * queries_.points.size() > kAffordablePairs)
      return report;
    return sum_all_pairs();
  }

  // The fields found at some positions. Not private, since nvcc allows no device lambda there.
  std::vector<Vector> fields_at(const uint32_t* positions, size_t count) const {
    const auto field_array = backend_.template array<Vector>(count);
    Vector* fields = field_array.data();
    const Results results = results_;
    backend_.for_each(count, [=] ZF_LAMBDA(size_t at) {
      const uint32_t row = results.rows[positions[at]];
      fields[at] = {results.sums[1][row], results.sums[2][row], results.sums[3][row]};
    });
    return backend_.to_host(fields, count);
  }

 private:
  Solver<double, Backend> in_double() const {
    return {backend_, charges_, charges_.points.data(), queries_, softening_, tolerance_};
  }

  bool is_singular() const { return backend_.to_host(results_.is_singular, 1)[0] != 0; }

  // Empty if a query of the sample lies on a charge.
  template <class Real>
  std::optional<Sample> take_sample(const Solver<Real, Backend>& solver, const uint32_t* positions,
                                    size_t count) const {
    const auto total_array = solver.sum_pairs(positions, static_cast<uint32_t>(count), {0, 0.1});
    const std::vector<double> totals = backend_.to_host(total_array.data(), total_array.size());
    const auto gross = totals.begin() + kSums * count;
    if (!std::all_of(totals.begin(), gross, [](double sum) { return std::isfinite(sum); })) return {};
    std::vector<Vector> fields(count);
    for (size_t at = 0; at < count; ++at)
      fields[at] = {totals[count + at], totals[2 * count + at], totals[3 * count + at]};
    return Sample(fields.data(), &*gross);
  }

  // Whether the report is final. A result that falls short is computed again with a stricter rule.
  template <class Real>
  bool attempt(const Solver<Real, Backend>& solver, Report& report) const {
    constexpr int kRounds = 4;
    const auto positions = sample_positions(backend_, queries_, softening_);
    const std::optional<Sample> sample = take_sample(solver, positions.data(), positions.size());
    report.is_singular = !sample;
    if (report.is_singular) return true;
    if (kIsSingle<Real> && !sample->suits_float(tolerance_)) return false;
    double aim = tolerance_;
    for (int round = 0; round < kRounds && aim > 1e-12; ++round) {
      solver.sum_expansions(sample->template rule<Real>(aim), results_);
      report.is_singular = is_singular();
      if (report.is_singular) return true;
      const std::vector<Vector> found = fields_at(positions.data(), positions.size());
      report = {false, sample->even_error(found.data()), Precision<Real>::kOrder};
      const double excess = sample->tolerance_met(found.data()) / tolerance_;
      if (excess <= 1) return true;
      report.error = larger(report.error, sample->dense_error(found.data()));
      // The error falls in steps, as whole nodes are opened. So each round that fails takes a longer stride.
      aim /= excess * (2 << 2 * round);
    }
    return false;
  }

  Backend& backend_;
  const Tree<Backend>& charges_;
  const Tree<Backend>& queries_;
  Results results_;
  double softening_;
  double tolerance_;
};

// The power of two that brings `value` to between a quarter and a half, or 0 for 0.
inline int power_to_shrink(double value) { return value > 0 ? -std::ilogb(value) - 2 : 0; }

template <class Backend>
struct Trees {
  Units units;
  Tree<Backend> charges;
  std::optional<Tree<Backend>> queries;
};

template <class Backend>
Trees<Backend> build_trees(Backend& backend, const Request& request) {
  std::vector<spatial::Cloud<Backend>> clouds;
  clouds.push_back(spatial::embed_points(backend, request.points, 3));
  if (request.queries != nullptr) clouds.push_back(spatial::embed_points(backend, *request.queries, 3));
  spatial::Extent whole;
  double half_side = request.softening / 2;
  for (int axis = 0; axis < 3; ++axis) {
    spatial::Extent along;
    for (const auto& cloud : clouds) along.add(cloud.frame.extents[axis]);
    whole.add(along);
    half_side = larger(half_side, along.high / 2 - along.low / 2);
  }
  const double scale = spatial::choose_scale(whole, request.points, request.queries);
  for (auto& cloud : clouds) spatial::scale_cloud(backend, cloud, scale);

  const auto charges = backend.input(request.charges, request.points.count);
  const spatial::Extent charge_extent = backend.survey(charges.data(), request.points.count, 1)[0];
  // A small job very far from the origin must not be enlarged until its coordinates overflow.
  const double size = larger(half_side, larger(-whole.low, whole.high) * 0x1p-1000);
  const Units units{power_to_shrink(size), power_to_shrink(larger(-charge_extent.low, charge_extent.high))};
  Trees<Backend> trees{units, build_tree(backend, std::move(clouds[0]), charges.data(), units), {}};
  if (request.queries != nullptr) trees.queries = build_tree(backend, std::move(clouds[1]), nullptr, units);
  return trees;
}

// With no charges or no queries, there is only the rest to check.
inline Report find_no_field(const Request& request) {
  for (const spatial::Points* set : {&request.points, request.queries}) {
    std::array<double, 3> point{};
    for (size_t row = 0; set != nullptr && row < set->count; ++row) {
      if (!set->embed(row, point.data())) spatial::throw_bad_coordinate();
    }
  }
  for (double* result : request.results) std::fill_n(result, request.query_count(), 0.0);
  return {};
}

template <class Backend>
Report find_field(Backend& backend, const Request& request) {
  if (request.points.count == 0 || request.query_count() == 0) return find_no_field(request);
  const Trees<Backend> trees = build_trees(backend, request);
  const Tree<Backend>& queries = trees.queries ? *trees.queries : trees.charges;
  const Units units = trees.units;
  const size_t count = request.query_count();
  const auto is_singular = backend.template filled<uint32_t>(1, 0);
  Results results{{}, queries.rows.data(), is_singular.data()};
  std::vector<decltype(backend.output(request.results[0], count))> outputs;
  for (int which = 0; which < kSums; ++which)
    results.sums[which] = outputs.emplace_back(backend.output(request.results[which], count)).data();

  const Job<Backend> job(backend, trees.charges, queries, results, times_two_to(request.softening, units.length),
                         request.tolerance);
  const Report report = request.sums_every_pair() ? job.sum_all_pairs() : job.sum_expansions();
  if (report.is_singular) return report;
  // The field is minus the gradient. Subtracting from 0 gives no -0.
  backend.for_each(count, [=] ZF_LAMBDA(size_t row) {
    results.sums[0][row] = times_two_to(results.sums[0][row], units.length - units.charge);
    for (int which = 1; which < kSums; ++which)
      results.sums[which][row] = 0 - times_two_to(results.sums[which][row], 2 * units.length - units.charge);
  });
  backend.deliver(outputs);
  return report;
}

}  // namespace zf::field
