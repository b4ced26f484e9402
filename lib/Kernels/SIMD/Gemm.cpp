#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Gemm.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int kMaxVectors = kHas32Registers ? 4 : 3;

/// Whether the weights stay in the second cache level, beside all else.
bool areCached(const Panels &panels) {
  return panels.packedSize() * int64_t{sizeof(Word)} <= Cpu::host().l2Bytes / 2;
}

/// The sums, one row of the panel and one broadcast element fill the registers,
/// and there are sums enough to hide the latency of an FMA.
constexpr int tileHeight(int vectors) {
  return vectors == 1 ? 8 : vectors == 3 && !kHas32Registers ? 4 : 6;
}

/// Memory that will be needed next. Tiles fetch it bit by bit as they compute.
struct Lookahead {
  const char *next;
  /// For each four words of the sum.
  int64_t step;
};

/// Rows that a tile will write or read when it is done.
struct Destination {
  Destination() = default;
  Destination(Data data, int64_t elements)
      : row(data.as<char>()), stride(elements * data.elementSize()),
        elementSize(data.elementSize()) {}

  const char *row = nullptr;
  int64_t stride = 0, elementSize = 0;
};

template <class Product>
constexpr bool kIsQuantized = std::is_same_v<typename Product::Right, int8_t>;

/// One panel's share of a product. Each tile moves the pointers on to the next.
struct Job {
  Rows rows;
  const Word *panel;
  const float *bias;
  /// Of one dtype.
  Data residual, out;
  int64_t stride;
  /// In the last vector.
  size_t lanes;
  RegisterEpilogue inRegisters;
  Lookahead ahead;
  /// What the results will meet in the end: each tile fetches its own part
  /// first. Otherwise its stores would wait for memory, and stall the next one.
  std::array<Destination, 2> destinations;
};

template <int kVectors, int kCount, class T, class Last, class Body>
HWY_INLINE HWY_FLATTEN T *forTileWith(Last last, T *row, int64_t stride,
                                      Vec (&sums)[kCount], Body body) {
#pragma unroll
  for (int r = 0; r < kCount / kVectors; ++r) {
    for (int v = 0; v + 1 < kVectors; ++v)
      body(sums[r * kVectors + v], row + v * kLanes, FullVector());
    body(sums[(r + 1) * kVectors - 1], row + (kVectors - 1) * kLanes, last);
    advance(row, stride);
  }
  return row;
}

/// Calls `body(sum, address, access)` for each vector of a tile.
template <int kVectors, class T, int kCount, class Body>
HWY_INLINE void forTile(const Job &job, Data &rows, Vec (&sums)[kCount],
                        Body body) {
  if (job.lanes == kLanes) [[likely]]
    rows.address = forTileWith<kVectors>(FullVector(), rows.as<T>(), job.stride,
                                         sums, body);
  else
    rows.address = forTileWith<kVectors>(PartialVector{job.lanes}, rows.as<T>(),
                                         job.stride, sums, body);
}

template <int kVectors, class T, int kCount>
HWY_INLINE void storeTile(Job &job, Vec (&sums)[kCount]) {
  if (job.residual)
    forTile<kVectors, T>(job, job.residual, sums,
                         [](Vec &sum, const T *from, auto access) {
                           sum = hn::Add(sum, access.load(from));
                         });
  job.inRegisters.apply(sums);
  forTile<kVectors, T>(job, job.out, sums, [](Vec sum, T *to, auto access) {
    access.save(sum, to);
  });
}

template <int kRows, int64_t kBytes>
HWY_INLINE void fetchRows(Destination &rows) {
  // The line where a row starts came with the panel or the row before it.
  for (int r = 0; r < kRows; ++r, advance(rows.row, rows.stride))
    for (int64_t at = kBytes - 1; at >= 0; at -= kCacheLine)
      __builtin_prefetch(rows.row + at);
}

template <int kRows, int kVectors, class Product>
HWY_INLINE void fetchDestinations(Job &job) {
  for (Destination &rows : job.destinations) {
    if (!rows.row)
      return;
    if (kIsQuantized<Product> && rows.elementSize == 1)
      fetchRows<kRows, kVectors * kLanes>(rows);
    else
      fetchRows<kRows, kVectors * kLanes * sizeof(float)>(rows);
  }
}

