#include "Primitive.h"

#include "pirc/Kernels/Registration.h"
#include "pirc/Kernels/SimdSteps.h"
#include "pirc/Runtime/Cpu.h"

#include <oneapi/dnnl/dnnl_threadpool.hpp>

using namespace pirc;
using namespace pirc::onednn;
using dnnl::algorithm;
using dnnl::memory;

namespace {
/// Lends pirc's threads to oneDNN.
class Threads final : public dnnl::threadpool_interop::threadpool_iface {
public:
  explicit Threads(ThreadPool &pool) : pool(pool) {
    // Primitives divide their work as they are created, by this thread's
    // setting.
    dnnl_threadpool_interop_set_max_concurrency(pool.size());
  }

  int get_num_threads() const override { return pool.size(); }
  bool get_in_parallel() const override { return isInTask; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int count,
                    const std::function<void(int, int)> &body) override {
    pool.run(count, [&](int64_t task, int) {
      bool was = std::exchange(isInTask, true);
      body(static_cast<int>(task), count);
      isInTask = was;
    });
  }

private:
  static inline thread_local bool isInTask = false;
  ThreadPool &pool;
};
} // namespace

struct Primitive::Plan final : KernelPlan {
  explicit Plan(ThreadPool &pool)
      : threads(pool),
        stream(dnnl::threadpool_interop::make_stream(engine(), &threads)) {}

  void add(int argument, const Desc &desc) {
    arguments[argument] = memory(desc, engine(), DNNL_MEMORY_NONE);
  }
  void bind(int argument, void *data) const {
    arguments.at(argument).set_data_handle(data);
  }
  Tensor reorder(const Desc &from, void *data, const Desc &to) const {
    Tensor copy =
        Tensor::allocate(DType::U8, {static_cast<int64_t>(to.get_size())});
    memory source(from, engine(), data), target(to, engine(), copy.data);
    dnnl::reorder(source, target).execute(stream, source, target);
    return copy;
  }

  Threads threads;
  dnnl::stream stream;
  dnnl::primitive primitive;
  std::unordered_map<int, memory> arguments;
  std::vector<dnnl_exec_arg_t> argumentList;
  Dims sums;
  int64_t channelAxis = 0, scratchBytes = 0;
  /// Only if no fast implementation takes the model's packed weights.
  Tensor ownWeights;
};

const dnnl::engine &onednn::engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

static bool hasIsa(dnnl::cpu_isa isa) {
  auto needed = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & needed) ==
         needed;
}

const char *onednn::checkIsa(const Call &call, const Cpu &cpu) {
  // oneDNN's own environment variables may cap it further.
  bool canRun = cpu.isa == Cpu::host().isa
                    ? hasIsa(dnnl::cpu_isa::avx512_core_bf16)
                    : cpu.isa >= Isa::Avx512Bf16;
  // Its other products of bytes saturate.
  if (call.operands[0].dtype == DType::U8 &&
      !(cpu.isa == Cpu::host().isa ? hasIsa(dnnl::cpu_isa::avx2_vnni) ||
                                         hasIsa(dnnl::cpu_isa::avx512_core_vnni)
                                   : hasVnni(cpu.isa)))
    return "the CPU has no VNNI instructions";
  return call.keyType() == DType::BF16 && !canRun
             ? "the CPU has no bf16 instructions"
             : nullptr;
}

Desc onednn::describe(DType dtype, const Dims &shape, const Dims &strides) {
  using Type = memory::data_type;
  static const std::map<DType, Type> types{{DType::F32, Type::f32},
                                           {DType::BF16, Type::bf16},
                                           {DType::U8, Type::u8},
                                           {DType::I8, Type::s8},
                                           {DType::I32, Type::s32}};
  return {memory::dims(shape.begin(), shape.end()), types.at(dtype),
          memory::dims(strides.begin(), strides.end())};
}

static Desc withAnyLayout(const Desc &desc) {
  return {desc.get_dims(), desc.get_data_type(), memory::format_tag::any};
}

namespace {
struct PostOp {
  algorithm kind;
  double alpha = 0, beta = 0;
};
} // namespace

