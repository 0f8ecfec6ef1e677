// Friends-of-friends in pieces. Each piece is linked alone, and then its outer points with those of the others, which
// unites the groups that cross a border. A point's slot is its place among all the patches, laid end to end.
#pragma once

#include "pieces/borders.h"

namespace zf::pieces {

class PieceGroups {
 public:
  // Links the points within `limit`, a square. `points` has a patch for each piece of the partition.
  PieceGroups(Context& context, spatial::Engine& engine, const Partition& partition, const std::vector<Patch>& points,
              double limit);

  // As Engine::leaders(), for the rows that the patches hold. `sizes` may be null.
  void write_leaders(uint32_t* first_rows, uint32_t* sizes) const;

  // As Engine::friends(), if the patches are the partition's own points.
  void number(uint32_t min_size, spatial::GroupColumns result) const;

 private:
  void link_piece(size_t piece) const;
  void link_shells();
  void link_between(const Patch& a, const Patch& b);
  void link_patch(const Patch& patch);
  uint32_t absorb(uint32_t slot, uint32_t other) const;
  void settle_absorbed() const;
  uint32_t row_of(uint32_t slot) const;

  Context& context_;
  spatial::Engine& engine_;
  const Partition& partition_;
  const std::vector<Patch>& points_;
  double limit_;
  std::vector<uint32_t> first_slots_;
  // By slot: the first point of its group within its piece. That one leads on to the first of the whole group.
  HostArray<uint32_t> leaders_;
  HostArray<uint32_t> sizes_;       // By slot: its group's size if it is the first of the group, and otherwise 0.
  std::vector<uint32_t> absorbed_;  // The slots that are first within their piece, but not in the whole group.
};

}  // namespace zf::pieces