#if HWY_ARCH_ARM_A64
/// Four words of each row. A load brings all four, and a product picks its
/// lane.
template <int kRows, int kVectors, class Product>
HWY_INLINE void addByLanes(Vec (&sums)[kRows * kVectors],
                           const Word *(&left)[kRows], int64_t at,
                           const Word *&weights) {
  Vec words[kRows];
  for (int r = 0; r < kRows; ++r)
    words[r] = Product::prepareLeft(load(asFloats(left[r] + at)));
  auto addLane = [&]<int kLane>() __attribute__((always_inline)) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      // The sums and the rows leave few registers, so no load may run ahead.
      asm volatile("" ::: "memory");
      Vec right = Product::loadRight(weights + (kLane * kVectors + v) * kLanes);
#pragma unroll
      for (int r = 0; r < kRows; ++r)
        sums[r * kVectors + v] = Product::template multiplyLaneAdd<kLane>(
            words[r], right, sums[r * kVectors + v]);
    }
  };
  [&]<int... kLane>(std::integer_sequence<int, kLane...>)
      __attribute__((always_inline)) {
        (addLane.template operator()<kLane>(), ...);
      }(std::make_integer_sequence<int, kLanes>());
  weights += kLanes * kVectors * kLanes;
}

/// Turns each two rows of sums into squares of 2x2, or those back into rows.
template <int kVectors, int kCount>
HWY_INLINE void swapSquares(Vec (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount / 2; ++i) {
    Vec &upper = sums[i + i / kVectors * kVectors], &lower = (&upper)[kVectors];
    Vec first = hn::ConcatLowerLower(kTag, lower, upper);
    lower = hn::ConcatUpperUpper(kTag, lower, upper);
    upper = first;
  }
}

/// `addPiece` for sums in squares. An odd last row stands for two.
template <int kRows, int kVectors, int kCount>
HWY_INLINE HWY_FLATTEN void
addSquares(Vec (&sums)[kCount], const Word *const *starts, int64_t k,
           int64_t length, const Word *&weights, Lookahead &ahead) {
  constexpr int kPairs = kCount / kVectors / 2;
  constexpr hn::Half<hn::ScalableTag<float>> kHalf;
  const Word *left[kRows];
  std::copy_n(starts, kRows, left);
#pragma nounroll
  for (int64_t end = k + length; k < end;
       k += 2, ahead.next += ahead.step / 2) {
    __builtin_prefetch(ahead.next, /*rw=*/0, /*locality=*/2);
    Vec rows[kPairs];
    for (int p = 0; p < kPairs; ++p)
      rows[p] = hn::Combine(
          kTag,
          hn::LoadU(kHalf, asFloats(left[std::min(2 * p + 1, kRows - 1)] + k)),
          hn::LoadU(kHalf, asFloats(left[2 * p] + k)));
#pragma unroll
    for (int i = 0; i < 2 * kVectors; ++i) {
      asm volatile("" ::: "memory");
      Vec columns = I8mmProduct::loadRight(weights + i * kLanes);
#pragma unroll
      for (int p = 0; p < kPairs; ++p) {
        Vec &sum = sums[(2 * p + i % 2) * kVectors + i / 2];
        sum = I8mmProduct::multiplySquareAdd(rows[p], columns, sum);
      }
    }
    weights += 2 * kVectors * kLanes;
  }
}
#endif

template <int kRows, int kVectors, class Product>
HWY_INLINE HWY_FLATTEN void
addPiece(typename Product::Sums (&sums)[kRows * kVectors],
         const Word *const *starts, int64_t k, int64_t length,
         const Word *&weights, Lookahead &ahead) {
  const Word *left[kRows];
  std::copy_n(starts, kRows, left);
  auto step = [&](int64_t at) {
    Vec right[kVectors];
    for (int v = 0; v < kVectors; ++v)
      right[v] = Product::loadRight(weights + v * Product::kRightWords);
    weights += kVectors * Product::kRightWords;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float word;
      std::memcpy(&word, reinterpret_cast<const char *>(left[r] + at), 4);
      Vec words = Product::prepareLeft(splat(word));
      for (int v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] = inOrder(
            Product::multiplyAdd(words, right[v], sums[r * kVectors + v]));
    }
  };
  int64_t end = k + length;
  for (; k + 4 <= end; k += 4, ahead.next += ahead.step) {
    __builtin_prefetch(ahead.next, /*rw=*/0, /*locality=*/2);
    // One row of bytes has too much work on each line for the loads to run
    // ahead.
    constexpr int64_t kLead = 1024;
    for (int at = 0; kRows == 1 && kIsQuantized<Product> &&
                     at < 4 * kVectors * Product::kRightWords;
         at += kCacheLine / 4)
      __builtin_prefetch(weights + kLead + at);
#if HWY_ARCH_ARM_A64
    if constexpr (requires(Vec x) {
                    Product::template multiplyLaneAdd<0>(x, x, x);
                  }) {
      addByLanes<kRows, kVectors, Product>(sums, left, k, weights);
      continue;
    }
#endif
#pragma unroll
    for (int i = 0; i < 4; ++i)
      step(k + i);
  }
