#ifndef PIRC_INTERPRETER_ARENALAYOUT_H
#define PIRC_INTERPRETER_ARENALAYOUT_H

#include <cstddef>
#include <map>
#include <set>

namespace pirc::interp {

/// Assigns offsets to buffers in the order in which they come and go. Each
/// takes the smallest gap that holds it, which is often memory that is still in
/// cache.
class ArenaLayout {
public:
  size_t allocate(size_t bytes);
  void release(size_t offset, size_t bytes);
  size_t size() const { return end; }

private:
  using Gaps = std::map<size_t, size_t>;
  void addGap(size_t offset, size_t bytes);
  /// Returns the gap's size.
  size_t removeGap(Gaps::iterator gap);

  /// From offset to size; no two touch.
  Gaps gaps;
  /// The same gaps, as size and offset.
  std::set<std::pair<size_t, size_t>> gapsBySize;
  size_t end = 0;
};

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_ARENALAYOUT_H
