#include "spatial/field/accuracy.h"

#include <algorithm>

namespace zf::field {
namespace {

constexpr uint32_t kSampleSize = 128;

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

// One from each of equal stretches. Its place there varies, or a lattice would give the same corner of a leaf each
// time.
std::vector<uint32_t> sample_positions(uint32_t query_count) {
  constexpr uint32_t kGoldenFraction = 0x9E3779B9;
  std::vector<uint32_t> positions(kSampleSize);
  for (uint32_t at = 0; at < kSampleSize; ++at) {
    const uint64_t within = uint64_t{query_count} * static_cast<uint32_t>(at * kGoldenFraction) >> 32;
    positions[at] = static_cast<uint32_t>((uint64_t{query_count} * at + within) / kSampleSize);
  }
  return positions;
}

// The typical field is the median, which close pairs do not raise. Inside a crystal that is next to nothing, and only
// the surface has a field: the root mean square then takes over.
Sample::Sample(std::vector<Vector> fields, const std::vector<double>& gross_squares)
    : fields_(std::move(fields)), gross_(sqrt(median(gross_squares))) {
  const std::vector<double> strengths = lengths(fields_);
  typical_ = std::max({median(strengths), std::min(root_mean_square(strengths), gross_ / 8), 0x1p-900});
}

bool Sample::suits_float(double tolerance) const {
  return typical_ > 0x1p-60 && kFloatError * larger(gross_, typical_) <= tolerance * typical_;
}

// The constants were fitted to spheres, boxes, haloes, planes and water, for errors of about a third of the tolerance.
template <class Real>
Rule<Real> Sample::rule(double tolerance) const {
  // A lesser tolerance takes more expansions, whose errors add up, so each gets a little less than its share.
  const double error = (kIsSingle<Real> ? 0.5 : 0.6) * tolerance * sqrt(sqrt(sqrt(tolerance)));
  const double heaviest = std::clamp(gross_ / typical_, 1.0, 1e12);
  return {static_cast<Real>(1 / typical_), static_cast<Real>(heaviest), static_cast<Real>(error * error)};
}
template Rule<float> Sample::rule(double) const;
template Rule<double> Sample::rule(double) const;

double Sample::error(const std::vector<Vector>& found) const {
  std::vector<double> errors(found.size());
  for (size_t at = 0; at < found.size(); ++at) errors[at] = length(found[at], fields_[at]);
  const double error = root_of_squares(errors);
  return error == 0 ? 0 : error / root_of_squares(lengths(fields_));
}

double Sample::strict_error(const std::vector<Vector>& found) const {
  std::vector<double> errors(found.size());
  for (size_t at = 0; at < found.size(); ++at)
    errors[at] = length(found[at], fields_[at]) / larger(length(fields_[at]), typical_);
  return root_mean_square(errors);
}

}  // namespace zf::field
