// The catalogue of groups on the GPU, from and to the host's memory. The caller holds a cuda::Session.
#pragma once

#include "base/context.h"
#include "spatial/cluster/catalogue.h"

namespace zf::cuda {

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::cuda
