#pragma once

#include "base/context.h"
#include "spatial/catalogue.h"

namespace zf::cpu {

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::cpu
