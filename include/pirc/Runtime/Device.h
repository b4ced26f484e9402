// All that pirc asks of a GPU. Kernels and the interpreter are written against
// this and need no CUDA; a library that is loaded on demand implements it.

#ifndef PIRC_RUNTIME_DEVICE_H
#define PIRC_RUNTIME_DEVICE_H

#include "pirc/Support/FunctionRef.h"
#include "pirc/Support/Message.h"

#include <array>
#include <memory>

namespace pirc::gpu {

struct Header {
  const char *name, *text;
};

/// What kernels are compiled from.
struct Source {
  /// Changes with any of the text.
  size_t hash() const {
    std::string all = preamble;
    for (const Header &header : headers)
      all += header.text;
    return std::hash<std::string>()(all);
  }

  std::vector<Header> headers;
  /// What comes before each `Launch::instantiation`.
  std::string preamble;
};

/// Runs a kernel body for each of `count` items.
struct Launch {
  /// The body's C++ type, and an object of it.
  std::string_view type;
  const void *body;
  size_t size;
  int64_t count;
  /// The threads that work on one item: 1, or a power of two from 32 to 512.
  int team = 1;

  std::array<unsigned, 2> blockShape() const {
    constexpr unsigned kThreads = 256;
    return {unsigned(team), team > 32 ? 1 : kThreads / team};
  }
  /// Blocks loop over the items that are left.
  unsigned blocks() const {
    return std::min<int64_t>((count - 1) / blockShape()[1] + 1, 1 << 20);
  }
  /// Defines the kernel `run`.
  std::string instantiation() const {
    return message("PIRC_KERNEL(", size, ", ", type, ")\n");
  }
};

/// Where kernels leave the first error that they meet.
struct Fault {
  uint64_t origin;
  std::array<char, 248> text;
};

/// An error that a kernel met some time before it was thrown.
struct LateError : Error {
  explicit LateError(const Fault &fault)
      : Error(fault.text.data()), origin(fault.origin) {}
  uint64_t origin;
};

/// D = activation(op(A) op(B) + C + bias) in BLAS's column-major terms. C and D
/// are dense. The buffers are A, B, C, the bias and D.
struct Gemm {
  struct Operand {
    bool isTransposed;
    int64_t leading, batchStride;
    auto operator<=>(const Operand &) const = default;
  };
  enum Activation : uint8_t { Identity, Relu, GeluTanh };

  DType dtype;
  int64_t m, n, k, batch;
  Operand a, b;
  bool hasC = false, hasBias = false;
  Activation activation = Identity;
  auto operator<=>(const Gemm &) const = default;
};

/// Sizes and strides in the order n, c, h, w, or batch, head, position, depth.
struct Array4 {
  std::array<int64_t, 4> sizes, strides;
  auto operator<=>(const Array4 &) const = default;
};

/// y = relu(x * w + z + bias), or with `isBackward`, the x of which y is the
/// gradient. The buffers are the source, w, z, the bias and the result.
struct Convolution {
  DType dtype;
  Array4 x, w, y;
  std::array<int64_t, 2> strides, dilations, padding;
  bool isBackward = false, hasZ = false, hasBias = false, hasRelu = false;
  auto operator<=>(const Convolution &) const = default;
};

/// out = softmax(scale * q k^T) v, which is the order of the buffers.
struct Attention {
  DType dtype;
  Array4 q, k, v, out;
  float scale;
  auto operator<=>(const Attention &) const = default;
};

/// The buffers are theta and the grid.
struct AffineGrid {
  DType dtype;
  int batch, height, width;
};

/// A library's way to solve one problem. Buffers are aligned to 16 bytes, and
/// the workspace to `kWorkspaceAlignment`.
struct Routine {
  static constexpr size_t kWorkspaceAlignment = 256;
  virtual ~Routine() = default;
  virtual void run(std::span<void *const> buffers, void *workspace) const = 0;
  size_t workspaceBytes = 0;
};

/// Algorithms over whole arrays. Each asks `Scratch` for what it needs.
class Collectives {
public:
  using Scratch = FunctionRef<void *(size_t)>;
  enum class Fold : uint8_t { Sum, SumOfSquares, Max, Min };

