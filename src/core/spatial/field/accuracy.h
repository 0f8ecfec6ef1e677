// How the tolerance is met. Every pair is summed for the queries of sampling.h. That shows how strong the field is,
// from which follow the precision and the Rule, and afterwards it shows the error.
#pragma once

#include <array>
#include <vector>

#include "spatial/field/sampling.h"
#include "spatial/field/walk.h"

namespace zf::field {

using Vector = std::array<double, 3>;

// Float is right to about so much of the fields that it adds up.
constexpr double kFloatError = 5e-6;

// The exact fields of one kind of sample.
class Stratum {
 public:
  // `gross_squares` are the squares that the fields would have if their parts did not cancel.
  Stratum(const Vector* fields, const double* gross_squares, size_t count, double least_typical);

  double typical() const { return typical_; }
  // How many times the typical field its parts are, or 1 if they do not cancel.
  double cancellation() const { return larger(gross_ / typical_, 1.0); }

  // The root mean square of the errors, over that of the fields.
  double error(const Vector* found) const;

  // That of each error over the query's own field, or the typical one if that is more. A few close pairs, whose fields
  // dwarf all others, cannot hide the others' errors from this measure.
  double strict_error(const Vector* found) const;

 private:
  std::vector<Vector> fields_;
  double gross_;
  double typical_;
};

// Its arguments have a value for each of sample_positions().
class Sample {
 public:
  Sample(const Vector* fields, const double* gross_squares);

  bool suits_float(double tolerance) const;

  template <class Real>
  Rule<Real> rule(double tolerance) const;

  // The least tolerance that these fields can be trusted to meet. It has a margin, since a sample is only an estimate.
  double tolerance_met(const Vector* found) const;

  double even_error(const Vector* found) const { return even_.error(found); }
  double dense_error(const Vector* found) const { return dense_.error(found + kEvenSamples); }

 private:
  double cancellation() const { return larger(even_.cancellation(), dense_.cancellation()); }

  Stratum even_;
  Stratum dense_;
};

}  // namespace zf::field
