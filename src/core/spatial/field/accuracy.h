// How the tolerance is met. Every pair is summed for a sample of the queries. That shows how strong the field is, from
// which follow the precision and the Rule, and afterwards it shows the error.
#pragma once

#include <array>
#include <vector>

#include "spatial/field/walk.h"

namespace zf::field {

using Vector = std::array<double, 3>;

// Float is right to about so much of the fields that it adds up.
constexpr double kFloatError = 5e-6;

// Positions that are spread over the tree, and so over the space.
std::vector<uint32_t> sample_positions(uint32_t query_count);

class Sample {
 public:
  // `gross_squares` are the squares that the fields would have if those of different leaves did not cancel.
  Sample(std::vector<Vector> fields, const std::vector<double>& gross_squares);

  bool suits_float(double tolerance) const;

  template <class Real>
  Rule<Real> rule(double tolerance) const;

  // The root mean square of the errors, over that of the fields.
  double error(const std::vector<Vector>& found) const;

  // That of each error over the query's own field, or the typical one if that is more. A few close pairs, whose fields
  // dwarf all others, cannot hide the others' errors from this measure.
  double strict_error(const std::vector<Vector>& found) const;

 private:
  std::vector<Vector> fields_;
  double typical_;
  double gross_;
};

}  // namespace zf::field
