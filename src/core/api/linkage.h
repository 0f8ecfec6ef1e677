// The entry point for what is made of a spanning tree's edges.
#pragma once

#include "base/context.h"
#include "spatial/cluster/linkage.h"

namespace zf::api {

void link_edges(Context& context, const spatial::LinkageRequest& request);

}  // namespace zf::api
