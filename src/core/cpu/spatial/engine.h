// The spatial engine that runs on the CPU. The context must outlive it.
#pragma once

#include <memory>

#include "base/context.h"
#include "spatial/cluster/linkage.h"
#include "spatial/engine.h"
#include "spatial/queries/shared.h"

namespace zf::cpu {

std::unique_ptr<spatial::Engine> spatial_engine(Context& context);

void share_neighbours(Context& context, const spatial::SharedRequest& request);
void link_edges(Context& context, const spatial::LinkageRequest& request);

}  // namespace zf::cpu
