#include "cuda/spatial/engine.h"

#include "cuda/spatial/fold.cuh"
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

}  // namespace zf::cuda
