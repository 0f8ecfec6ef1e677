#include "spatial/space/space.h"

namespace zf::spatial {

Space Space::globe() {
  Space space(std::vector<Axis>(3));
  space.surface_ = Surface::kGlobe;
  return space;
}

Space Space::normalised(int columns, Surface surface) {
  Space space(std::vector<Axis>(static_cast<size_t>(columns)));
  space.surface_ = surface;
  return space;
}

Space Space::separated(Separation separation) const {
  Space space = *this;
  space.along_.resize(along_.size() + separation.axes);
  space.separation_ = separation;
  return space;
}

bool Space::operator==(const Space& other) const {
  return surface_ == other.surface_ &&
         std::equal(along_.begin(), along_.end(), other.along_.begin(), other.along_.end(),
                    [](Axis a, Axis b) { return a.period == b.period; });
}

Space Space::embedded(int axes, double scale) const {
  Space flat(along_);
  flat.along_.resize(axes);
  for (Axis& axis : flat.along_) axis.period *= scale;
  return flat;
}

double Space::longest_turn() const {
  double longest = 0;
  for (const Axis axis : along_) longest = larger(longest, axis.wraps() ? axis.period : 0);
  return longest;
}

}  // namespace zf::spatial
