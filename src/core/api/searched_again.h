// Points that one call searches several times. If they have no key in the cache they get one for as long as this lives,
// so that their tree is built only once.
#pragma once

#include "spatial/space/points.h"

namespace zf::api {

class SearchedAgain {
 public:
  // Unless `keeps_tree`, the points stay as they are.
  explicit SearchedAgain(const spatial::Points& points, bool keeps_tree = true)
      : points_(points), owns_key_(keeps_tree && points.key == 0) {
    if (owns_key_) points_.key = new_cache_key();
  }
  SearchedAgain(const SearchedAgain&) = delete;
  SearchedAgain& operator=(const SearchedAgain&) = delete;
  ~SearchedAgain() {
    if (owns_key_) forget_cached(points_.key);
  }

  const spatial::Points& points() const { return points_; }

 private:
  spatial::Points points_;
  bool owns_key_;
};

}  // namespace zf::api
