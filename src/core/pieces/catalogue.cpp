// A group's sums depend on its own members and their order alone, so batches change no bit.
#include "pieces/catalogue.h"

#include "cpu/spatial/backend.h"
#include "cpu/spatial/engine.h"
#include "spatial/cluster/catalogue_on.h"

namespace zf::pieces {
namespace {

using spatial::CatalogueInput;
using Order = spatial::GroupOrder<cpu::SpatialBackend>;

// The members of the groups from `first` up to `end`, numbered anew.
struct Batch {
  CatalogueInput input;
  HostArray<int32_t> group;
  std::vector<HostArray<double>> storage;

  Batch(Context& context, CatalogueInput all, const Order& order, uint32_t first, uint32_t end)
      : input(std::move(all)), group(order.starts[end] - order.starts[first]) {
    const uint32_t* rows = &order.rows[order.starts[first]];
    const uint32_t* group_of = &order.group_of[order.starts[first]];
    parallel_each(context, group.size(),
                  [&](size_t at) { group[at] = static_cast<int32_t>(group_of[at] - first + 1); });
    const auto gather = [&](const double*& column) {
      double* into = storage.emplace_back(group.size()).data();
      parallel_each(context, group.size(), [=](size_t at) { into[at] = column[rows[at]]; });
      column = into;
    };
    for (const double*& column : input.points.columns) gather(column);
    for (const double*& column : input.values) gather(column);
    if (input.weights != nullptr) gather(input.weights);
    input.points.count = group.size();
    input.group = group.data();
    input.groups = end - first;
  }
};

// The most bytes that a member takes on the device: its columns, its entry in the sort, and its share of its group's
// results, which is greatest in a group of one or of two.
size_t bytes_per_member(const CatalogueInput& input) {
  const size_t axes = input.points.axes();
  const size_t shape = sizeof(double) * spatial::triangle_size(input.points.axes()) + sizeof(spatial::GroupFrame);
  return sizeof(double) * (3 * axes + input.values.size() + 5) + 32 + shape / 2;
}

}  // namespace

spatial::Shapes catalogue_in_batches(Context& context, const CatalogueInput& input,
                                     const spatial::CatalogueColumns& result, size_t bytes,
                                     const MakeCatalogue& on_device) {
  cpu::SpatialBackend host(context);
  Order order = spatial::sort_by_group(host, input.group, input.points.count, input.groups);
  spatial::measure_groups(host, order, result.size);
  spatial::Shapes shapes(size_t{order.plural} * spatial::triangle_size(input.points.axes()));
  double* next_shape = shapes.data();
  const size_t capacity = bytes / bytes_per_member(input);
  for (uint32_t first = 0, end = 0; first < input.groups; first = end) {
    const uint32_t* beyond = std::upper_bound(&order.starts[first], order.starts.end(), order.starts[first] + capacity);
    const auto fitting = static_cast<uint32_t>(beyond - order.starts.data() - 1);
    end = larger(fitting, first + 1);
    const Batch batch(context, input, order, first, end);
    const spatial::CatalogueColumns rows = spatial::from_row(result, first);
    const spatial::Shapes found =
        fitting > first ? on_device(batch.input, rows) : cpu::catalogue(context, batch.input, rows);
    next_shape = std::copy(found.begin(), found.end(), next_shape);
  }
  return shapes;
}

}  // namespace zf::pieces