#pragma nounroll
  for (; k < end; ++k)
    step(k);
}

template <int kRows, class Add>
HWY_INLINE HWY_FLATTEN void forPieces(Job &job, Add add) {
  const Rows &rows = job.rows;
  const Word *weights = job.panel;
  Lookahead ahead = job.ahead;
  const Word *const *starts = rows.starts;
  const int64_t *length = rows.lengths.data();
  int64_t pieces = rows.pieces;
  while (true) {
    add(starts, rows.offset, *length, weights, ahead);
    if (--pieces == 0)
      break;
    starts += rows.count;
    length = length == &rows.lengths.back() ? rows.lengths.data() : length + 1;
  }
  job.ahead.next = ahead.next;
  job.rows.starts += kRows;
}

template <int kRows, int kVectors, class Product>
HWY_FLATTEN void computeTile(Job &job) {
  fetchDestinations<kRows, kVectors, Product>(job);
  Vec sums[kRows * kVectors];
  for (int i = 0; i < kRows * kVectors; ++i)
    sums[i] = load(job.bias + i % kVectors * kLanes);
#if HWY_ARCH_ARM_A64
  if constexpr (Product::kRun == 2) {
    Vec squares[roundUp(kRows, 2) * kVectors];
    for (int i = 0; Vec &square : squares)
      square = sums[i++ % kVectors];
    swapSquares<kVectors>(squares);
    forPieces<kRows>(job, [&](auto &&...piece) {
      addSquares<kRows, kVectors>(squares, piece...);
    });
    swapSquares<kVectors>(squares);
    std::copy_n(squares, kRows * kVectors, sums);
  }
#endif
  if constexpr (Product::kRun == 1)
    forPieces<kRows>(job, [&](auto &&...piece) {
      addPiece<kRows, kVectors, Product>(sums, piece...);
    });

  if constexpr (kIsQuantized<Product>) {
    auto *buffer = job.out.as<float>();
    job.out =
        forTileWith<kVectors>(FullVector(), buffer, job.stride, sums,
                              [](Vec sum, float *to, auto) { save(sum, to); });
  } else {
    if constexpr (kHasPairs)
      if (job.out.isBf16())
        return storeTile<kVectors, BFloat16>(job, sums);
    storeTile<kVectors, float>(job, sums);
  }
}

template <int kVectors, class Product>
void computePanel(Job &job) {
  // Moving the levels' origin takes registers too.
  constexpr int kHeight =
      Product::kOrigin != 0 && kVectors == 4 ? 4 : tileHeight(kVectors);
  static constexpr auto kShortTiles =
      []<int... kLess>(std::integer_sequence<int, kLess...>) {
        return std::array{computeTile<kLess + 1, kVectors, Product>...};
      }(std::make_integer_sequence<int, kHeight - 1>());
  int64_t whole = job.rows.count / kHeight, rest = job.rows.count % kHeight;
  // A last tile of one or two rows would wait on latency, so two share the
  // rest.
  bool shares = whole > 0 && rest > 0 && rest + 1 < kHeight;
  for (int64_t i = shares; i < whole; ++i)
    computeTile<kHeight, kVectors, Product>(job);
  if (shares) {
    kShortTiles[(kHeight + rest) / 2 - 1](job);
    rest = (kHeight + rest + 1) / 2;
  }
  if (rest > 0)
    kShortTiles[rest - 1](job);
}

template <class Product>
constexpr auto kComputers =
    []<int... kLess>(std::integer_sequence<int, kLess...>) {
      return std::array{computePanel<kLess + 1, Product>...};
    }(std::make_integer_sequence<int, kMaxVectors>());

using Computers = std::array<void (*)(Job &), kMaxVectors>;

const Computers &computersFor(const Panels &panels) {
  const Computers *found = &kComputers<ByteWeightsProduct>;
  auto take = [&]<class Product>() { found = &kComputers<Product>; };
  if (panels.dtype == DType::U8)
    visitIntegerProduct(take);
  else if (!panels.holdsBytes)
    visitProduct(panels.dtype, take);
  return *found;
}

