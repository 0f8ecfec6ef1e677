// Some of a job's points, copied out in a form that an engine takes as a job of its own.
#pragma once

#include "cpu/primitives.h"
#include "spatial/space/scale.h"

namespace zf::pieces {

// Embedded and scaled points, axis by axis. Rows ascend, so an engine breaks ties in a patch as it would in the whole.
struct Patch {
  HostArray<double> coordinates;
  HostArray<uint32_t> rows;

  Patch() = default;
  Patch(size_t count, size_t axes) : coordinates(count * axes), rows(count) {}

  size_t size() const { return rows.size(); }
  size_t axes() const { return size() == 0 ? 0 : coordinates.size() / size(); }
  double& at(size_t point, size_t axis) const { return coordinates[axis * size() + point]; }
};

// Some points of a patch, by their places in it, ascending.
struct Selection {
  const Patch* patch;
  HostArray<uint32_t> places;
};

// The points for which keeps(place, coordinates) holds.
template <class Keeps>
Selection select(Context& context, const Patch& patch, Keeps keeps) {
  const HostArray<uint8_t> flags(patch.size());
  parallel_for(context, patch.size(), size_t{1} << 14, [&](size_t begin, size_t end, int) {
    std::vector<double> point(patch.axes());
    for (size_t place = begin; place < end; ++place) {
      for (size_t axis = 0; axis < point.size(); ++axis) point[axis] = patch.at(place, axis);
      flags[place] = keeps(place, point.data());
    }
  });
  return {&patch, cpu::flagged_indices(context, flags.data(), flags.size())};
}

Patch copy_selected(Context& context, const Selection& selection);

// All the points of patches that share no row.
Patch join_patches(Context& context, const std::vector<const Patch*>& patches);
Patch join_selections(Context& context, const std::vector<Selection>& selections);

inline std::vector<const Patch*> addresses_of(const std::vector<Patch>& patches) {
  std::vector<const Patch*> addresses(patches.size());
  std::iota(addresses.begin(), addresses.end(), patches.data());
  return addresses;
}

inline size_t largest_size(const std::vector<Patch>& patches) {
  size_t most = 0;
  for (const Patch& patch : patches) most = larger(most, patch.size());
  return most;
}

}  // namespace zf::pieces
