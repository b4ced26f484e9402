// Elementwise ops from their scalar forms: alone, and as the steps of a fusion.
// The host interprets steps; for the GPU, they become template arguments.

#include "pirc/Kernels/GpuChain.h"

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ChainOps.h"
#include "pirc/Meta/Epilogue.h"

using namespace pirc;

/// Calls `visitor.operator()<Form>()`.
template <class Visitor>
static void visitForm(StepKind kind, Visitor visitor) {
  switch (kind) {
#define PIRC_FUSIBLE(Name)                                                     \
  case StepKind::Name:                                                         \
    return visitor.template operator()<body::Name>();
#include "pirc/Meta/Fusible.inc"
  }
}

GpuChain::GpuChain(std::span<const Step> steps) : type("pirc::body::Chain<") {
  for (size_t i = 0; i < steps.size(); ++i) {
    visitForm(steps[i].kind, [&]<class Form>() {
      type +=
          message(i ? ", " : "", "pirc::body::StepOn<", typeName<Form>(), ", ",
                  steps[i].x, ", ", steps[i].y, ", ", steps[i].z, ">");
    });
    body.constants[i] = steps[i].constants;
  }
  type += ">";
}

static void mapSteps(const OpView &op, std::span<const Step> steps,
                     std::span<const TensorView> inputs,
                     const TensorView &out) {
  if (streamOf(op)) {
    GpuChain chain(steps);
    return launchMap(op, out, {chain.type, &chain.body, sizeof chain.body},
                     inputs);
  }
  std::array<Dims, Step::kMaxInputs> strides;
  for (size_t i = 0; i < inputs.size(); ++i)
    strides[i] = broadcastStrides(inputs[i].shape, out.shape);
  Walk walk(out.shape, std::span(strides).first(inputs.size()));
  constexpr int64_t kBlock = 128;
  auto mapBlock = [&](int64_t first, int64_t count) {
    double values[Step::kMaxInputs + Step::kMaxSteps][kBlock];
    int64_t done = 0;
    walk.forRuns(first, first + count,
                 [&](const Walk::Offsets &at, int64_t length) {
                   for (size_t v = 0; v < inputs.size(); ++v)
                     for (int64_t i = 0; i < length; ++i)
                       values[v][done + i] =
                           loadFloat(inputs[v], at[v] + i * walk.step(v));
                   done += length;
                 });
    size_t last = inputs.size() - 1;
    for (const Step &step : steps)
      visitForm(step.kind, [&, to = values[++last]]<class Form>() {
        for (int64_t i = 0; i < count; ++i)
          to[i] = body::applyForm(step.as<Form>(), values[step.x][i],
                                  values[step.y][i], values[step.z][i]);
      });
    for (int64_t i = 0; i < count; ++i)
      store(out, first + i, values[last][i]);
  };
  forHostRanges(op, walk.size(), /*cost=*/32, [&](int64_t begin, int64_t end) {
    for (; begin < end; begin += kBlock)
      mapBlock(begin, std::min(kBlock, end - begin));
  });
}

/// The bias and the residual become further inputs, and steps that add them.
void pirc::applyEpilogue(const OpView &op, const Epilogue &epilogue,
                         const TensorView &sums, int64_t channelAxis,
                         const TensorView &out) {
  std::array<TensorView, Step::kMaxInputs> inputs{sums};
  std::ranges::copy(epilogue.inputs, &inputs[1]);
  int given = 1 + int(epilogue.inputs.size()), inputCount = given;
  if (epilogue.bias) {
    TensorView &bias = inputs[inputCount++] = *epilogue.bias;
    bias.shape =
        Dims::filled(std::max<int64_t>(sums.rank() - channelAxis, 1), 1);
    bias.shape[0] = epilogue.bias->numElements();
  }
  if (epilogue.residual)
    inputs[inputCount++] = *epilogue.residual;

  std::array<Step, Step::kMaxSteps> steps;
  int count = 0, total = 0;
  for (int addend = given; addend < inputCount; ++addend, ++count)
    steps[count] = {StepKind::Add, std::exchange(total, inputCount + count),
                    addend};
  auto renumber = [&, addends = count](int value) {
    return value == 0 ? total : value < given ? value : value + 2 * addends;
  };
  for (const Step &step : epilogue.steps)
    steps[count++] = {step.kind, renumber(step.x), renumber(step.y),
                      step.constants, renumber(step.z)};
  mapSteps(op, std::span(steps).first(count),
           std::span(inputs).first(inputCount), out);
}

void pirc::addChainKernels(KernelRegistry &registry) {
  addPortable<ops::FusedElementwise>(
      registry, kFloat | kU8 | kBool, [](const ops::FusedElementwise &op) {
        mapSteps(op, op.call.steps, op.inputs, op.out);
      });
}

template <class Form, class T>
static void addForm(KernelRegistry &registry, const OpSchema &schema) {
  auto run = [](const OpView &op) { mapOperands<Form, T>(op); };
  registry.add({&schema,
                Backend::Cpu,
                {kDTypeOf<T>},
                createStateless<OpView, decltype(run)>});
}

void pirc::addScalarFormKernels(KernelRegistry &registry) {
  for (const OpSchema *op : fusibleOps())
    if (!registry.find(*op, Backend::Cpu, DType::F32))
      visitForm(op->step, [&]<class Form>() {
        if constexpr (!std::is_same_v<Form, body::Where>) {
          addForm<Form, float>(registry, *op);
          addForm<Form, double>(registry, *op);
        }
      });
}
