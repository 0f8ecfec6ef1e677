// The library's failures. R/utils-errors.R turns each type into a condition class, by its name.
#pragma once

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace zf {

struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A coordinate that is not finite, or not on the globe. The caller looks for the row, which is slow work.
struct CoordinateError : InputError {
  using InputError::InputError;
};

struct DeviceError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct MemoryError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The result itself does not fit, so no other device or way of working can help.
struct ResultSizeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// "1.9 GB", for messages.
inline std::string format_bytes(double bytes) {
  constexpr std::array<const char*, 6> kUnits = {"bytes", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  std::array<char, 48> text{};
  (void)std::snprintf(text.data(), text.size(), "%.*f %s", unit == 0 ? 0 : 1, bytes, kUnits[unit]);
  return text.data();
}

}  // namespace zf
