#ifndef PIRC_INTERPRETER_ARENALAYOUT_H
#define PIRC_INTERPRETER_ARENALAYOUT_H

#include <cstddef>
#include <vector>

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
  struct Gap {
    size_t offset, bytes;
  };
  /// In order of offset; no two touch.
  std::vector<Gap> gaps;
  size_t end = 0;
};

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_ARENALAYOUT_H
