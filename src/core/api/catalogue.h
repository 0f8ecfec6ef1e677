// The entry point for the catalogue of groups: it picks a device. Input and results are in the caller's memory.
#pragma once

#include "base/context.h"
#include "spatial/cluster/catalogue.h"

namespace zf::api {

// Fills `result`, and returns the shapes from which the caller finds the principal axes.
spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::api
