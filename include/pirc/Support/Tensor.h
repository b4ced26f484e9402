#ifndef PIRC_SUPPORT_TENSOR_H
#define PIRC_SUPPORT_TENSOR_H

#include "pirc/Support/DType.h"
#include "pirc/Support/Dims.h"

#include <memory>

namespace pirc {

/// Where a tensor's memory is: on the host, or on the model's GPU.
enum class Place : uint8_t { Cpu, Gpu };

/// A dense row-major tensor in memory that someone else owns. Before a program
/// runs, sizes may be `kDynamic` and `data` may be null.
struct TensorView {
  DType dtype = DType::None;
  Dims shape;
  void *data = nullptr;
  Place place = Place::Cpu;

  int64_t rank() const { return shape.size(); }
  int64_t numElements() const { return shape.product(); }
  size_t numBytes() const { return numElements() * sizeOf(dtype); }
  template <class T>
  T *as() const {
    return static_cast<T *>(data);
  }
};

/// A view that keeps its memory alive. Copies share that memory.
struct PIRC_API Tensor : TensorView {
  /// Null if the memory is borrowed.
  std::shared_ptr<void> owner;

  /// The contents are not initialised.
  static Tensor allocate(DType dtype, const Dims &shape);
  static Tensor copyOf(const TensorView &source);
  /// The caller keeps the memory alive.
  static Tensor borrow(const TensorView &view) { return {view, nullptr}; }
};

} // namespace pirc

#endif // PIRC_SUPPORT_TENSOR_H
