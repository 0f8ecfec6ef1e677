#include "pieces/patch.h"

namespace zf::pieces {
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

// Some points of a patch: those at `places`, or the first if that is null.
struct Part {
  const Patch* patch;
  const uint32_t* places;
  size_t count;

  size_t place(size_t at) const { return places == nullptr ? at : places[at]; }
};

Patch join(Context& context, const std::vector<Part>& parts) {
  std::vector<size_t> starts = {0};
  size_t axes = 0;
  for (const Part& part : parts) {
    starts.push_back(starts.back() + part.count);
    axes = larger(axes, part.patch->axes());
  }
  HostArray<uint32_t> rows(starts.back());
  HostArray<uint32_t> order(starts.back());
  parallel_for(context, parts.size(), 1, [&](size_t index, size_t, int) {
    for (size_t at = 0; at < parts[index].count; ++at) {
      rows[starts[index] + at] = parts[index].patch->rows[parts[index].place(at)];
      order[starts[index] + at] = static_cast<uint32_t>(starts[index] + at);
    }
  });
  if (!std::is_sorted(rows.begin(), rows.end())) cpu::sort_pairs(context, rows, order);
  Patch joined(order.size(), axes);
  for_each_copied(context, joined.size(), [&](size_t at) {
    const size_t index = std::upper_bound(starts.begin(), starts.end(), order[at]) - starts.begin() - 1;
    copy_point(*parts[index].patch, parts[index].place(order[at] - starts[index]), axes, joined, at);
  });
  return joined;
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
  std::vector<Part> parts;
  parts.reserve(patches.size());
  for (const Patch* patch : patches) parts.push_back({patch, nullptr, patch->size()});
  return join(context, parts);
}

Patch join_selections(Context& context, const std::vector<Selection>& selections) {
  std::vector<Part> parts;
  parts.reserve(selections.size());
  for (const Selection& some : selections) parts.push_back({some.patch, some.places.data(), some.places.size()});
  return join(context, parts);
}

}  // namespace zf::pieces
