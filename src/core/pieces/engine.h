// An Engine for jobs that do not fit a GPU. The host cuts the points into pieces of space (partition.h), and gives the
// GPU's engine one piece at a time, and then the points of other pieces that are within its reach (borders.h). It
// merges the results into those that the whole job would have had.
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

// `engine` does the searching, and must outlive the result. That keeps no tree between calls, and throws MemoryError if
// it is asked for a spanning tree or HDBSCAN.
std::unique_ptr<spatial::Engine> engine_in_pieces(Context& context, spatial::Engine& engine, PieceLimits limits);

}  // namespace zf::pieces
