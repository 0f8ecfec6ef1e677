// The spatial functions as the CPU runs them: the Engine, whose context must outlive it, and the three that search no
// tree. Their steps are those in spatial/, which both backends share.
#pragma once

#include <memory>

#include "base/context.h"
#include "spatial/cluster/catalogue.h"
#include "spatial/cluster/linkage.h"
#include "spatial/engine.h"
#include "spatial/queries/shared.h"

namespace zf::cpu {

std::unique_ptr<spatial::Engine> spatial_engine(Context& context);

void share_neighbours(Context& context, const spatial::SharedRequest& request);
void link_edges(Context& context, const spatial::LinkageRequest& request);

spatial::Shapes catalogue(Context& context, const spatial::CatalogueInput& input,
                          const spatial::CatalogueColumns& result);

}  // namespace zf::cpu