/// oneDNN's other activations, ReLU among them, turn a NaN into a number.
static std::optional<PostOp> postOpFor(const Step &step) {
  using enum algorithm;
  auto [a, b, c] = step.constants;
  switch (step.kind) {
  case StepKind::LeakyRelu:
    return a != 0 ? std::optional(PostOp{eltwise_relu, a}) : std::nullopt;
  case StepKind::Hardswish:
    return PostOp{eltwise_hardswish, 1.0 / 6, 0.5};
  case StepKind::Swish:
  case StepKind::Silu:
    return PostOp{eltwise_swish, 1};
  case StepKind::Gelu:
    return PostOp{a != 0 ? eltwise_gelu_tanh : eltwise_gelu_erf};
  case StepKind::Scale:
    return PostOp{eltwise_linear, a, c != 0 ? b : a * b};
  default:
    return std::nullopt;
  }
}

const char *onednn::checkEpilogue(const Call &call) {
  if (call.results[0].dtype == DType::U8)
    return "it does not round floats to levels";
  return call.stepInputs().empty() || call.layout() != Layout::NCHW
             ? nullptr
             : "an epilogue's further operands need NHWC";
}

namespace {
/// How much of an epilogue the primitive does itself.
enum class Share : uint8_t { All, Addends, Bias, Nothing };
} // namespace

static Share shareOf(const Epilogue &epilogue, const Dims &sums, DType dtype) {
  if (epilogue.broadcastsWith(sums))
    return Share::Nothing;
  if (epilogue.isSequence() &&
      std::ranges::all_of(epilogue.steps, [](const Step &step) {
        return postOpFor(step).has_value();
      }))
    return Share::All;
  // Rounding before a ReLU is the same as after it.
  return dtype == DType::F32 || epilogue.isSequenceOf({StepKind::Relu})
             ? Share::Addends
             : Share::Bias;
}

dnnl::primitive_desc Primitive::createFor(const Call &call, Problem problem,
                                          const Desc &weights) const {
  const Epilogue &epilogue = problem.epilogue;
  DType dtype =
      call.operands[0].dtype == DType::U8 ? DType::I32 : call.results[0].dtype;
  dnnl::post_ops steps;
  Share share = shareOf(epilogue, problem.sums, dtype);
  if (share == Share::Nothing)
    problem.bias = {};
  if (share >= Share::Bias)
    dtype = DType::F32;
  else if (epilogue.residual)
    steps.append_sum();
  for (const Step &step :
       epilogue.steps.first(share == Share::All ? epilogue.steps.size() : 0)) {
    auto [kind, alpha, beta] = *postOpFor(step);
    steps.append_eltwise(kind, float(alpha), float(beta));
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  problem.weights = weights;
  return create(call, problem,
                describe(dtype, problem.resultShape, problem.resultStrides),
                attributes);
}

void Primitive::pack(const Call &call) {
  if (const char *reason = checkIsa(call, Cpu::host()))
    fail("cannot run here, as ", reason);
  if (!call.operands[1].data || call.operands[1].shape.contains(0))
    return;
  std::vector<TensorView> operands(call.operands.begin(), call.operands.end());
  constexpr int64_t kNominalSize = 64;
  std::ranges::replace(operands[0].shape, kDynamic, kNominalSize);
  Call nominal = call;
  nominal.operands = operands;
  Plan plan(call.context->threads);
  dnnl::primitive_desc chosen;
  Problem problem;
  try {
    problem = problemOf(nominal);
    problem.epilogue = {};
    chosen = createFor(nominal, problem, withAnyLayout(problem.weights));
  } catch (const std::exception &) {
    // The op does not fit the nominal size, so each plan packs for itself.
    return;
  }
  if (chosen) {
    packedDesc = chosen.weights_desc(0);
    packed = plan.reorder(problem.weights, call.operands[1].data, packedDesc);
  }
}

static bool isSlow(const dnnl::primitive_desc &desc) {
  return !desc || std::string_view(desc.impl_info_str()).starts_with("ref");
}

std::unique_ptr<KernelPlan> Primitive::plan(const Call &call) const {
  auto plan = std::make_unique<Plan>(call.context->threads);
  Problem problem = problemOf(call);
  plan->sums = problem.sums;
  plan->channelAxis = problem.channelAxis;
  if (call.operands[0].shape.contains(0))
    return plan;

  const Desc &weights = packed.data ? packedDesc : problem.weights;
  void *constant = packed.data ? packed.data : call.operands[1].data;
  dnnl::primitive_desc desc = createFor(call, problem, weights);
  if (constant && isSlow(desc)) {
    desc = createFor(call, problem, withAnyLayout(weights));
    if (desc && desc.weights_desc(0) != weights)
      plan->ownWeights = plan->reorder(weights, constant, desc.weights_desc(0));
  }
  require(bool(desc), "has shapes that oneDNN cannot compute; run it with -O0");
  plan->primitive = dnnl::primitive(desc);
  plan->scratchBytes = static_cast<int64_t>(desc.scratchpad_desc().get_size());
  plan->add(DNNL_ARG_SRC, desc.src_desc(0));
  plan->add(DNNL_ARG_WEIGHTS, desc.weights_desc(0));
  plan->add(DNNL_ARG_BIAS, desc.weights_desc(1));
  plan->add(DNNL_ARG_DST, desc.dst_desc(0));
  plan->add(DNNL_ARG_SCRATCHPAD, desc.scratchpad_desc());
  for (const auto &[argument, tensor] : plan->arguments)
    plan->argumentList.push_back({argument, tensor.get()});
  return plan;
}

bool Primitive::execute(const Call &call, void *source, void *bias,
                        void *sums) const {
  const auto &plan = static_cast<const Plan &>(*call.context->plan);
  if (!plan.primitive)
    return false;
  plan.bind(DNNL_ARG_SRC, source);
  plan.bind(DNNL_ARG_WEIGHTS, plan.ownWeights.data ? plan.ownWeights.data
                              : packed.data        ? packed.data
                                                   : call.operands[1].data);
  plan.bind(DNNL_ARG_BIAS, bias);
  plan.bind(DNNL_ARG_DST, sums);
  plan.bind(DNNL_ARG_SCRATCHPAD,
            call.context->scratch<char>(plan.scratchBytes));
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(plan.primitive.get(), plan.stream.get(),
                             static_cast<int>(plan.argumentList.size()),
                             plan.argumentList.data()),
      "fails in oneDNN");
  return true;
}

