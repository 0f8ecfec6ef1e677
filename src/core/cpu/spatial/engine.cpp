#include "cpu/spatial/engine.h"

#include "cpu/spatial/fold.h"
#include "spatial/engine_on.h"

namespace zf::cpu {

std::unique_ptr<spatial::Engine> spatial_engine(Context& context) {
  return std::make_unique<spatial::EngineOn<SpatialBackend>>(context);
}

}  // namespace zf::cpu
