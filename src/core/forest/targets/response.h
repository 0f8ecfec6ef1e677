// A fit's response as the targets read it, in host or device memory.
#pragma once

#include "base/portable.h"
#include "base/span.h"

namespace zf::forest {

inline constexpr uint32_t kMaxClasses = 4096;
inline constexpr uint32_t kMaxValues = 64;

// What a row adds to the channels of its node, which are the sums that cuts are scored by. The backends' searches know
// these four forms, and nothing else about a target.
enum class Form {
  label,       // its mass, to the channel of its class
  value,       // a number times its mass, to the only channel
  values,      // a number times its mass, to each of several channels; always scored by Criterion::mse
  relabelled,  // whatever the target works out for it in each node: see labels.h
};

// The mean and standard deviation of one numeric output, over the rows that can be drawn.
struct Standardiser {
  double mean;
  double deviation;
};

struct Response {
  uint32_t target = 0;         // its place in Targets
  uint32_t outputs = 1;        // the classes, or the values in a leaf
  uint32_t inputs = 0;         // the numbers in a row, where those are not its outputs
  Span<const int32_t> labels;  // for Form::label: codes from 1 to `outputs`
  Span<const double> values;   // for the other forms: finite, and laid out as the strides say
  Span<const double> scales;   // for each output: under Form::values, what makes it comparable to the others
  Span<const uint32_t> order;  // for survival, the rows by time and then by number, as nodes keep them
  Span<const double> weights;  // empty, or finite, not negative and not all 0
  size_t row_stride = 1;
  size_t output_stride = 0;

  ZF_HD uint32_t width() const { return inputs != 0 ? inputs : outputs; }
  size_t rows() const { return labels.size() + values.size() / width(); }

  ZF_HD uint32_t row_at(uint32_t position) const { return order.empty() ? position : order[position]; }
  ZF_HD uint32_t label(size_t row) const { return labels[row] - 1; }
  ZF_HD double value(size_t row, uint32_t output) const { return values[row * row_stride + output * output_stride]; }

  // Rows of weight 0 have no part in anything.
  ZF_HD bool is_drawable(size_t row) const { return weights.empty() || weights[row] > 0; }
};

}  // namespace zf::forest
