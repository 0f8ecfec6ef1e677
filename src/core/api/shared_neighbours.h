// The entry point of shared_neighbours().
#pragma once

#include "base/context.h"
#include "spatial/queries/shared.h"

namespace zf::api {

// Throws InputError if a link names no point.
void share_neighbours(Context& context, const spatial::SharedRequest& request);

}  // namespace zf::api
