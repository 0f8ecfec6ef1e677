// Pairs by bins of distance on the CPU. A node that lies wholly in one bin is counted without a look inside.
#include "cpu/spatial/backend.h"
#include "cpu/spatial/walk.h"
#include "spatial/queries/pair_search.h"

namespace zf::cpu {

using spatial::TreeView;

namespace {

struct PairCounter : WithinLimit {
  const Walker& walker;
  const spatial::PairSearch& search;
  const double* point;
  uint32_t first_position;
  uint64_t* slots;
  uint32_t least_slot = 0;
  uint32_t most_slot = 0;

  bool enter(uint32_t node, double least) {
    const TreeView& tree = walker.tree();
    const spatial::Node& range = tree.nodes[node];
    if (range.end <= first_position) return false;
    least_slot = search.slot(least);
    most_slot = search.slot(tree.metric.greatest_square({point, point}, tree.box(node)), least_slot, search.bins + 1);
    if (least_slot < most_slot) return true;
    slots[least_slot] += range.end - larger(range.begin, first_position);
    return false;
  }

  // A leaf spans few bins, so each limit in turn takes the points within it.
  void visit(uint32_t leaf) const {
    const spatial::Node& range = walker.tree().nodes[leaf];
    Squares squares;
    uint32_t rest = ~low_bits(first_position - smaller(first_position, range.begin)) & low_bits(range.size());
    if (most_slot - least_slot > 4) {
      for (rest &= walker.measure(range, point, limit, squares); rest != 0; rest &= rest - 1) {
        ++slots[search.slot(squares[lowest_bit(rest)], least_slot, most_slot)];
      }
      return;
    }
    for (uint32_t slot = least_slot; slot < most_slot; ++slot) {
      const uint32_t taken = rest & walker.measure(range, point, search.limits[slot], squares);
      slots[slot] += count_bits(taken);
      rest &= ~taken;
    }
    slots[most_slot] += count_bits(rest);
  }
};

}  // namespace

void SpatialBackend::count_pairs(const TreeView& tree, const TreeView& queries,
                                 const spatial::PairSearch& search) const {
  const Walker walker(context_, tree);
  // A slot below the bins and one above, and a cache line between the workers.
  const size_t stride = size_t{search.bins} + 2 + 8;
  std::vector<uint64_t> slots(stride * context_.threads);
  for_points(context_, queries, [&](uint32_t position, const double* point, int worker) {
    PairCounter counter{{search.limits[search.bins]}, walker, search, point, search.same_points ? position + 1 : 0,
                        &slots[worker * stride]};
    walker.walk({point, point}, counter);
  });
  for (size_t first = 0; first < slots.size(); first += stride) {
    for (uint32_t bin = 0; bin < search.bins; ++bin) search.totals[bin] += slots[first + bin + 1];
  }
}

}  // namespace zf::cpu
