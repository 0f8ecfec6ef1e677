// Longitude and latitude as unit vectors. The functions are our own, so that both backends round alike.
#pragma once

#include <cmath>

#include "base/portable.h"

namespace zf::spatial {

constexpr double kEarthRadius = 6371008.8;
constexpr double kPi = 3.14159265358979323846;

struct SineCosine {
  double sine;
  double cosine;
};

// The reduction to within 45 degrees of an axis is exact, so 350 and -10 are one longitude, and a pole is one point.
ZF_HD SineCosine sine_cosine(double degrees) {
  const double turn = fmod(degrees, 360.0);
  const double quarters = floor(turn / 90 + 0.5);
  const double angle = (turn - 90 * quarters) * (kPi / 180);
  double sine = 1;
  double cosine = 1;
  for (int power = 18; power > 0; power -= 2) {
    sine = 1 - sine * angle * angle * (1.0 / (power * (power + 1)));
    cosine = 1 - cosine * angle * angle * (1.0 / (power * (power - 1)));
  }
  sine *= angle;
  const int quadrant = static_cast<int>(quarters) & 3;
  const SineCosine turned = quadrant % 2 == 0 ? SineCosine{sine, cosine} : SineCosine{cosine, -sine};
  return quadrant < 2 ? turned : SineCosine{-turned.sine, -turned.cosine};
}

ZF_HD void unit_vector(double longitude, double latitude, double* vector) {
  const SineCosine east = sine_cosine(longitude);
  const SineCosine north = sine_cosine(latitude);
  vector[0] = north.cosine * east.cosine;
  vector[1] = north.cosine * east.sine;
  vector[2] = north.sine;
}

// Taylor's series, for 0 to 1/2. It only adds and multiplies positive numbers, so it is monotone as computed.
ZF_HD double small_arcsine(double sine) {
  double sum = 0;
  for (int power = 49; power > 0; power -= 2) {
    sum = (1 + sum) * (sine * sine) * (static_cast<double>(power * power) / ((power + 1) * (power + 2)));
  }
  return sine + sine * sum;
}

// For 0 to 1, and monotone as computed, which makes "within a length" the same as "within a chord".
ZF_HD double arcsine(double sine) {
  if (sine <= 0.5) return small_arcsine(sine);
  return larger(kPi / 2 - 2 * small_arcsine(sqrt((1 - sine) / 2)), small_arcsine(0.5));
}

ZF_HD double chord_to_metres(double chord) { return 2 * kEarthRadius * arcsine(smaller(chord / 2, 1.0)); }

// The reverse, to within rounding.
ZF_HD double metres_to_chord(double metres) {
  return 2 * sine_cosine(smaller(metres / kEarthRadius, kPi) * (90 / kPi)).sine;
}

}  // namespace zf::spatial
