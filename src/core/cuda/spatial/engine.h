// The spatial functions as a GPU runs them, from and to the host's memory: the Engine, and the three that search no
// tree. Every call but Engine::has_tree() needs a cuda::Session.
#pragma once

#include <memory>

#include "base/context.h"
#include "spatial/cluster/catalogue.h"
#include "spatial/cluster/linkage.h"
#include "spatial/engine.h"
#include "spatial/queries/shared.h"

namespace zf::cuda {

std::unique_ptr<spatial::Engine> spatial_engine(Context& context);

void share_neighbours(Context& context, const spatial::SharedRequest& request);
void link_edges(Context& context, const spatial::LinkageRequest& request);

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::cuda
