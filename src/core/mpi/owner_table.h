// Which process owns a point that is well inside its cell, as nearly all are, without a walk down the top tree.
//
// The tree's planes cut each axis into intervals, and the point's interval on every axis fixes its cell. Even bins give
// the interval, or say that they are in doubt: near a plane, near the edge of a box, or outside the usual range.
#pragma once

#include "mpi/route.h"
#include "spatial/space/points.h"

namespace zf::mpi {

class OwnerTable {
 public:
  struct Axis {
    double low;  // Values beyond these ends are in doubt.
    double high;
    bool wraps;
    std::vector<double> planes;  // Ascending.
  };

  // Whether the table would be small enough to be quick.
  static bool suits(const std::vector<Axis>& axes);

  // Points within `reach` of a plane or the edge of a box are in doubt.
  OwnerTable(const std::vector<Axis>& axes, double reach, const std::function<int(const double*)>& process_of);

  // Writes the processes of the rows from `first` on. Moves the places of those in doubt to the start of `members`,
  // which has one for each row, and returns their number.
  size_t look_up(const spatial::Points& points, size_t first, Span<uint16_t> members, Destination* processes) const;

 private:
  static constexpr uint64_t kBins = 2048;
  static constexpr uint32_t kInDoubt = 1U << 24;

  struct Bins {
    double low;
    double scale;

    // Adding 2^52 leaves the rounded bin in the low bits. All other values, NaN too, get the bin after the last.
    size_t of(double value) const {
      return smaller(bit_cast<uint64_t>((value - low) * scale + 0x1p52) - bit_cast<uint64_t>(0x1p52), kBins);
    }
  };

  template <size_t kAxes>
  size_t look_up_with(const spatial::Points& points, size_t first, Span<uint16_t> members,
                      Destination* processes) const;

  std::vector<Bins> bins_;
  std::vector<uint32_t> steps_;         // By axis and bin: its interval's offset in `processes_`, or kInDoubt.
  std::vector<Destination> processes_;  // By the intervals of all axes.
};

}  // namespace zf::mpi
