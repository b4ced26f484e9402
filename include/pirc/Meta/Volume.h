// A window in three dimensions, as two that convolutions and pools of images
// already have.

#ifndef PIRC_META_VOLUME_H
#define PIRC_META_VOLUME_H

#include "pirc/Meta/VolumeOps.h"
#include "pirc/Meta/Window.h"

namespace pirc {

/// Two axes of a volume: its depth beside an axis of size 1, or its height and
/// width.
enum class Plane : uint8_t { Depth, Frame };

/// A plane's share of the attribute `name`, which is a list for three axes.
std::vector<int64_t> onPlane(Plane plane, std::string_view name, Ints values);

inline bool hasChannelsLast(std::string_view dataFormat) {
  return dataFormat.ends_with('C');
}

Window depthWindowOf(const ops::UnfoldDepth &op);
/// For `pool3d` and `max_pool3d_with_index`.
PoolGeometry poolOnPlane(Plane plane, const Call &call);

} // namespace pirc

#endif // PIRC_META_VOLUME_H
