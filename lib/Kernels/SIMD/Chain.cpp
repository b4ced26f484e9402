// Several elementwise ops, one after the other on blocks that stay in the first
// cache level.

#include "pirc/Meta/ChainOps.h"
#include "pirc/Meta/IntegerOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Chain.cpp"
#include <hwy/foreach_target.h>

#include "Epilogue-inl.h"
#include "Forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

template <class Form>
static HWY_NOINLINE void mapPatch(Form form, StepOperand x, StepOperand y,
                                  float *to, Patch patch) {
  if (patch.width == patch.stride && patch.width == x.stride &&
      patch.width == y.stride)
    patch = {1, patch.rows * patch.width, 0};
  // Spare lanes hold ones, which keep every form on its fast path.
  auto compute = [&](int64_t at, auto access) __attribute__((always_inline)) {
    if constexpr (kIsUnary<Form>)
      return form(access.load(x.data + at, splat(1)));
    else
      return form(access.load(x.data + at, splat(1)),
                  access.load(y.data + at, splat(1)));
  };
  // Several vectors at once hide the latency of a polynomial.
  constexpr int kWays = 4;
  for (int64_t row = 0; row < patch.rows;
       ++row, x.data += x.stride, y.data += y.stride, to += patch.stride) {
    int64_t done = 0;
    for (; done + kWays * kLanes <= patch.width; done += kWays * kLanes) {
      Vec values[kWays];
      for (int i = 0; i < kWays; ++i)
        values[i] = compute(done + i * kLanes, FullVector());
      for (int i = 0; i < kWays; ++i)
        save(values[i], to + done + i * kLanes);
    }
    forVectors(patch.width - done, [&](int64_t at, auto access) {
      access.save(compute(done + at, access), to + done + at);
    });
  }
}

static void select(StepOperand holds, StepOperand x, StepOperand y, float *to,
                   Patch patch) {
  for (int64_t row = 0; row < patch.rows; ++row)
    forVectors(patch.width, [&](int64_t at, auto access) {
      auto read = [&](StepOperand from) {
        return access.load(from.data + row * from.stride + at);
      };
      access.save(form::Where{}(read(holds), read(x), read(y)),
                  to + row * patch.stride + at);
    });
}

void applyStep(const Step &step, StepOperand x, StepOperand y, float *to,
               Patch patch, StepOperand z) {
  visitForm(step.kind, [&]<class Form>() {
    if constexpr (kIsUnary<Form> || kIsBinary<Form>)
      mapPatch(step.as<Form, float>(), x, y, to, patch);
    else
      select(x, y, z, to, patch);
  });
}

void StepBlock::run(std::span<const Step> steps, size_t inputs, float *to,
                    Patch patch) {
  for (const Step &step : steps.first(steps.size() - 1)) {
    applyStep(step, values[step.x], values[step.y], buffers[inputs],
              {patch.rows, patch.width, patch.width}, values[step.z]);
    values[inputs] = {buffers[inputs], patch.width};
    ++inputs;
  }
  applyStep(steps.back(), values[steps.back().x], values[steps.back().y], to,
            patch, values[steps.back().z]);
}

namespace {

/// Copies the elements [begin, end) of a broadcast input. Its runs move or
/// stand still.
void gather(const Walk &walk, const TensorView &input, int64_t begin,
            int64_t end, float *to) {
  visitReal(input.dtype, [&]<class T>() {
    walk.forRuns(begin, end, [&](const Walk::Offsets &at, int64_t length) {
      const T *from = input.as<T>() + at[0];
      float *__restrict run = std::exchange(to, to + length);
      if (walk.step(0) == 0)
        std::fill_n(run, length, convert<float>(*from));
      else if constexpr (kDTypes.contains(kDTypeOf<T>))
        copyRow(from, run, length);
      else
        for (int64_t i = 0; i < length; ++i)
          run[i] = convert<float>(from[i]);
    });
  });
}

void storeTruths(const float *__restrict from, uint8_t *__restrict to,
                 int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    to[i] = from[i] != 0;
}

/// For how many results an input repeats one row, or 0 if it does not.
int64_t repeatsFor(const Dims &input, const Dims &shape) {
  Dims strides = broadcastStrides(input, shape);
  int64_t axis = shape.size() - 1;
  while (axis > 0 && (strides[axis - 1] == 0 || shape[axis - 1] == 1))
    --axis;
  return axis + 1 < shape.size() ? shape.dropFront(axis).product() : 0;
}

/// A block, which one thread fills again and again.
struct ChainBlock : StepBlock {
  ChainBlock() { held.fill(-1); }
  /// By input: the stretch of results whose repeated row its buffer holds.
  std::array<int64_t, Step::kMaxInputs> held;
};

/// Steps over inputs that broadcast to one shape.
class Chain {
public:
  Chain(KernelContext &context, std::span<const Step> steps,
        std::span<const TensorView> inputs, const Dims &shape)
      : steps(steps), inputs(inputs), shape(shape),
        walks(context, inputs.size()) {
    for (const TensorView &input : inputs) {
      stretches[walks.size()] = repeatsFor(input.shape, shape);
      walks.add({shape, {broadcastStrides(input.shape, shape)}});
    }
  }

