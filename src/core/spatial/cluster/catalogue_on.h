// The steps of the catalogue, written once for a Backend as in spatial/engine_on.h.
//
// Members are sorted by group, and each group is cut into blocks. Its sum merges the sums of its blocks in order. The
// order of additions thus depends on the group alone, and no thread has much to do even if one group holds every point.
#pragma once

#include <algorithm>

#include "spatial/cluster/moments.h"
#include "spatial/sorted.h"

namespace zf::spatial {

template <class Backend>
struct GroupOrder {
  template <class T>
  using Array = typename Backend::template Array<T>;

  Array<uint32_t> group_of;  // From 0, for each place in the order. Points in no group come last.
  Array<uint32_t> rows;
  Array<uint32_t> starts;  // Of each group, and then of the points in none.
  uint32_t groups = 0;
  uint32_t plural = 0;  // How many groups have two or more points; they are the first.
  uint32_t members = 0;
};

template <class Backend>
GroupOrder<Backend> sort_by_group(Backend& backend, const int32_t* group, size_t count, uint32_t groups) {
  GroupOrder<Backend> order{backend.template array<uint32_t>(count), backend.template array<uint32_t>(count),
                            backend.template array<uint32_t>(size_t{groups} + 1), groups};
  uint32_t* keys = order.group_of.data();
  uint32_t* rows = order.rows.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t row) {
    keys[row] = group[row] == kMissingInteger ? groups : group[row] - 1;
    rows[row] = static_cast<uint32_t>(row);
  });
  backend.sort_pairs(order.group_of, order.rows, bit_width(groups));

  find_key_starts(backend, order.group_of.data(), count, groups, order.starts.data());
  order.members = backend.to_host(order.starts.data() + groups, 1)[0];
  return order;
}

// Writes the groups' sizes, and finds how many have two or more points.
template <class Backend>
void measure_groups(Backend& backend, GroupOrder<Backend>& order, int32_t* sizes) {
  const uint32_t groups = order.groups;
  const uint32_t* starts = order.starts.data();
  const auto flag_array = backend.template array<uint8_t>(groups);
  uint8_t* flags = flag_array.data();
  // Sizes that never rise and end above 0 have at most one step that is flagged: the one from plural to single.
  backend.for_each(groups, [=] ZF_LAMBDA(size_t group) {
    const uint32_t size = starts[group + 1] - starts[group];
    const uint32_t next_size = group + 1 < groups ? starts[group + 2] - starts[group + 1] : 1;
    sizes[group] = static_cast<int32_t>(size);
    flags[group] = size < next_size || (size > 1 && next_size <= 1) ? 1 : 0;
  });
  const auto steps = backend.flagged_indices(flags, groups);
  if (steps.size() == 0) return;
  const uint32_t step = backend.to_host(steps.data(), 1)[0];
  const std::vector<int32_t> around = backend.to_host(sizes + step, smaller<size_t>(2, groups - step));
  if (steps.size() > 1 || around.front() < around.back()) {
    throw InputError("The groups are damaged: they are not numbered from the largest to the smallest.");
  }
  order.plural = step + 1;
}

// Runs one of the passes of moments.h over all groups of two or more points.
template <class Backend, class Pass>
void run_pass(Backend& backend, const GroupOrder<Backend>& order, const Pass& pass) {
  using Sum = typename Pass::Sum;
  const auto block_array = backend.template array<Sum>(order.members / kMembersPerBlock);
  Sum* blocks = block_array.data();
  const uint32_t* group_of = order.group_of.data();
  // Whole blocks are summed first. At most one starts in each aligned run of as many members, and covers its end.
  backend.for_each_task(block_array.size(), [=] ZF_LAMBDA(size_t run) {
    const size_t last = (run + 1) * kMembersPerBlock - 1;
    const uint32_t group = group_of[last];
    const size_t first = last - (last - pass.starts[group]) % kMembersPerBlock;
    if (first + kMembersPerBlock > pass.starts[group + 1]) return;
    blocks[run] = sum_block(pass, group, first, first + kMembersPerBlock);
  });
  backend.for_each_task(order.plural, [=] ZF_LAMBDA(size_t group) {
    const size_t end = pass.starts[group + 1];
    size_t first = pass.starts[group];
    Sum sum{};
    for (; first + kMembersPerBlock <= end; first += kMembersPerBlock)
      pass.merge(sum, blocks[first / kMembersPerBlock]);
    pass.merge(sum, sum_block(pass, group, first, end));
    pass.finish(sum, group);
  });
}

