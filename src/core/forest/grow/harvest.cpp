#include "forest/grow/harvest.h"

#include "base/parallel.h"

namespace zf::forest {

uint8_t* Harvest::reserve(TreeRange range, size_t bytes) {
  if (range.count == plan_.trees && std::this_thread::get_id() == owner_) return output_.allocate_forest(bytes);
  HostArray<uint8_t> piece(bytes);
  const std::lock_guard lock(mutex_);
  trees_ += range.count;
  context_.set_progress(static_cast<double>(trees_) / plan_.trees);
  return (pieces_[range.first] = std::move(piece)).data();
}

void Harvest::deliver() {
  if (pieces_.empty()) return;
  struct Stretch {
    const uint8_t* from;
    size_t to;
    size_t bytes;
  };
  constexpr size_t kStretchBytes = size_t{2} << 20;
  std::vector<Stretch> stretches;
  size_t bytes = 0;
  for (const auto& [first, piece] : pieces_) {
    for (size_t at = 0; at < piece.size(); at += kStretchBytes) {
      stretches.push_back({piece.data() + at, bytes + at, smaller(kStretchBytes, piece.size() - at)});
    }
    bytes += piece.size();
  }
  uint8_t* forest = output_.allocate_forest(bytes);
  parallel_for(context_, stretches.size(), divide_up(stretches.size(), divide_up(bytes, kStretchBytes)),
               [&](size_t begin, size_t end, int /*worker*/) {
                 for (size_t index = begin; index < end; ++index) {
                   memcpy(forest + stretches[index].to, stretches[index].from, stretches[index].bytes);
                 }
               });
}

}  // namespace zf::forest
