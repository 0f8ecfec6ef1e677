// The part of the CPU's search of an atlas that is the same for every Errand, and so is compiled only once. It takes a
// panel of queries past the points, and measures the pairs that pass the screen. Unlike on a GPU, each query skips
// panels by its own leads.
#pragma once

#include <vector>

#include "base/context.h"
#include "cpu/spatial/products.h"
#include "cpu/spatial/tiles.h"

namespace zf::cpu {

class Screener {
 public:
  // A query's slot in its panel, and a point that was measured for it.
  struct Found {
    uint32_t query;
    uint32_t row;
    double square;
  };

  // What the screener asks of an Errand, for the queries at hand.
  class Client {
   public:
    Client() = default;
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    virtual ~Client() = default;

    virtual double limit(uint32_t query) = 0;
    virtual uint32_t own_label(uint32_t query) const = 0;
    virtual uint32_t label(uint32_t row) const = 0;
    virtual void offer(const Found* found, size_t count) = 0;
  };

  Screener(Context& context, const spatial::Screening& screening, Client& client);

  // Searches for the slots of a panel of queries from `begin` to `end`, none of which is empty.
  void run(uint32_t panel, uint32_t begin, uint32_t end);

 private:
  static constexpr uint32_t kSlots = spatial::kPanelSize;

  void refresh(uint32_t query);
  void visit_district(const spatial::Approach& district);
  uint32_t screen(uint32_t panel, const SlotMask& asking);
  void settle(uint32_t panel, uint32_t passed);
  uint32_t keep_wanted(uint32_t panel, bool is_crowded);
  void measure_crowds(const uint32_t* rows);
  void measure_singly(const uint32_t* rows);

  Context& context_;
  const spatial::Screening& screening_;
  Client& client_;
  const ProductKernels& products_ = product_kernels();
  const TileKernels& tiles_ = tile_kernels();
  size_t width_;

  uint32_t panel_ = 0;
  const uint32_t* query_rows_ = nullptr;
  std::vector<float> points_;  // The queries' rough points, and then a hub's.
  alignas(64) float reaches_[kSlots] = {};
  alignas(64) float leads_[kSlots] = {};
  float terms_[kSlots] = {};
  float farthest_ = 0;  // No less than any reach.

  // The queries for which some of a panel's slots have passed, and those slots.
  uint32_t hit_count_ = 0;
  uint32_t hits_[kSlots + kBandSize] = {};
  SlotMask passed_[kSlots + kBandSize] = {};
  std::vector<Found> found_;
  std::vector<double> tile_;  // Some exact points, axis by axis.
};

}  // namespace zf::cpu
