#include "mpi/owner_table.h"

#include <algorithm>
#include <array>

namespace zf::mpi {

bool OwnerTable::suits(const std::vector<Axis>& axes) {
  double cells = 1;
  for (const Axis& axis : axes) {
    const double width = axis.high - axis.low;
    if (!(width > 0x1p-1000 && width < kInfinity)) return false;
    cells *= static_cast<double>(axis.planes.size() + 1);
  }
  return (axes.size() == 2 || axes.size() == 3) && cells <= 1 << 16;
}

OwnerTable::OwnerTable(const std::vector<Axis>& axes, double reach, const std::function<int(const double*)>& process_of)
    : steps_(axes.size() * (kBins + 1)) {
  uint32_t stride = 1;
  for (const Axis& axis : axes) {
    uint32_t* steps = &steps_[bins_.size() * (kBins + 1)];
    const Bins bins = bins_.emplace_back(Bins{axis.low, (kBins - 1) / (axis.high - axis.low)});
    // Bins never fall as values rise, whatever the rounding.
    const auto bin_of = [&](double value) { return bins.of(std::clamp(value, axis.low, axis.high)); };
    for (const double plane : axis.planes) {
      for (size_t bin = bin_of(plane); bin < kBins; ++bin) steps[bin] += stride;
    }
    const auto doubt = [&](double from, double to) {
      std::fill(steps + bin_of(from), steps + bin_of(to) + 1, kInDoubt);
    };
    for (const double plane : axis.planes) doubt(plane - reach, plane + reach);
    doubt(axis.low, axis.low + (axis.wraps ? reach : 0));
    doubt(axis.high - (axis.wraps ? reach : 0), axis.high);
    steps[kBins] = kInDoubt;
    stride *= axis.planes.size() + 1;
  }

  std::vector<double> corner(axes.size());
  for (size_t cell = 0; cell < stride; ++cell) {
    size_t rest = cell;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      const std::vector<double>& planes = axes[axis].planes;
      const size_t interval = rest % (planes.size() + 1);
      corner[axis] = interval > 0 ? planes[interval - 1] : -kInfinity;
      rest /= planes.size() + 1;
    }
    processes_.push_back(static_cast<Destination>(process_of(corner.data())));
  }
}

template <size_t kAxes>
size_t OwnerTable::look_up_with(const spatial::Points& points, size_t first, Span<uint16_t> members,
                                Destination* processes) const {
  std::array<const double*, kAxes> columns{};
  std::array<Bins, kAxes> bins{};
  for (size_t axis = 0; axis < kAxes; ++axis) {
    columns[axis] = points.columns[axis] + first;
    bins[axis] = bins_[axis];
  }
  const auto step_on = [&, steps = steps_.data()](size_t axis, size_t row) {
    return steps[axis * (kBins + 1) + bins[axis].of(columns[axis][row])];
  };
  const Destination* table = processes_.data();
  size_t in_doubt = 0;
  for (size_t row = 0; row < members.size(); ++row) {
    uint32_t cell = step_on(0, row) + step_on(1, row);
    if constexpr (kAxes == 3) cell += step_on(2, row);
    if (cell < kInDoubt) {
      processes[row] = table[cell];
    } else {
      members[in_doubt++] = static_cast<uint16_t>(row);
    }
  }
  return in_doubt;
}

size_t OwnerTable::look_up(const spatial::Points& points, size_t first, Span<uint16_t> members,
                           Destination* processes) const {
  return bins_.size() == 2 ? look_up_with<2>(points, first, members, processes)
                           : look_up_with<3>(points, first, members, processes);
}

}  // namespace zf::mpi