void Primitive::run(const Call &call) const {
  const auto &plan = static_cast<const Plan &>(*call.context->plan);
  OpView op(call);
  Epilogue epilogue = epilogueOf(call);
  const TensorView &out = call.results[0];
  Share share =
      plan.primitive ? shareOf(epilogue, plan.sums, out.dtype) : Share::Nothing;
  bool finishesApart = share >= Share::Bias;
  TensorView sums =
      finishesApart ? call.context->scratchTensor(DType::F32, plan.sums) : out;
  if (epilogue.residual && !finishesApart)
    copyElements(op, *epilogue.residual, out);
  if (!execute(call, call.operands[0].data,
               epilogue.bias ? epilogue.bias->data : nullptr, sums.data))
    std::fill_n(sums.as<float>(), sums.numElements(), 0.0F);
  if (share == Share::Addends)
    epilogue.residual = nullptr;
  if (share == Share::Nothing)
    applyEpilogue(op, epilogue, sums, plan.channelAxis, out);
  else if (share != Share::All)
    simd::applyEpilogueSteps(op, epilogue, sums, out);
}

void pirc::addOneDnnKernels(KernelRegistry &registry) {
  static constexpr dnnl::cpu_isa kCaps[] = {dnnl::cpu_isa::sse41,
                                            dnnl::cpu_isa::avx2,
                                            dnnl::cpu_isa::avx2_vnni,
                                            dnnl::cpu_isa::avx512_core,
                                            dnnl::cpu_isa::avx512_core_vnni,
                                            dnnl::cpu_isa::avx512_core_bf16};
  if (Isa cap = maxIsa(); cap != Isa::Amx)
    dnnl::set_max_cpu_isa(kCaps[static_cast<size_t>(cap)]);
  onednn::addConvKernels(registry);
  onednn::addIntegerKernels(registry);
  onednn::addMatmulKernels(registry);
}
