#include "cuda/spatial/engine.h"

#include "cuda/spatial/fold.cuh"
#include "spatial/cluster/catalogue_on.h"
#include "spatial/cluster/linkage_on.h"
#include "spatial/engine_on.h"
#include "spatial/queries/shared_on.h"

namespace zf::cuda {

SpatialBackend::Columns SpatialBackend::read_columns(const spatial::Points& points) {
  Columns columns{{}, Array<double>(points.count * points.columns.size())};
  std::vector<Copy> copies;
  for (const double* column : points.columns) {
    double* address = columns.values.data() + copies.size() * points.count;
    copies.push_back(copy_of(address, column, points.count));
    columns.addresses.push_back(address);
  }
  upload(copies);
  return columns;
}

// A few ordinals at a time, so that no second copy of the result is needed.
template <class T>
void SpatialBackend::deliver_by_ordinal(const Output<T>& output, uint32_t ordinals) const {
  constexpr size_t kSectorBytes = 32;
  constexpr size_t kStagingBytes = size_t{32} << 20;
  const size_t queries = output.values.size() / ordinals;
  if (queries == 0) return;
  const size_t group = smaller<size_t>(ordinals, larger(kSectorBytes, kStagingBytes / queries) / sizeof(T));
  const Array<T> staging(queries * group);
  const T* by_query = output.data();
  T* by_ordinal = staging.data();
  prepare_download({output.copy()});
  for (size_t first = 0; first < ordinals; first += group) {
    const size_t count = smaller(group, ordinals - first);
    for_each(queries, [=] ZF_LAMBDA(size_t query) {
      for (size_t ordinal = 0; ordinal < count; ++ordinal)
        by_ordinal[ordinal * queries + query] = by_query[query * ordinals + first + ordinal];
    });
    download({copy_of(output.destination + first * queries, by_ordinal, count * queries)});
  }
}

std::unique_ptr<spatial::Engine> spatial_engine(Context& context) {
  return std::make_unique<spatial::EngineOn<SpatialBackend>>(context);
}

void share_neighbours(Context& context, const spatial::SharedRequest& request) {
  SpatialBackend backend(context);
  spatial::share_neighbours(backend, request);
}

void link_edges(Context& context, const spatial::LinkageRequest& request) {
  SpatialBackend backend(context);
  spatial::link_edges(backend, request);
}

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result) {
  const size_t count = input.points.count;
  spatial::CatalogueInput on_device = input;
  const DeviceArray<int32_t> group(count);
  on_device.group = group.data();
  std::vector<Copy> copies{copy_of(group.data(), input.group, count)};
  std::vector<DeviceArray<double>> columns;
  const auto move_to_device = [&](const double*& column) {
    copies.push_back(copy_of(columns.emplace_back(count).data(), column, count));
    column = columns.back().data();
  };
  for (const double*& column : on_device.points.columns) move_to_device(column);
  for (const double*& column : on_device.values) move_to_device(column);
  if (input.weights != nullptr) move_to_device(on_device.weights);
  upload(copies);

  SpatialBackend backend(context);
  return spatial::make_catalogue(backend, on_device, result);
}

}  // namespace zf::cuda
