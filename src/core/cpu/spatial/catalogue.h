// The catalogue of groups on the CPU. Groups must be numbered from the largest to the smallest.
#pragma once

#include "base/context.h"
#include "spatial/cluster/catalogue.h"

namespace zf::cpu {

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::cpu
