#include "cpu/spatial/catalogue.h"

#include "cpu/spatial/backend.h"
#include "spatial/cluster/catalogue_on.h"

namespace zf::cpu {

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result) {
  SpatialBackend backend(context);
  return spatial::make_catalogue(backend, input, result);
}

}  // namespace zf::cpu
