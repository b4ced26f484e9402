// An array's bytes are a header, a table, and the tensors' elements. Both have
// room to spare, so a loop that appends to its own array seldom copies it.

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ArrayOps.h"

using namespace pirc;

namespace {
struct Header {
  int64_t count, slots, usedBytes;
};

/// A position that was skipped has no dtype.
struct Entry {
  int64_t offset, dtype, rank;
  std::array<int64_t, kMaxRank> sizes;
};

/// The bytes may come from anywhere, so all that is read of them is checked.
class Array {
public:
  Array(const OpView &op, const TensorView &bytes)
      : op(op), data(bytes.as<char>()), size(bytes.numElements()) {
    check(size >= tableEnd(0));
    readBytes(op, &header, data, sizeof header);
    check(header.count >= 0 && header.count <= header.slots &&
          header.slots <= size && header.usedBytes >= tableEnd(header.slots) &&
          header.usedBytes <= size && header.usedBytes % kAlignment == 0);
  }

  /// Makes `out` an array of these tensors.
  static void build(const OpView &op, TensorView &out,
                    std::span<const TensorView> tensors) {
    int64_t slots = 2 * std::ssize(tensors) + 2, bytes = 0;
    for (const TensorView &tensor : tensors)
      bytes += roomFor(tensor);
    op.call.context->allocate(out, {tableEnd(slots) + 2 * bytes});
    Header empty{0, slots, tableEnd(slots)};
    fill(op, out, 0);
    writeBytes(op, out.data, &empty, sizeof empty);
    Array array(op, out);
    for (const TensorView &tensor : tensors)
      array.put(array.count(), tensor);
  }

  int64_t count() const { return header.count; }

  TensorView at(int64_t index) const {
    Entry entry;
    readBytes(op, &entry, entryAt(index), sizeof entry);
    if (entry.dtype == int64_t(DType::None))
      return {};
    check(entry.rank >= 0 && entry.rank <= kMaxRank && entry.dtype > 0 &&
          entry.dtype < int64_t(DType::C64));
    TensorView tensor{DType(entry.dtype),
                      staticShape(Ints(entry.sizes).first(entry.rank))};
    check(entry.offset >= 0 && entry.offset % kAlignment == 0 &&
          entry.offset <= size - roomFor(tensor));
    tensor.data = data + entry.offset;
    return tensor;
  }

  std::vector<TensorView> tensors() const {
    std::vector<TensorView> all(count());
    for (int64_t i = 0; i < count(); ++i)
      all[i] = at(i);
    return all;
  }

  bool hasRoom(int64_t index, const TensorView &tensor) const {
    return index <= count() && index < header.slots &&
           header.usedBytes + roomFor(tensor) <= size;
  }

  void put(int64_t index, const TensorView &tensor) {
    Entry entry{header.usedBytes, int64_t(tensor.dtype), tensor.rank()};
    std::ranges::copy(tensor.shape, entry.sizes.begin());
    if (tensor.dtype != DType::None)
      copyElements(op, tensor,
                   {tensor.dtype, tensor.shape, data + entry.offset});
    header = {std::max(count(), index + 1), header.slots,
              entry.offset + roomFor(tensor)};
    writeBytes(op, entryAt(index), &entry, sizeof entry);
    writeBytes(op, data, &header, sizeof header);
  }

private:
  static void check(bool condition) {
    require(condition, "reads bytes that are no tensor array");
  }
  static int64_t tableEnd(int64_t slots) {
    return int64_t(roundUp(sizeof(Header) + slots * sizeof(Entry), kAlignment));
  }
  static int64_t roomFor(const TensorView &tensor) {
    return int64_t(roundUp(tensor.numBytes(), kAlignment));
  }
  char *entryAt(int64_t index) const {
    return data + sizeof(Header) + index * sizeof(Entry);
  }

  const OpView &op;
  char *data;
  int64_t size;
  Header header;
};
} // namespace

static void requireElement(const TensorView &tensor, const Dims &shape) {
  require(tensor.dtype != DType::None,
          "reads a position of an array that was never written");
  require(areCompatible({tensor.dtype, shape}, tensor),
          "expects a tensor of shape ", shape, ", but the array holds ",
          tensor);
}

