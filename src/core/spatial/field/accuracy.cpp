#include "spatial/field/accuracy.h"

#include <algorithm>

namespace zf::field {
namespace {

// Scaled first, so that the squares stay within range.
double root_of_squares(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = larger(largest, fabs(value));
  const double scale = scale_for(largest);
  double sum = 0;
  for (const double value : values) sum += (value * scale) * (value * scale);
  return sqrt(sum) / scale;
}

double root_mean_square(const std::vector<double>& values) {
  return root_of_squares(values) / sqrt(static_cast<double>(values.size()));
}

double length(const Vector& a, const Vector& b = {}) {
  return root_of_squares({a[0] - b[0], a[1] - b[1], a[2] - b[2]});
}

std::vector<double> lengths(const std::vector<Vector>& vectors) {
  std::vector<double> found(vectors.size());
  std::transform(vectors.begin(), vectors.end(), found.begin(), [](const Vector& vector) { return length(vector); });
  return found;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

// The typical field is the median, which close pairs do not raise. Inside a crystal that is next to nothing, and only
// the surface has a field: the root mean square then takes over.
Stratum::Stratum(const Vector* fields, const double* gross_squares, size_t count, double least_typical)
    : fields_(fields, fields + count), gross_(sqrt(median({gross_squares, gross_squares + count}))) {
  std::vector<double> strengths = lengths(fields_);
  const double middle = median(strengths);
  // A rare strong field that happens to be in the sample would overstate it.
  std::sort(strengths.begin(), strengths.end());
  strengths.resize(count - 2);
  typical_ = std::max({middle, std::min(root_mean_square(strengths), gross_ / 8), least_typical});
}

double Stratum::error(const Vector* found) const {
  std::vector<double> errors(fields_.size());
  for (size_t at = 0; at < errors.size(); ++at) errors[at] = length(found[at], fields_[at]);
  const double error = root_of_squares(errors);
  return error == 0 ? 0 : error / root_of_squares(lengths(fields_));
}

double Stratum::strict_error(const Vector* found) const {
  std::vector<double> errors(fields_.size());
  for (size_t at = 0; at < errors.size(); ++at)
    errors[at] = length(found[at], fields_[at]) / larger(length(fields_[at]), typical_);
  return root_mean_square(errors);
}

Sample::Sample(const Vector* fields, const double* gross_squares)
    : even_(fields, gross_squares, kEvenSamples, 0x1p-900),
      dense_(fields + kEvenSamples, gross_squares + kEvenSamples, kDenseSamples, even_.typical()) {}

bool Sample::suits_float(double tolerance) const {
  return even_.typical() > 0x1p-60 && kFloatError * cancellation() <= tolerance;
}

// The constants were fitted to spheres, boxes, haloes and water, for errors of about a third of the tolerance.
template <class Real>
Rule<Real> Sample::rule(double tolerance) const {
  // A lesser tolerance takes more expansions, whose errors add up, so each gets a little less than its share.
  const double error = (kIsSingle<Real> ? 0.36 : 0.45) * tolerance * sqrt(sqrt(sqrt(tolerance)));
  return {static_cast<Real>(1 / even_.typical()), static_cast<Real>(smaller(cancellation(), 1e12)),
          static_cast<Real>(error * error)};
}
template Rule<float> Sample::rule(double) const;
template Rule<double> Sample::rule(double) const;

// The dense sample leans towards the worst places already, and so needs less of a margin.
double Sample::tolerance_met(const Vector* found) const {
  return std::max(
      {even_.strict_error(found) / 0.65, even_.error(found) / 0.8, dense_.strict_error(found + kEvenSamples) / 0.9});
}

}  // namespace zf::field
