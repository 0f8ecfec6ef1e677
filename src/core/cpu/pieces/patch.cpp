#include "cpu/pieces/patch.h"

namespace zf::cpu {
namespace {

template <class Body>
void for_each_copied(Context& context, size_t count, Body body) {
  parallel_for(context, count, size_t{1} << 13, [&](size_t begin, size_t end, int) {
    for (size_t at = begin; at < end; ++at) body(at);
  });
}

void copy_point(const Patch& from, size_t place, size_t axes, const Patch& to, size_t at) {
  for (size_t axis = 0; axis < axes; ++axis) to.at(at, axis) = from.at(place, axis);
  to.rows[at] = from.rows[place];
}

}  // namespace

Patch copy_selected(Context& context, const Selection& selection) {
  const size_t axes = selection.patch->axes();
  Patch copy(selection.places.size(), axes);
  for_each_copied(context, copy.size(),
                  [&](size_t at) { copy_point(*selection.patch, selection.places[at], axes, copy, at); });
  return copy;
}

Patch join_patches(Context& context, const std::vector<const Patch*>& patches) {
  std::vector<size_t> starts = {0};
  size_t axes = 0;
  for (const Patch* patch : patches) {
    starts.push_back(starts.back() + patch->size());
    axes = larger(axes, patch->axes());
  }
  HostArray<uint32_t> rows(starts.back());
  HostArray<uint32_t> order(starts.back());
  for (size_t part = 0; part < patches.size(); ++part) {
    std::copy(patches[part]->rows.begin(), patches[part]->rows.end(), rows.begin() + starts[part]);
  }
  std::iota(order.begin(), order.end(), 0);
  if (!std::is_sorted(rows.begin(), rows.end())) sort_pairs(context, rows, order);
  Patch joined(order.size(), axes);
  for_each_copied(context, joined.size(), [&](size_t at) {
    const size_t part = std::upper_bound(starts.begin(), starts.end(), order[at]) - starts.begin() - 1;
    copy_point(*patches[part], order[at] - starts[part], axes, joined, at);
  });
  return joined;
}

}  // namespace zf::cpu
