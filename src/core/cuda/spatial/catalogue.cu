#include "cuda/spatial/catalogue.h"

#include "cuda/spatial/backend.cuh"
#include "spatial/cluster/catalogue_on.h"

namespace zf::cuda {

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
