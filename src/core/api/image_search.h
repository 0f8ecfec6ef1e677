// A search within a radius that may count every periodic image. Where that makes a difference, its subjects become a
// table of the images, in open space, and the queries wrapped into the cell.
#pragma once

#include <optional>

#include "spatial/engine.h"
#include "spatial/space/images.h"

namespace zf::api {

class ImageSearch {
 public:
  ImageSearch(Context& context, const spatial::Subjects& subjects, spatial::Radii radii, bool all_images)
      : given_(subjects) {
    const double* each = radii.each;
    const size_t queries = subjects.query_count();
    if (!all_images || queries == 0) return;
    const double reach = each != nullptr ? *std::max_element(each, each + queries) : radii.common;
    if (meets_several_images(subjects.points.space, reach))
      images_.emplace(context, subjects.points, subjects.queries, reach);
  }

  spatial::Subjects subjects() const {
    return images_ ? spatial::Subjects{images_->points(), &images_->queries(), given_.self} : given_;
  }

  // Whether each query will find itself, though it should not.
  bool finds_unwanted_self() const { return images_ && given_.own_row() == spatial::OwnRow::kLeftOut; }

  spatial::PairListing listing(bool half, std::function<void(uint64_t)> check_unselected) const {
    const bool has_own = images_ && given_.queries == nullptr;
    return {half, has_own ? images_->unmoved() : nullptr, images_ ? images_->rows() : nullptr,
            std::move(check_unselected)};
  }

 private:
  spatial::Subjects given_;
  std::optional<spatial::Images> images_;
};

}  // namespace zf::api