/// Where the weights stay in cache, it is the next block of rows that has to
/// come from further away. It follows this block's last piece.
Lookahead nextRows(const Rows &rows, const Panels &panels, int64_t columns) {
  const Word *const *last = rows.starts + (rows.pieces - 1) * rows.count;
  const Word *end = last[rows.count - 1];
  int64_t apart = rows.count > 1 ? end - last[rows.count - 2] : 0;
  int64_t fetches = std::max<int64_t>(panels.words / 4, 1) *
                    ceilDiv<int64_t>(columns, kMaxVectors / 2 * 2 * kLanes);
  int64_t step = ceilDiv<int64_t>(6 * apart * int64_t{sizeof(float)}, fetches);
  return {reinterpret_cast<const char *>(end),
          apart > 0 && apart <= panels.words ? std::min(step, kCacheLine) : 0};
}

} // namespace

void multiply(const Rows &rows, const Panels &panels, const Word *packed,
              int64_t first, int64_t last, const OutputTile &output) {
  if (panels.n == 0)
    return;
  if (panels.isNarrow())
    return multiplyNarrow(rows, panels, packed, output);
  bool isBuffered =
           output.isConverted() && !(kHasPairs && output.roundsAtOnce()),
       streamsWeights = !areCached(panels);
  RegisterEpilogue inRegisters(*output.epilogue);
  const Computers &compute = computersFor(panels);
  int64_t left = panels.firstColumn(first), activated = left;
  alignas(kAlignment) float bias[kMaxVectors * kLanes] = {};
  alignas(kAlignment) float buffer[kMaxBlockRows * kMaxVectors * kLanes];
  Job job{.rows = rows,
          .bias = bias,
          .inRegisters = isBuffered ? RegisterEpilogue() : inRegisters,
          .ahead = nextRows(rows, panels, panels.firstColumn(last) - left)};
  for (int64_t panel = first, right; panel < last; ++panel, left = right) {
    right = panels.firstColumn(panel + 1);
    int64_t width = std::min(right, panels.n) - left,
            vectors = (right - left) / kLanes;
    OutputTile own = output.from(0, left);
    const float *initial = own.bias;
    if (own.dequantization)
      initial = own.dequantization->offsets
                    ? asFloats(own.dequantization->offsets + own.channel)
                    : nullptr;
    if (initial)
      forVectors(width, [&](int64_t j, auto access) {
        save(access.load(initial + j), bias + j);
      });
    job.rows.starts = rows.starts;
    job.panel = packed + panels.offsetOf(left);
    job.residual = isBuffered ? Data() : own.residual;
    job.out = isBuffered ? Data(buffer) : own.out;
    // Short rows lie end to end in the buffer. Each overwrites the spare lanes
    // of the last.
    job.stride = !isBuffered                          ? output.stride
                 : output.period && panels.count == 1 ? width
                                                      : right - left;
    job.lanes = isBuffered ? kLanes : width - (vectors - 1) * kLanes;
    job.destinations = {Destination(own.out, output.stride),
                        Destination(own.residual, output.stride)};
    if (own.residual.address == own.out.address)
      job.destinations[1] = {};
    // One row reads as fast as memory allows, so a second stream only competes.
    if (streamsWeights && rows.count > 1)
      job.ahead = {
          reinterpret_cast<const char *>(packed + panels.offsetOf(right)),
          4 * (right - left) *
              (panels.holdsBytes && panels.dtype == DType::F32 ? 1 : 4) /
              ceilDiv<int64_t>(rows.count, tileHeight(int(vectors)))};
    compute[vectors - 1](job);

    // Activations run faster on long rows, so they wait while the results fit
    // the first cache level.

    if (isBuffered) {
      storeResults(buffer, {rows.count, width, job.stride}, own);
    } else if (!inRegisters.isComplete &&
               (panel + 1 == last ||
                (right - activated) * rows.count * int64_t{sizeof(float)} >=
                    Cpu::host().l1Bytes / 2)) {
      OutputTile pending = output.from(0, activated);
      pending.applySteps(pending.out.as<float>(),
                         {rows.count, left + width - activated, output.stride});
      activated = right;
    }
  }
}

/// Each block streams all the weights. That is free while they stay in cache;
/// beyond that, taller blocks stream them less often.
static int64_t blockHeight(int64_t rows, const Panels &panels) {
  int64_t most =
      areCached(panels) && !panels.isNarrow() ? 4 * kRowUnit : kMaxBlockRows;
  // A few columns of integer sums are too little work for a call of their own.
  if (panels.dtype == DType::U8 && panels.vectors <= 2)
    most = kMaxBlockRows / panels.vectors;
  return roundUp(ceilDiv(rows, std::max<int64_t>(ceilDiv(rows, most), 1)),
                 kRowUnit);
}

