// The entry point for the dendrogram of a spanning tree and the sizes of its largest groups: it picks a device.
#pragma once

#include "base/context.h"
#include "spatial/cluster/linkage.h"

namespace zf::api {

void link_edges(Context& context, const spatial::LinkageRequest& request);

}  // namespace zf::api
