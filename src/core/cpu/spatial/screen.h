// Runs an Errand over an atlas on the CPU. Each thread takes a panel of queries at a time through its own Screener.
#pragma once

#include <memory>

#include "cpu/spatial/backend.h"
#include "cpu/spatial/screener.h"
#include "spatial/wide/errands.h"

namespace zf::cpu {

template <class Errand>
class ErrandRunner final : public Screener::Client {
 public:
  ErrandRunner(Context& context, const spatial::Screening& screening, const Errand& errand)
      : rows_(screening.queries.rough.rows),
        errand_(errand),
        squares_(size_t{spatial::kPanelSize} * errand.room()),
        words_(squares_.size()),
        screener_(context, screening, *this) {}

  void run(uint32_t panel, uint32_t begin, uint32_t end) {
    first_slot_ = panel * spatial::kPanelSize;
    while (end > begin && rows_[first_slot_ + end - 1] == spatial::kNoRow) --end;
    for (uint32_t query = begin; query < end; ++query) states_[query] = errand_.start(asker(query));
    screener_.run(panel, begin, end);
    for (uint32_t query = begin; query < end; ++query) errand_.finish(asker(query), states_[query]);
  }

  double limit(uint32_t query) override { return errand_.limit(states_[query]); }
  uint32_t own_label(uint32_t query) const override { return errand_.own_label(rows_[first_slot_ + query]); }
  uint32_t label(uint32_t row) const override { return errand_.label(row); }
  void offer(const Screener::Found* found, size_t count) override {
    for (const Screener::Found& one : Span(found, count)) {
      errand_.offer(asker(one.query), states_[one.query], {one.square, one.row});
    }
  }

 private:
  spatial::Asker asker(uint32_t query) const {
    const size_t first = size_t{query} * errand_.room();
    return {first_slot_ + query, rows_[first_slot_ + query], {squares_.data() + first, words_.data() + first, 1}};
  }

  const uint32_t* rows_;
  Errand errand_;
  HostArray<double> squares_;
  HostArray<uint32_t> words_;
  typename Errand::State states_[spatial::kPanelSize] = {};
  uint32_t first_slot_ = 0;
  Screener screener_;
};

template <class Errand>
void SpatialBackend::screen(const spatial::Screening& screening, const Errand& errand) const {
  const size_t panels = screening.end_panel - screening.first_panel;
  // Few panels are shared out in parts.
  uint32_t parts = 1;
  while (context_.threads > 1 && parts < 16 && panels * parts < size_t{2} * context_.threads) parts *= 2;
  const uint32_t part_size = spatial::kPanelSize / parts;
  std::vector<std::unique_ptr<ErrandRunner<Errand>>> runners(context_.threads);
  parallel_for(context_, panels * parts, 1, [&](size_t task, size_t, int worker) {
    if (worker == 0) context_.set_progress(static_cast<double>(task) / static_cast<double>(panels * parts));
    if (!runners[worker]) runners[worker] = std::make_unique<ErrandRunner<Errand>>(context_, screening, errand);
    const auto begin = static_cast<uint32_t>(task % parts * part_size);
    runners[worker]->run(static_cast<uint32_t>(screening.first_panel + task / parts), begin, begin + part_size);
  });
}

}  // namespace zf::cpu
