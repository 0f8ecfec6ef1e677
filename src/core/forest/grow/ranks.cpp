#include "forest/grow/ranks.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace zf::forest {
namespace {

uint32_t bits_of(const Field& field) {
  return bit_width(field.is_factor() || field.has_missing ? field.distinct : field.distinct - 1);
}

}  // namespace

RowLayout lay_out_row(std::vector<Field>& fields, uint32_t rows) {
  RowLayout layout;
  for (uint32_t column = 0; column < fields.size(); ++column) {
    if (fields[column].distinct < rows / 2) layout.probe_words = kProbeWords;
    if (!fields[column].is_factor()) continue;
    if (fields[column].distinct >= INT32_MAX - layout.order_words) {
      throw InputError("The factors have more than 2^31 levels in all.");
    }
    layout.factors.push_back(column);
    fields[column].order_at = layout.order_words;
    layout.order_words += fields[column].distinct + 1;
  }

  layout.columns_by_word.resize(fields.size());
  std::iota(layout.columns_by_word.begin(), layout.columns_by_word.end(), 0);
  std::stable_sort(layout.columns_by_word.begin(), layout.columns_by_word.end(),
                   [&](uint32_t a, uint32_t b) { return bits_of(fields[a]) < bits_of(fields[b]); });
  layout.word_starts.push_back(0);
  uint32_t used = 0;
  for (uint32_t place = 0; place < fields.size(); ++place) {
    Field& field = fields[layout.columns_by_word[place]];
    const uint32_t bits = bits_of(field);
    if (used + bits > 32) {
      layout.word_starts.push_back(place);
      used = 0;
    }
    field.word = static_cast<uint32_t>(layout.word_starts.size() - 1);
    field.shift = used;
    field.mask = low_bits(bits);
    used += bits;
  }

  // A row longer than the probe starts on a 32-byte sector, the unit in which a GPU reads.
  const auto words = static_cast<uint32_t>(layout.word_starts.size());
  layout.stride = words <= kProbeWords ? kProbeWords : divide_up(words, 8) * 8;
  layout.word_starts.resize(layout.stride + 1, static_cast<uint32_t>(fields.size()));
  return layout;
}

}  // namespace zf::forest
