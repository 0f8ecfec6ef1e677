// An engine for jobs that another engine has no memory for. The host cuts them up, and puts the results together.
#pragma once

#include <memory>

#include "base/context.h"
#include "spatial/engine.h"

namespace zf::pieces {

// The most that the other engine is given at once.
struct PieceLimits {
  size_t points;  // And as many queries.
  size_t pairs;   // Of a radius search, beyond those of one query.
};

// It keeps no tree, and finds no spanning tree.
std::unique_ptr<spatial::Engine> engine_in_pieces(Context& context, spatial::Engine& engine, PieceLimits limits);

}  // namespace zf::pieces
