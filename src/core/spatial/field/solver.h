// The two ways to a field, in one precision: summing every pair, and the fast multipole method.
#pragma once

#include "spatial/field/passes.h"

namespace zf::field {

// The shares of a call's work that are done when a pass begins and ends.
struct Stage {
  double begin = 0;
  double end = 0;

  double share_at(double part) const { return begin + (end - begin) * part; }
};

// Completes the local expansion of a target with its parent's.
template <class Real>
ZF_HD void inherit(Local<Real> above, const Ball& parent, const Ball& target, Local<Real>& local) {
  constexpr int kDegree = Local<Real>::kDegree;
  const double inverse = inverse_or_zero(parent.radius);
  Real shift[3];
  for (int axis = 0; axis < 3; ++axis)
    shift[axis] = static_cast<Real>((target.centre[axis] - parent.centre[axis]) * inverse);
  const Real potential = above.terms[0];
  above.terms[0] = 0;
  shift_terms<kDegree, 1>(shift, above.terms);
  above.terms[0] = fused(above.terms[0], static_cast<Real>(parent.radius), potential);
  change_unit<kDegree>(static_cast<Real>(target.radius * inverse), 1, above.terms);
  ZF_UNROLL
  for (int term = 0; term < terms_up_to(kDegree); ++term) local.terms[term] += above.terms[term];
}

template <class Real, class Backend>
class Solver {
 public:
  template <class T>
  using Array = typename Backend::template Array<T>;

  // `tiles` are those of Sources.
  Solver(Backend& backend, const Tree<Backend>& charges, const Charge<Real>* tiles, const Tree<Backend>& queries,
         double softening, double tolerance)
      : backend_(backend),
        charge_tree_(charges),
        query_tree_(queries),
        sources_{charges.balls.data(), charges.points.data(), tiles, nullptr, nullptr, softening * softening},
        queries_{queries.points.data(), &queries == &charges, kIsSingle<Real> ? 4e-7 / tolerance : 0} {}

  // DirectPass's values for the queries at some positions, value by value.
  Array<double> sum_pairs(const uint32_t* positions, uint32_t count, Stage stage) const {
    DirectPass<Real> pass = direct_pass(positions, count);
    const size_t values = size_t{count} * DirectPass<Real>::kValues;
    const uint32_t slices = pass.slices();
    const auto part_array = backend_.template array<double>(values * slices);
    const double* parts = pass.parts = part_array.data();
    backend_.run(pass, pass.packets() * slices, stage);
    auto total_array = backend_.template array<double>(values);
    double* totals = total_array.data();
    backend_.for_each(values, [=] ZF_LAMBDA(size_t value) {
      double total = 0;
      ZF_UNROLL_PAIRS
      for (uint32_t slice = 0; slice < slices; ++slice) total += parts[slice * values + value];
      totals[value] = total;
    });
    return total_array;
  }

  // In batches, whose partial sums take about as much memory as the points.
  void sum_all_pairs(const Results& results) const {
    const size_t count = query_tree_.points.size();
    const size_t items = query_tree_.leaves.size() + charge_tree_.leaves.size();
    const size_t batch = divide_up(items, direct_pass(nullptr, 0).slices()) * kLanes;
    const auto position_array = spatial::rows_in_order(backend_, count);
    const auto share = [&](size_t done) { return static_cast<double>(done) / static_cast<double>(count); };
    for (size_t first = 0; first < count && backend_.to_host(results.is_singular, 1)[0] == 0; first += batch) {
      const auto size = static_cast<uint32_t>(smaller(batch, count - first));
      const auto total_array = sum_pairs(position_array.data() + first, size, {share(first), share(first + size)});
      const double* totals = total_array.data();
      backend_.for_each(size_t{size} * kSums, [=] ZF_LAMBDA(size_t at) {
        results.write(static_cast<int>(at / size), static_cast<uint32_t>(first + at % size), totals[at]);
      });
    }
  }

  // Tier by tier from the top, each target expands what is far from it, and leaves the rest to its children.
  void sum_expansions(const Rule<Real>& rule, const Results& results) const {
    const auto moments = find_moments(backend_, charge_tree_, sources_.tiles);
    Tier<Real> tier{sources_, rule, query_tree_.balls.data(), nullptr, nullptr, nullptr, nullptr};
    tier.sources.moments = moments.data();
    tier.sources.no_moments = moments.data() + moments.size() - 1;

    Expanded above{{}, {}, backend_.to_array(std::vector<uint64_t>{0, 1}), backend_.template filled<uint32_t>(1, 0)};
    for (const std::vector<Target>& targets : query_tree_.outline.tiers) {
      const auto count = static_cast<uint32_t>(targets.size());
      auto target_array = backend_.to_array(targets);
      tier.targets = target_array.data();
      Expanded next = expand(tier, count, above, {0.1, 0.1});
      backend_.exclusive_sum(next.list_begin.data(), count + 1);
      next.lists = backend_.template array<uint32_t>(backend_.to_host(next.list_begin.data() + count, 1)[0]);
      backend_.run(ListPass<Real>{tier, next.list_begin.data(), next.lists.data()}, count, {0.1, 0.1});
      next.targets = std::move(target_array);
      above = std::move(next);
    }

    const auto count = static_cast<uint32_t>(query_tree_.leaves.size());
    tier.targets = query_tree_.leaves.data();
    tier.queries = queries_.points;
    const Expanded leaves = expand(tier, count, above, {0.1, 0.5});
    backend_.run(NearPass<Real>{tier, queries_, leaves.locals.data(), results}, count, {0.5, 1});
  }

  // The rest is meant to be private, but nvcc allows no device lambda in a private member.
  struct Expanded {
    Array<Target> targets;
    Array<Local<Real>> locals;
    Array<uint64_t> list_begin;
    Array<uint32_t> lists;
  };

  // Points `tier` to the lists from above. The result has the local expansions, and the lengths of the lists to come.
  Expanded expand(Tier<Real>& tier, uint32_t count, const Expanded& above, Stage stage) const {
    tier.list_begin = above.list_begin.data();
    tier.lists = above.lists.data();
    Expanded next{
        {}, backend_.template array<Local<Real>>(count), backend_.template filled<uint64_t>(count + 1, 0), {}};
    Local<Real>* locals = next.locals.data();
    backend_.run(FarPass<Real>{tier, locals, next.list_begin.data()}, count, stage);
    if (above.targets.size() == 0) return next;
    const Ball* balls = tier.balls;
    const Target* targets = tier.targets;
    const Target* parents = above.targets.data();
    const Local<Real>* parent_locals = above.locals.data();
    backend_.for_each_task(count, [=] ZF_LAMBDA(size_t at) {
      const Target target = targets[at];
      inherit(parent_locals[target.parent], balls[parents[target.parent].node], balls[target.node], locals[at]);
    });
    return next;
  }

 private:
  DirectPass<Real> direct_pass(const uint32_t* positions, uint32_t count) const {
    const auto& leaves = charge_tree_.leaves;
    return {sources_, leaves.data(), static_cast<uint32_t>(leaves.size()), queries_, positions, count, nullptr};
  }

  Backend& backend_;
  const Tree<Backend>& charge_tree_;
  const Tree<Backend>& query_tree_;
  Sources<Real> sources_;
  Queries queries_;
};

}  // namespace zf::field
