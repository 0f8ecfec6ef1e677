// Keeps groups of points from meeting, so that one search serves them all: see Separation in space.h.
#pragma once

#include "base/context.h"
#include "spatial/space/points.h"

namespace zf::spatial {

// Gives both sets, whose `groups` run from 1 to `group_count`, a space in which those lie apart. `queries` may be null.
void separate_groups(Context& context, Points& points, Points* queries, uint32_t group_count);

}  // namespace zf::spatial
