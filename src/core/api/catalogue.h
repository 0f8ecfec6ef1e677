#pragma once

#include "base/context.h"
#include "spatial/catalogue.h"

namespace zf::api {

// Fills `result`, and returns the shapes from which the caller finds the principal axes.
spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::api
