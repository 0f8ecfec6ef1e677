#include "cpu/spatial/engine.h"

#include "cpu/spatial/fold.h"
#include "cpu/spatial/screen.h"
#include "spatial/cluster/catalogue_on.h"
#include "spatial/cluster/linkage_on.h"
#include "spatial/engine_on.h"
#include "spatial/queries/shared_on.h"

namespace zf::cpu {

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
  SpatialBackend backend(context);
  return spatial::make_catalogue(backend, input, result);
}

}  // namespace zf::cpu
