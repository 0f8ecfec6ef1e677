#include "spatial/wide/rough_table.h"

#include <algorithm>

namespace zf::spatial {
namespace {

double median_of(std::vector<double>& values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Focus choose_focus(const std::vector<double>& sample, const std::vector<Axis>& along, double spread) {
  const size_t axes = along.size();
  Focus focus{std::vector<double>(axes), 1};
  if (sample.empty()) return focus;
  std::vector<double> column(sample.size() / axes);
  std::vector<double> offsets(column.size());
  for (size_t axis = 0; axis < axes; ++axis) {
    if (along[axis].wraps()) continue;
    for (size_t row = 0; row < column.size(); ++row) column[row] = sample[row * axes + axis];
    focus.origin[axis] = median_of(column);
    for (size_t row = 0; row < column.size(); ++row) {
      offsets[row] = larger(offsets[row], std::fabs(sample[row * axes + axis] - focus.origin[axis]));
    }
  }
  offsets.erase(std::remove(offsets.begin(), offsets.end(), 0.0), offsets.end());
  if (offsets.empty()) offsets.push_back(spread > 0 ? spread : 1);
  // Half precision has room for 64 times the sample's greatest offset, unless the usual ones would then lose digits.
  const double greatest = *std::max_element(offsets.begin(), offsets.end());
  const int exponent = larger(8 - std::ilogb(greatest), -std::ilogb(median_of(offsets)));
  focus.scale = std::ldexp(1.0, smaller(exponent, std::numeric_limits<double>::max_exponent - 1));
  return focus;
}

}  // namespace zf::spatial
