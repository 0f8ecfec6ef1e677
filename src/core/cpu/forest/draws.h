// Drawing the columns that a node tries. forest/grow/ranks.h says what the probe is.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/forest/node.h"

namespace zf::cpu {

// The bits of the probe words in which some rows differ.
using Probe = std::array<uint32_t, forest::kProbeWords>;

inline Probe probe_rows(const forest::RankView& table, Span<const forest::Entry> entries) {
  using Words = uint32_t __attribute__((vector_size(sizeof(Probe))));
  const auto words_of = [&](forest::Entry entry) {
    Words words;
    memcpy(&words, table.row(entry.row), sizeof words);
    return words;
  };
  if (table.probe_words == 0) return {};
  const Words first = words_of(entries[0]);
  Words changed{};
  size_t index = 0;
  for (constexpr size_t kAhead = 2 * kPrefetchDistance; index + kAhead < entries.size(); ++index) {
    __builtin_prefetch(table.row(entries[index + kAhead].row));
    changed |= words_of(entries[index]) ^ first;
  }
  for (; index < entries.size(); ++index) changed |= words_of(entries[index]) ^ first;
  return bit_cast<Probe>(changed);
}

// The columns that vary in a node, in the order in which it tries them.
class ColumnDraws {
 public:
  ColumnDraws(const forest::RankView& table, const forest::Shuffle& order, Span<const forest::Entry> entries)
      : table_(table), order_(order), entries_(entries), changed_(probe_rows(table, entries)) {}

  // False once there are no more.
  bool next(uint32_t& column) {
    do {
      while (taken_ == ready_) {
        if (slot_ == order_.slots()) return false;
        refill();
      }
      column = columns_[taken_++];
    } while (!varies(table_.fields[column]));
    return true;
  }

 private:
  static constexpr uint32_t kSlots = 32;

  // Past the probe, rows are compared with the first. Most columns differ at once.
  bool varies(const forest::Field& field) const {
    if (field.word < table_.probe_words) return true;
    const uint32_t first = field.cell(table_.row(entries_[0].row));
    return field.mask != 0 && std::any_of(entries_.begin() + 1, entries_.end(), [&](forest::Entry entry) {
             return field.cell(table_.row(entry.row)) != first;
           });
  }

  void refill() {
    std::array<uint32_t, kSlots> drawn;
    for (uint32_t index = 0; index < kSlots; ++index) drawn[index] = order_.in_slot(slot_ + index);
    slot_ += kSlots;
    // Without branches: first the blanks are dropped, then the columns that the probe found constant.
    uint32_t columns = 0;
    for (uint32_t index = 0; index < kSlots; ++index) {
      columns_[columns] = drawn[index];
      columns += drawn[index] < table_.columns ? 1 : 0;
    }
    uint32_t ready = 0;
    const forest::Field* fields = table_.fields;
    const uint32_t probe_words = table_.probe_words;
    for (uint32_t index = 0; index < columns; ++index) {
      const forest::Field& field = fields[columns_[ready] = columns_[index]];
      const uint32_t changed = changed_[field.word % forest::kProbeWords] >> field.shift & field.mask;
      ready += static_cast<uint32_t>(field.word >= probe_words) | static_cast<uint32_t>(changed != 0);
    }
    taken_ = 0;
    ready_ = ready;
  }

  const forest::RankView& table_;
  forest::Shuffle order_;
  Span<const forest::Entry> entries_;
  Probe changed_;
  std::array<uint32_t, kSlots> columns_{};
  uint32_t slot_ = 0;
  uint32_t taken_ = 0;
  uint32_t ready_ = 0;
};

}  // namespace zf::cpu
