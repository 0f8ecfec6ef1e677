// From exact points to rough panels, and the origin and scale that they share. For a Backend as in engine_on.h.
#pragma once

#include "spatial/sample.h"
#include "spatial/tree/build.h"
#include "spatial/wide/atlas.h"

namespace zf::spatial {

// Exact points in a backend's memory, by row and then axis.
struct RowTable {
  const double* values;
  uint32_t count;
  int axes;

  ZF_HD const double* row(size_t index) const { return values + index * axes; }
};

// Without any rows, the sample is all zeros.
template <class Backend>
auto sampled_rows(Backend& backend, RowTable table, size_t size) -> typename Backend::template Array<double> {
  auto sample_array = backend.template array<double>(size * table.axes);
  double* sample = sample_array.data();
  backend.for_each(sample_array.size(), [=] ZF_LAMBDA(size_t at) {
    sample[at] = table.count > 0 ? table.row(sampled_row(at / table.axes, size, table.count))[at % table.axes] : 0;
  });
  return sample_array;
}

// Where the screen looks from. Medians keep both in place among outliers.
struct Focus {
  std::vector<double> origin;
  double scale;
};

// `sample` has whole rows. `spread` stands in for their offsets if those are all 0.
Focus choose_focus(const std::vector<double>& sample, const std::vector<Axis>& along, double spread);

template <class Layout>
ZF_HD float rough_value(const RoughPanels& panels, size_t slot, int axis) {
  return static_cast<const typename Layout::Rough*>(panels.values)[Layout::place(slot, axis, panels.width)].value();
}

template <class Backend>
struct RoughTable {
  template <class T>
  using Array = typename Backend::template Array<T>;

  RoughPanels view{};
  Array<typename Backend::PanelLayout::Rough> values;
  Array<float> figures;
  Array<uint32_t> rows;

  size_t bytes() const { return values.bytes() + figures.bytes() + rows.bytes(); }
};

// `rows` has the row of each slot of whole panels, or kNoRow.
template <class Backend>
RoughTable<Backend> rough_table(Backend& backend, Screen screen, RowTable exact,
                                typename Backend::template Array<uint32_t> rows) {
  using Layout = typename Backend::PanelLayout;
  using Rough = typename Layout::Rough;
  const size_t slots = rows.size();
  const int width = Layout::width(exact.axes);
  RoughTable<Backend> table{
      {}, backend.template array<Rough>(slots * width), backend.template array<float>(2 * slots), std::move(rows)};
  Rough* values = table.values.data();
  float* figures = table.figures.data();
  const RoughPanels view{
      static_cast<uint32_t>(slots / kPanelSize), width, values, figures, figures + slots, table.rows.data()};
  backend.for_each_task(slots, [=] ZF_LAMBDA(size_t slot) {
    const uint32_t row = view.rows[slot];
    float norm = 0;
    for (int axis = 0; axis < width; ++axis) {
      const bool is_real = row != kNoRow && axis < exact.axes;
      const Rough value = is_real ? screen.coordinate<Rough>(exact.row(row)[axis], axis) : Rough{};
      values[Layout::place(slot, axis, width)] = value;
      norm += value.value() * value.value();
    }
    view.norms[slot] = norm;
    view.terms[slot] = row != kNoRow ? screen.point_term(norm) : float{kShutTerm};
  });
  table.view = view;
  return table;
}

template <class Backend>
RoughTable<Backend> rough_table(Backend& backend, Screen screen, RowTable exact) {
  return rough_table(backend, screen, exact, rows_in_order(backend, exact.count, kPanelSize));
}

}  // namespace zf::spatial