  virtual ~Collectives() = default;
  /// Sorts each row of `keys`, as unsigned numbers, and `values` with them.
  /// Equal keys keep their order.
  virtual void sortRows(const TensorView &keys, const int64_t *values,
                        void *sortedKeys, int64_t *sortedValues,
                        Scratch scratch) = 0;
  /// The running sums of each row, in f32, f64, i32 or i64.
  virtual void scanRows(const TensorView &x, void *out, Scratch scratch) = 0;
  /// Lists the positions of the flags that are set, and counts them.
  virtual void select(const uint8_t *flags, int64_t size, int64_t *positions,
                      int64_t *count, Scratch scratch) = 0;
  /// Folds floats or i64 into one number of their `computeType`. NaN spreads.
  virtual void fold(Fold how, const TensorView &x, void *result,
                    Scratch scratch) = 0;
  /// Counts fewer than 2^31 values, all in [0, bins).
  virtual void histogram(const int64_t *values, int size, int bins,
                         int64_t *counts, Scratch scratch) = 0;
};

/// Work that was recorded once, and is started with one call.
struct Graph {
  virtual ~Graph() = default;
  virtual void launch() const = 0;
};

/// One session's queue of work. One thread uses it at a time.
class Stream {
public:
  virtual ~Stream() = default;

  /// Makes the stream's device, if there is a stream, the calling thread's for
  /// a while. All else here relies on that.
  class Activation {
  public:
    explicit Activation(Stream *stream)
        : stream(stream), before(stream ? stream->activate() : nullptr) {}
    Activation(const Activation &) = delete;
    ~Activation() {
      if (stream)
        stream->restore(before);
    }

  private:
    Stream *stream;
    void *before;
  };

  /// Later work starts after what is now queued on a stream of the caller's, as
  /// `RunOptions::stream` names it.
  virtual void follow(intptr_t other) = 0;
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  /// `from` is free again when this returns.
  virtual void upload(void *to, const void *from, size_t bytes) = 0;
  /// Waits, as `wait` does.
  virtual void download(void *to, const void *from, size_t bytes) = 0;
  virtual void copy(void *to, const void *from, size_t bytes) = 0;
  /// Finishes all work, and throws a `LateError` if a kernel met a fault.
  virtual void wait() = 0;
  virtual void launch(const Launch &launch) = 0;
  /// Records what `work` queues, without running it. Returns null if that
  /// cannot be recorded, as a transfer to or from the host cannot.
  virtual std::unique_ptr<Graph> record(FunctionRef<void()> work) = 0;
  /// Runs `work` only to start compiling the kernels that it launches, as far
  /// as it needs nothing from the device.
  void rehearse(FunctionRef<void()> work);
  bool isRehearsing() const { return isDry; }

  /// Makes one allocation, from which `allocateConstant` takes while it lasts.
  void reserveConstants(size_t bytes);
  std::shared_ptr<void> allocateConstant(size_t bytes);
  static constexpr size_t kConstantAlignment = 256;

  /// These return null for a problem that the library declines.
  virtual std::shared_ptr<Routine> plan(const Gemm &problem) = 0;
  virtual std::shared_ptr<Routine> plan(const Convolution &problem) = 0;
  virtual std::shared_ptr<Routine> plan(const Attention &problem) = 0;
  virtual std::shared_ptr<Routine> plan(const AffineGrid &problem) = 0;
  virtual Collectives &collectives() = 0;

  /// Comes back in the `LateError` of a kernel that is launched now. Never 0.
  uint64_t origin = 1;

protected:
  /// Returns what `restore` needs.
  virtual void *activate() = 0;
  virtual void restore(void *before) noexcept = 0;

  /// For `record`: runs `work`, and says whether all of it could be recorded.
  bool runRecorded(FunctionRef<void()> work) {
    isRecording = true;
    try {
      work();
    } catch (...) {
      // An error that has nothing to do with recording comes again in a plain
      // run.
      isRecording = false;
      return false;
    }
    isRecording = false;
    return true;
  }
  /// What cannot be recorded calls this first.
  void leaveRecording() const {
    if (isRecording)
      throw NeedsHost();
  }
  /// What cannot be rehearsed calls this first.
  void leaveRehearsal() const {
    if (isDry)
      throw NeedsHost();
  }

private:
  /// It is no `std::exception`, which the interpreter would take for a kernel's
  /// failure.
  struct NeedsHost {};
  bool isRecording = false, isDry = false;
  std::shared_ptr<void> constants;
  std::span<char> spare;
};

/// Queues a copy of a host tensor to the device.
Tensor upload(Stream &stream, const TensorView &tensor);

struct DeviceOptions {
  int index = 0;
  bool allowsTf32 = false, tunes = false;
  const Source *source = nullptr;
};

class Device {
public:
  /// Loads the backend. Throws an `Error` that says why, if it cannot work.
  static std::unique_ptr<Device> open(const DeviceOptions &options);

  virtual ~Device() = default;
  virtual std::unique_ptr<Stream> createStream() = 0;
};

} // namespace pirc::gpu

/// What a backend library exports.
extern "C" PIRC_API pirc::gpu::Device *
pircCreateDevice(const pirc::gpu::DeviceOptions &options);

#endif // PIRC_RUNTIME_DEVICE_H