  /// Returns where `count` results from `begin` on are: at `to`, unless there
  /// are no steps. By default that is in the block. A call that starts a row
  /// may not ask for more than the last one that did.
  const float *compute(ChainBlock &block, int64_t begin, int64_t count,
                       float *to = nullptr) const {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorView &input = inputs[i];
      block.values[i] = {block.buffers[i], 0};
      if (input.dtype == DType::F32 && input.shape == shape) {
        block.values[i].data = input.as<float>() + begin;
        continue;
      }
      int64_t stretch = stretches[i];
      bool repeats = stretch > 0 && begin % shape.back() == 0 &&
                     begin % stretch + count <= stretch;
      int64_t was =
          std::exchange(block.held[i], repeats ? begin / stretch : -1);
      if (!repeats || was != block.held[i])
        gather(walks[i], input, begin, begin + count, block.buffers[i]);
    }
    if (steps.empty())
      return block.values[0].data;
    to = to ? to : block.buffers[StepBlock::kValues - 1];
    block.run(steps, inputs.size(), to, {1, count, 0});
    return to;
  }

private:
  std::span<const Step> steps;
  std::span<const TensorView> inputs;
  const Dims &shape;
  ScratchList<Walk> walks;
  std::array<int64_t, Step::kMaxInputs> stretches;
};

constexpr int64_t kBlock = StepBlock::kSize;

void runSteps(const OpView &op, std::span<const Step> steps,
              std::span<const TensorView> inputs) {
  const TensorView &out = op.call.results[0];
  Chain chain(*op.call.context, steps, inputs, out.shape);
  // Whole rows, where that leaves few lanes idle, so that a broadcast row is
  // gathered once.
  int64_t size = out.numElements(),
          unit = std::lcm(out.rank() ? out.shape.back() : 1, kLanes),
          step = unit <= kBlock ? kBlock / unit * unit : kBlock;
  op.call.context->threads.forRanges(
      ceilDiv(size, step), step * std::ssize(steps) / 2,
      [&](int64_t first, int64_t last) {
        ChainBlock block;
        for (int64_t begin = first * step; begin < last * step; begin += step) {
          int64_t count = std::min(step, size - begin);
          if (out.dtype == DType::BF16)
            copyRow(chain.compute(block, begin, count),
                    out.as<BFloat16>() + begin, count);
          else if (out.dtype == DType::Bool)
            storeTruths(chain.compute(block, begin, count),
                        out.as<uint8_t>() + begin, count);
          else
            chain.compute(block, begin, count, out.as<float>() + begin);
        }
      });
}

void runChain(const OpView &op) {
  runSteps(op, op.call.steps, op.call.operands);
}

/// A block is some whole rows, or a part of one.
void runChainToLevels(const OpView &op, std::span<const Step> steps) {
  KernelContext &context = *op.call.context;
  const TensorView &out = op.call.results[0];
  int64_t channels = out.rank() ? out.shape.back() : 1,
          rows = out.numElements() / channels;
  Requantization levels(context, steps, op.call.operands, /*first=*/0,
                        channels);
  Chain chain(context, levels.steps(), levels.inputs, out.shape);
  OutputTile output = OutputTile::plain(out, channels);
  output.requantization = &levels;
  Dequantization none{};
  repeatLists(context, output, none, &levels);
  // Floats that are read where they are need not fit a block.
  bool isInPlace = levels.steps().empty() &&
                   levels.inputs[0].dtype == DType::F32 &&
                   levels.inputs[0].shape == out.shape;
  int64_t size = isInPlace ? 8 * kBlock : kBlock,
          width = std::min(channels, size), height = size / width;
  if (output.period > 0 && output.period <= size)
    height = size / output.period * output.period / width;
  context.threads.forRanges(
      ceilDiv(rows, height), height * channels * std::ssize(steps) / 4,
      [&](int64_t first, int64_t last) {
        ChainBlock block;
        for (int64_t top = first * height; top < last * height; top += height)
          for (int64_t left = 0; left < channels; left += width) {
            Patch patch{std::min(height, rows - top),
                        std::min(width, channels - left), channels};
            const float *values = chain.compute(block, top * channels + left,
                                                patch.rows * patch.width);
            storeQuantized(const_cast<float *>(values), patch,
                           output.from(top, left));
          }
      });
}

void runLevelChain(const OpView &op) { runChainToLevels(op, op.call.steps); }

void roundToLevels(const OpView &op) {
  Step step{StepKind::RoundToU8, 0, 0, op.call.constants()};
  runChainToLevels(op, {&step, 1});
}

const char *checkChain(const Call &call) {
  for (const TensorView &input : call.operands)
    if (input.dtype == DType::F16)
      return "it does not read f16";
  return nullptr;
}

void addChain(KernelRegistry &registry) {
  registry.add({&ops::FusedElementwise::kSchema, Backend::Simd, kDTypes | kBool,
                createStateless<OpView, decltype(PIRC_UNTYPED(runChain))>,
                Layout::Any, checkChain});
  registry.add({&ops::FusedElementwise::kSchema, Backend::Simd, kU8,
                createStateless<OpView, decltype(PIRC_UNTYPED(runLevelChain))>,
                Layout::Any, checkChain});
  addPortable<ops::RoundToU8>(registry, kF32, PIRC_UNTYPED(roundToLevels),
                              Backend::Simd);
}

} // namespace

void withProducer(const OpView &op, FunctionRef<void(Producer)> body) {
  std::array<TensorView, Step::kMaxInputs> inputs{op.call.operands[0]};
  std::ranges::copy(op.call.stepInputs(), &inputs[1]);
  Dims shape = producedShape(op.call);
  Chain chain(*op.call.context, op.call.steps,
              std::span(inputs).first(1 + op.call.stepInputs().size()), shape);
  body([&](int64_t begin, int64_t count, float *to) {
    ChainBlock block;
    for (int64_t done = 0; done < count; done += kBlock)
      chain.compute(block, begin + done, std::min(kBlock, count - done),
                    to + done);
  });
}

void runAsStep(const OpView &op) {
  Step step = *stepOf(op.call);
  runSteps(op, {&step, 1}, op.call.operands.first(arityOf(step.kind)));
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addChainKernels, addChain)
#endif
