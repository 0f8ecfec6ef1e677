// The catalogue in batches of groups, for a device that cannot hold all the points.
#pragma once

#include <functional>

#include "base/context.h"
#include "spatial/cluster/catalogue.h"

namespace zf::pieces {

using MakeCatalogue = std::function<spatial::Shapes(const spatial::CatalogueInput&, const spatial::CatalogueColumns&)>;

// Gives `on_device` batches that fit in `bytes`. A group that alone does not fit is summed here.
spatial::Shapes catalogue_in_batches(Context& context, const spatial::CatalogueInput& input,
                                     const spatial::CatalogueColumns& result, size_t bytes,
                                     const MakeCatalogue& on_device);

}  // namespace zf::pieces
