// A process does not work on its own input. All the points are dealt out by the cells of the top tree, so that each
// process has a compact part of space: its share.
#pragma once

#include "mpi/top_tree.h"
#include "spatial/space/point_table.h"

namespace zf::mpi {

using spatial::PointTable;

// A process's share, in the order of the rows of all processes, so that the search breaks ties as one process would.
class Share {
 public:
  // The route flags the points within `border_length` of another cell, unless that is negative.
  Share(Communicator& world, const TopTree& top, const spatial::Points& input, double border_length = -1);

  // From the input's points to the share's.
  const Route& route() const { return route_; }
  const spatial::Points& points() const { return table_.points(); }
  void free_coordinates() { table_ = PointTable(points(), 0); }

 private:
  Route route_;
  PointTable table_;
};

}  // namespace zf::mpi