// Runs a pass over groups that the backend holds whole.
struct WholePass {
  template <class Backend, class Pass>
  void operator()(Backend& backend, const GroupOrder<Backend>& order, const Pass& pass) const {
    run_pass(backend, order, pass);
  }
};

template <class Backend>
void describe_singles(Backend& backend, const GroupOrder<Backend>& order, const Members& members) {
  const size_t plural = order.plural;
  backend.for_each(order.groups - plural, [=] ZF_LAMBDA(size_t single) { members.describe_single(plural + single); });
}

template <class Backend, class Run>
void find_moments(Backend& backend, const GroupOrder<Backend>& order, const Members& members, Run run) {
  const bool wraps = std::any_of(members.along.begin(), members.along.end(), [](Axis axis) { return axis.wraps(); });
  if (wraps || members.lattice.rank > 0) run(backend, order, FindCuts{members});
  run(backend, order, FindCentres{members});
  run(backend, order, FindSpreads{members});
  describe_singles(backend, order, members);
}

// Puts a column in the order of the members. A value without weight is left out, as it may be missing.
template <class Backend>
void gather_column(Backend& backend, const GroupOrder<Backend>& order, const double* column, const double* weights,
                   double* gathered) {
  const uint32_t* rows = order.rows.data();
  backend.for_each(order.members, [=] ZF_LAMBDA(size_t member) {
    const double value = column[rows[member]];
    gathered[member] = weights != nullptr && weights[member] == 0 && !(fabs(value) < kInfinity) ? 0 : value;
  });
}

template <class Backend>
void gather_points(Backend& backend, const GroupOrder<Backend>& order, const Points& points, double* gathered) {
  const auto addresses = backend.to_array(points.columns);
  const auto along = backend.to_array(points.space.along());
  const int axes = points.axes();
  const Embedding embedding = points.space.embedding(addresses.data(), nullptr, along.data(), axes);
  const uint32_t* rows = order.rows.data();
  backend.for_each(order.members,
                   [=] ZF_LAMBDA(size_t member) { embedding.embed(rows[member], gathered + member * axes); });
}

// The columns of `input` are in the backend's memory.
template <class Backend, class Run = WholePass>
Shapes make_catalogue(Backend& backend, const CatalogueInput& input, const CatalogueColumns& result, Run run = {}) {
  const uint32_t groups = input.groups;
  GroupOrder<Backend> order = sort_by_group(backend, input.group, input.points.count, groups);
  const auto sizes = backend.output(result.size, groups);
  measure_groups(backend, order, sizes.data());
  backend.deliver(sizes);

  const Space& space = input.points.space;
  const int axes = space.axes();
  const auto coordinates = backend.template array<double>(size_t{order.members} * axes);
  const auto weights = backend.template array<double>(input.weights != nullptr ? order.members : 0);
  const auto frames = backend.template array<GroupFrame>(order.plural);
  Members members{order.starts.data(), coordinates.data(), nullptr, frames.data(), axes, space.surface(), {}, {}};
  if (input.weights != nullptr) {
    gather_column(backend, order, input.weights, nullptr, weights.data());
    members.weights = weights.data();
  }

  std::vector<decltype(backend.output(result.mass, groups))> outputs;
  const auto output = [&](double* column, size_t count) {
    return outputs.emplace_back(backend.output(column, count)).data();
  };
  const auto compute_and_deliver = [&] {
    find_moments(backend, order, members, run);
    backend.deliver(outputs);
    outputs.clear();
  };

  Shapes shapes(size_t{order.plural} * triangle_size(axes));
  gather_points(backend, order, input.points, coordinates.data());
  std::copy_n(space.along().begin(), axes, members.along.begin());
  members.lattice = space.lattice();
  members.out = {{},
                 output(result.r_rms, groups),
                 output(result.r_max, groups),
                 output(result.mass, groups),
                 output(shapes.data(), shapes.size())};
  for (int axis = 0; axis < axes; ++axis) members.out.centre[axis] = output(result.centre[axis], groups);
  compute_and_deliver();

  members.axes = 1;
  members.surface = Surface::kFlat;
  members.along = {};
  members.lattice = {};
  for (size_t value = 0; value < input.values.size(); ++value) {
    gather_column(backend, order, input.values[value], members.weights, coordinates.data());
    members.out = {{output(result.means[value], groups)}, output(result.deviations[value], groups), {}, {}, {}};
    compute_and_deliver();
  }
  return shapes;
}

}  // namespace zf::spatial
