// The top of the tree, which all processes know: z-order cells, the owner of each, and the boxes of their points.
//
// The cells come from a sample of all points. A cell is halved, at the highest power of two by which its samples differ
// on any axis, until no process's equal share of the sample ends inside it. That is z-order at full resolution, so an
// outlier does no harm. Identical points always share a cell.
#pragma once

#include "mpi/owner_table.h"
#include "spatial/space/points.h"

namespace zf::mpi {

// Points that may have a neighbour on another process, once for each such process.
struct Crossings {
  std::vector<uint32_t> points;
  std::vector<Destination> processes;
};

class TopTree {
 public:
  TopTree(Communicator& world, const spatial::Points& points);

  // Each point's process, with kFlag if it is within `length` of its cell's edge and that is not negative.
  HostArray<Destination> assign(const spatial::Points& points, double length) const;

  // Exchanges the boxes round some points of this process's cells.
  void exchange_boxes(const spatial::Points& own);

  // For points of this process's cells: the other processes that have a box within length_of(point).
  Crossings crossings(const spatial::Points& own, const std::function<double(size_t)>& length_of) const;

 private:
  struct Node {
    int axis = 0;
    double plane = 0;        // Points below it go to the first child.
    size_t first_child = 0;  // 0 in a cell. The second child comes next.
    size_t cell = 0;
  };
  // A side of a cell beyond which there may be others.
  struct Wall {
    int axis;
    double place;
  };
  struct Cell {
    int process;
    std::vector<Wall> walls;
  };
  struct Block;
  using Members = Span<uint16_t>;
  using Visit = std::function<void(size_t cell, const Block&, Members)>;
  // Gets a block's first row and a place for each row, and returns the members that are still to be located.
  using Shortcut = std::function<Members(size_t first, Members)>;

  std::vector<double> gather_sample(const spatial::Points& points) const;
  void split(size_t node, Span<const double*> samples, size_t before, size_t total, std::vector<double>& region);
  void locate(const spatial::Points& points, const Visit& visit, const Shortcut& shortcut = {}) const;
  void descend(size_t node, Block& block, Members members, const Visit& visit) const;
  void describe_axes(Span<const double*> samples);
  int process_of(const double* point) const;
  double reach_of(double length) const;
  bool is_near_face(const Block& block, size_t member, double reach) const;
  bool box_is_near(size_t node, const Block& block, size_t member, double reach) const;

  Communicator& world_;
  int axes_;
  spatial::Space space_;
  spatial::Lattice lattice_ = space_.lattice();
  double wrap_error_ = space_.wrap_error();
  std::vector<Node> nodes_;
  std::vector<OwnerTable::Axis> table_axes_;
  std::vector<Cell> cells_;    // In z-order, and so in the order of the processes.
  std::vector<double> boxes_;  // By node and axis, the low and high ends of the other processes' points.
};

}  // namespace zf::mpi