void multiplyDense(const Word *left, int64_t rows, int64_t stride,
                   const Panels &panels, const Word *packed, int64_t first,
                   int64_t last, const OutputTile &output) {
  std::array<const Word *, kMaxBlockRows> starts;
  for (int64_t top = 0, height = blockHeight(rows, panels); top < rows;
       top += height) {
    int64_t count = std::min(height, rows - top);
    for (int64_t row = 0; row < count; ++row)
      starts[row] = left + (top + row) * stride;
    multiply({starts.data(), count, 1, {&panels.words, 1}}, panels, packed,
             first, last, output.from(top));
  }
}

/// Each task sums one part of the terms. The parts are added in a fixed order.
static void multiplyInParts(KernelContext &context, const Word *left,
                            int64_t rows, const Panels &panels,
                            const Word *packed, const OutputTile &output,
                            int64_t parts) {
  int64_t size = rows * panels.n;
  auto *sums = context.scratch<float>(parts * size);
  context.threads.run(parts * panels.count, [&](int64_t task, int) {
    int64_t panel = task / parts, part = task % parts,
            first = part * panels.words / parts,
            length = (part + 1) * panels.words / parts - first;
    std::array<const Word *, kRowUnit> starts;
    for (int64_t row = 0; row < rows; ++row)
      starts[row] = left + row * panels.words;
    multiply({starts.data(), rows, 1, {&length, 1}, first}, panels,
             packed + first * (panels.firstColumn(panel + 1) -
                               panels.firstColumn(panel)),
             panel, panel + 1,
             {&kNoEpilogue,
              part == 0 ? output.bias : nullptr,
              {},
              sums + part * size,
              panels.n});
  });
  for (int64_t part = 1; part < parts; ++part)
    std::transform(sums, sums + size, sums + part * size, sums, std::plus());
  storeResults(sums, {rows, panels.n, panels.n}, output);
}

void multiplyDense(KernelContext &context, const Word *left, int64_t rows,
                   const Panels &panels, const Word *packed,
                   const OutputTile &output) {
  // Only a few rows times a tall matrix leave threads without a task.
  constexpr int64_t kLeastWords = 256;
  int64_t threads = context.threads.size(),
          parts = std::min(ceilDiv(2 * threads, panels.count),
                           panels.words / kLeastWords);
  if (rows > 0 && rows <= kRowUnit && panels.count < threads && parts > 1 &&
      !panels.holdsBytes && !panels.isNarrow())
    return multiplyInParts(context, left, rows, panels, packed, output, parts);
  Partition(context.threads, rows, panels)
      .run(context, [&](const Partition::Task &task, int) {
        multiplyDense(left + task.firstRow * panels.words, task.rows,
                      panels.words, panels, packed, task.firstPanel,
                      task.lastPanel, output.from(task.firstRow));
      });
}

Partition::Partition(const ThreadPool &threads, int64_t rows,
                     const Panels &panels)
    : height(blockHeight(rows, panels)), rows(rows), panels(panels.count),
      blocks(height ? ceilDiv(rows, height) : 0) {
  constexpr int64_t kSerialWork = 1 << 16, kTasksPerThread = 8;
  isWorthThreads =
      threads.size() > 1 &&
      std::max(rows, kRowUnit / 2) * panels.packedSize() > kSerialWork;
  groups = isWorthThreads && blocks
               ? std::min(panels.count,
                          ceilDiv(kTasksPerThread * threads.size(), blocks))
               : 1;
  splitsWeights = panels.n > rows;
}

void Partition::run(KernelContext &context,
                    FunctionRef<void(const Task &, int)> body) const {
  auto runTask = [&](int64_t task, int thread) {
    context.checkDeadline();
    // Threads share the smaller matrix, and divide the larger one.
    int64_t block = splitsWeights ? task % blocks : task / groups;
    int64_t group = splitsWeights ? task / blocks : task % groups;
    body({block * height, std::min(height, rows - block * height),
          group * panels / groups, (group + 1) * panels / groups},
         thread);
  };
  if (isWorthThreads)
    return context.threads.run(blocks * groups, runTask);
  for (int64_t task = 0; task < blocks; ++task)
    runTask(task, 0);
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