/// `out` has its static type until it is allocated.
template <class Op>
static void giveElement(const Op &op, const TensorView &tensor) {
  requireElement(tensor, op.out.shape);
  op.call.context->allocate(op.out, tensor.shape);
  copyElements(op, tensor, op.out);
}

static void write(const ops::ArrayWrite &op) {
  constexpr int64_t kMostSkipped = 1 << 16;
  Array array(op, op.array);
  int64_t index = loadInt(op.i);
  index = index < 0 ? wrapIndex(index, array.count())
                    : checkIndex(index, array.count() + kMostSkipped);
  if (op.out.data == op.array.data && array.hasRoom(index, op.x))
    return array.put(index, op.x);
  std::vector<TensorView> tensors = array.tensors();
  tensors.resize(std::max(array.count(), index + 1));
  tensors[index] = op.x;
  Array::build(op, op.out, tensors);
}

static void pop(const ops::ArrayPop &op) {
  std::vector<TensorView> tensors = Array(op, op.input).tensors();
  auto popped = tensors.begin() + wrapIndex(op.index, std::ssize(tensors));
  giveElement(op, *popped);
  tensors.erase(popped);
  Array::build(op, op.arrayOut, tensors);
}

static void slice(const ops::SliceArray &op) {
  std::vector<TensorView> tensors = Array(op, op.input).tensors();
  int64_t count = std::ssize(tensors), start = loadInt(op.starts),
          end = loadInt(op.ends);
  auto clamp = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + count : bound, 0, count);
  };
  // Paddle spells x[-1] so.
  end = start == -1 && end == 0 ? count : clamp(end);
  start = std::min(clamp(start), end);
  Array::build(op, op.out, std::span(tensors).subspan(start, end - start));
}

static void join(const ops::ArrayToTensor &op) {
  std::vector<TensorView> tensors = Array(op, op.x).tensors();
  require(!tensors.empty(), "cannot join an empty array");
  DType dtype = op.out.dtype;
  int64_t rank = op.out.rank(), axis = normalizeAxis(op.axis, rank), total = 0;
  std::vector<int64_t> sizes;
  Dims shape = Dims::filled(rank, kDynamic);
  for (TensorView &tensor : tensors) {
    requireElement(tensor, Dims::filled(rank - op.useStack, kDynamic));
    if (op.useStack)
      tensor.shape.insert(axis, 1);
    Dims others = tensor.shape;
    total += sizes.emplace_back(std::exchange(others[axis], kDynamic));
    shape = mergeShapes(shape, others, "has tensors whose shapes");
  }
  shape[axis] = total;
  op.call.context->allocate(op.out, shape);
  Strided to = Strided::of(op.out);
  for (TensorView tensor : tensors) {
    if (TensorView stored = tensor; tensor.dtype != dtype)
      copyElements(op, stored, tensor = scratchFor(op, dtype, stored.shape));
    copyStrided(op, tensor.shape, dtype, Strided::of(tensor), to);
    to.offset += tensor.shape[axis] * to.strides[axis];
  }
  allocateAndStore(op, op.outIndex, sizes);
}

void pirc::addArrayKernels(KernelRegistry &r) {
  addPortable<ops::CreateArray>(
      r, {DType::U8}, [](const auto &op) { Array::build(op, op.out, {}); });
  addPortable<ops::AssignArray>(
      r, {DType::U8}, [](const auto &op) { copyElements(op, op.x, op.out); });
  addPortable<ops::SliceArray>(r, {DType::U8}, PIRC_UNTYPED(slice));
  addPortable<ops::ArrayWrite>(r, {DType::U8},
                               [](const ops::ArrayWrite &op) { write(op); });
  addPortable<ops::ArrayRead>(r, kReal, [](const auto &op) {
    Array array(op, op.array);
    giveElement(op, array.at(wrapIndex(loadInt(op.i), array.count())));
  });
  addPortable<ops::ArrayPop>(r, {DType::U8}, PIRC_UNTYPED(pop));
  addPortable<ops::ArrayLength>(r, {DType::I64}, [](const auto &op) {
    allocateAndStore(op, &op.out, Dims{Array(op, op.x).count()});
  });
  addPortable<ops::ArrayToTensor>(r, kReal, PIRC_UNTYPED(join));
}
