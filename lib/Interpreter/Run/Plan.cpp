#include "pirc/Interpreter/Plan.h"

#include "pirc/Interpreter/ArenaLayout.h"
#include "pirc/Meta/MovementOps.h"
#include "pirc/Meta/Squeeze.h"
#include "pirc/Runtime/EmptyOperands.h"

#include <unordered_map>

using namespace pirc;
using namespace pirc::interp;
using Buffer = Plan::Buffer;

void Instruction::blame(const std::exception &error) const {
  const auto *late = dynamic_cast<const gpu::LateError *>(&error);
  const Instruction *culprit =
      late ? std::bit_cast<const Instruction *>(late->origin) : this;
  if (const auto *wrong = dynamic_cast<const WrongGuess *>(&error))
    throw WrongGuess(
        message(location, ": error: 'pd_op.squeeze' op ", error.what()),
        wrong->site, wrong->outcome);
  std::string text = message(culprit->location, ": error: 'pd_op.",
                             culprit->schema->name, "' op ", error.what());
  if (dynamic_cast<const ShapeError *>(&error))
    throw ShapeError(text, location);
  throw Error(text);
}

Call interp::inferViews(const Executable &executable,
                        const Instruction &instruction,
                        std::span<TensorView> views, KernelContext &context) {
  size_t operands = instruction.operands.size();
  Call call = instruction.bind(views.first(operands), views.subspan(operands),
                               &context);
  auto stated = [&](size_t i) {
    return executable.values[instruction.results[i]].type;
  };
  for (size_t i = 0; i < call.results.size(); ++i)
    call.results[i] = stated(i);
  try {
    inferResults(call);
  } catch (const WrongGuess &) {
    throw;
  } catch (const Error &error) {
    throw ShapeError(error.what());
  }
  for (size_t i = 0; i < call.results.size(); ++i) {
    const TensorView &result = call.results[i];
    require(areCompatible(result, stated(i)), "gives ", result,
            ", but the program was compiled for ", stated(i));
    require(instruction.schema->has(OpFlag::DataDependent) ||
                !result.shape.contains(kDynamic),
            "gives ", result, ", whose sizes its operands do not settle");
  }
  return call;
}

namespace {

class Planner {
public:
  Planner(const Executable &executable, ByPlace<KernelContext> &contexts,
          bool isElastic)
      : executable(executable), contexts(contexts),
        plan{.isElastic = isElastic} {}
  Plan run(const Segment &segment, std::span<const Tensor> slots);

private:
  struct Placed {
    /// Has data only if that is the same whenever the plan is used.
    TensorView view;
    uint32_t buffer;
  };
  struct Lifetime {
    uint32_t first = 0, last = 0;
  };

  uint32_t addBuffer(Buffer buffer, uint32_t position = 0);
  void place(ValueId id, const TensorView &view, uint32_t buffer);
  const Placed &lookup(ValueId id);
  uint32_t bufferFor(const Plan::Step &step, unsigned result);
  void add(const Instruction &instruction);
  void keepIdle(Plan::Step &step) {
    if (plan.isElastic)
      plan.idleSteps.push_back(std::move(step));
  }
  void layOutArena(Place place);
  void findReplays();

  const Executable &executable;
  ByPlace<KernelContext> &contexts;
  Plan plan;
  std::unordered_map<ValueId, Placed> placed;
  std::vector<Lifetime> lifetimes;
};

} // namespace

uint32_t Planner::addBuffer(Buffer buffer, uint32_t position) {
  plan.buffers.push_back(std::move(buffer));
  lifetimes.push_back({position, position});
  return plan.buffers.size() - 1;
}

void Planner::place(ValueId id, const TensorView &view, uint32_t buffer) {
  placed[id] = {view, buffer};
  plan.buffers[buffer].place = executable.values[id].place;
  uint32_t &last = lifetimes[buffer].last;
  last = std::max(last, executable.values[id].lastUse);
}

const Planner::Placed &Planner::lookup(ValueId id) {
  if (!placed.contains(id)) {
    const Tensor &constant = executable.values[id].constant;
    place(
        id, constant,
        addBuffer({.kind = Buffer::Fixed, .fixed = Tensor::borrow(constant)}));
  }
  return placed[id];
}

/// An inplace mark is a permission, which holds only where the sizes agree; or
/// where a concat's result starts with all of its first part.
static bool mayShare(const Plan::Step &step, AliasPair pair) {
  const Instruction &instruction = *step.instruction;
  const TensorView &old = step.views[pair.operand],
                   &type =
                       step.views[instruction.operands.size() + pair.result];
  if (areCompatible(old, type))
    return true;
  int64_t axis =
      std::ranges::mismatch(old.shape, type.shape).in1 - old.shape.begin();
  return instruction.schema == &ops::Concat::kSchema &&
         old.shape.slice(0, axis).product() == 1;
}

uint32_t Planner::bufferFor(const Plan::Step &step, unsigned result) {
  const Instruction &instruction = *step.instruction;
  const TensorView &type = step.views[instruction.operands.size() + result];
  Buffer fresh{.kind = Buffer::Arena, .bytes = type.numBytes()};
  for (AliasPair pair : instruction.inplace) {
    if (pair.result != result || !mayShare(step, pair))
      continue;
    const Buffer &old = plan.buffers[step.buffers[pair.operand]];
    if ((old.kind == Buffer::Arena || old.kind == Buffer::Donated) &&
        old.bytes >= fresh.bytes)
      return step.buffers[pair.operand];
    if (old.kind == Buffer::Input)
      fresh = {
          .kind = Buffer::Donated, .bytes = fresh.bytes, .source = old.source};
  }
  return addBuffer(fresh, instruction.position);
}

void Planner::add(const Instruction &instruction) {
  Plan::Step step{&instruction};
  KernelContext &context = contexts[placeOf(instruction.backend)];
  size_t count = instruction.operands.size() + instruction.results.size();
  step.views.reserve(count);
  step.buffers.reserve(count);
  for (ValueId id : instruction.operands) {
    const Placed &operand = lookup(id);
    step.views.push_back(operand.view);
    step.buffers.push_back(operand.buffer);
  }
  step.views.resize(count);
  Call call = inferViews(executable, instruction, step.views, context);
  if (instruction.schema->has(OpFlag::View)) {
    call.results[0].data = call.operands[0].data;
    place(instruction.results[0], call.results[0], step.buffers[0]);
    return keepIdle(step);
  }

  for (unsigned i = 0; i < call.results.size(); ++i) {
    TensorView &result = call.results[i];
    if (instruction.runsInPlan || result.dtype == DType::None) {
      Tensor fixed = result.dtype == DType::None
                         ? Tensor()
                         : Tensor::allocate(result.dtype, result.shape);
      result.data = fixed.data;
      step.buffers.push_back(
          addBuffer({.kind = Buffer::Fixed, .fixed = fixed}));
    } else {
      step.buffers.push_back(bufferFor(step, i));
    }
    place(instruction.results[i], result, step.buffers.back());
  }
  for (size_t i = 0; i < call.operands.size(); ++i)
    step.hasDeferredChecks |=
        call.specOf(i).role == Role::Shape && !call.operands[i].data;
  if (hasOnlyEmptyResults(call))
    return keepIdle(step);
  checkEmptyExtent(call);
  step.kernelPlan = instruction.kernel->plan(call);
  if (instruction.runsInPlan) {
    context.plan = step.kernelPlan.get();
    instruction.kernel->run(call);
    keepIdle(step);
  } else {
    plan.steps.push_back(std::move(step));
  }
  context.reset();
}

void Planner::layOutArena(Place place) {
  ArenaLayout layout;
  std::multimap<uint32_t, const Buffer *> live;
  size_t bytes = 0;
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    Buffer &buffer = plan.buffers[i];
    if (buffer.kind != Buffer::Arena || buffer.place != place)
      continue;
    for (auto next = live.begin();
         next != live.end() && next->first < lifetimes[i].first;
         next = live.erase(next)) {
      layout.release(next->second->offset, next->second->bytes);
      bytes -= next->second->bytes;
    }
    bytes += buffer.bytes;
    plan.liveBytes[place] = std::max(plan.liveBytes[place], bytes);
    buffer.offset = layout.allocate(buffer.bytes);
    live.emplace(lifetimes[i].last, &buffer);
    // No heap has this much, and more could wrap around to a size that one has.
    if (layout.size() > SIZE_MAX / 2)
      break;
  }
  plan.arenaBytes[place] = layout.size();
}

void Planner::findReplays() {
  auto staysPut = [&](uint32_t index) {
    const Buffer &buffer = plan.buffers[index];
    return buffer.kind == Buffer::Fixed ||
           (buffer.kind == Buffer::Arena && buffer.place == Place::Gpu);
  };
  for (Plan::Step &step : plan.steps)
    step.isOnGpuAlone =
        step.instruction->isReplayable &&
        std::ranges::all_of(step.buffers, [&](uint32_t index) {
          return staysPut(index) || plan.buffers[index].place == Place::Gpu;
        });
  plan.isAllOnGpu = plan.steps.size() > 1 &&
                    std::ranges::all_of(plan.steps, &Plan::Step::isOnGpuAlone);
  auto replays = [&](const Plan::Step &step) {
    return step.isOnGpuAlone && std::ranges::all_of(step.buffers, staysPut);
  };
  for (size_t first = 0, end = 0; first < plan.steps.size(); first = ++end) {
    while (end < plan.steps.size() && replays(plan.steps[end]))
      ++end;
    if (end - first > 1)
      plan.replays.push_back({first, end});
  }
}

Plan Planner::run(const Segment &segment, std::span<const Tensor> slots) {
  constexpr size_t kLeastRoom = 4096;
  for (ValueId id : segment.inputs) {
    TensorView view = slots[id];
    plan.demand += view.numBytes();
    if (!std::ranges::binary_search(segment.shapeInputs, id))
      view.data = nullptr;
    place(id, view, addBuffer({.kind = Buffer::Input, .source = id}));
  }
  for (const Instruction &instruction : segment.instructions) {
    try {
      add(instruction);
    } catch (const std::exception &error) {
      instruction.blame(error);
    }
  }
  for (ValueId id : segment.outputs) {
    auto [view, buffer] = placed[id];
    plan.outputs.push_back({id, view, buffer});
    if (plan.buffers[buffer].kind == Buffer::Arena)
      plan.buffers[buffer].kind = Buffer::Pooled;
  }
  for (Buffer &buffer : plan.buffers)
    if (plan.isElastic && buffer.kind == Buffer::Arena)
      buffer.bytes =
          roundUp(std::min(buffer.bytes, SIZE_MAX / 4) * 2, kLeastRoom);
  layOutArena(Place::Cpu);
  if (contexts.gpu.stream) {
    layOutArena(Place::Gpu);
    findReplays();
  }
  plan.demand += plan.arenaBytes.cpu + plan.arenaBytes.gpu;
  for (const Buffer &buffer : plan.buffers)
    if (buffer.kind == Buffer::Pooled || buffer.kind == Buffer::Donated)
      plan.demand += buffer.bytes;
  return std::move(plan);
}

Plan interp::makePlan(const Executable &executable, const Segment &segment,
                      std::span<const Tensor> slots,
                      ByPlace<KernelContext> &contexts, bool isElastic) {
  return Planner(executable, contexts, isElastic).run(segment, slots);
}

/// Whether the step's results, with their new shapes, can stay where they are.
static bool refitBuffers(Plan &plan, Plan::Step &step) {
  size_t operands = step.instruction->operands.size();
  for (AliasPair pair : step.instruction->inplace) {
    const Buffer &own = plan.buffers[step.buffers[operands + pair.result]],
                 &old = plan.buffers[step.buffers[pair.operand]];
    bool shares =
        &own == &old || (own.kind == Buffer::Donated &&
                         old.kind == Buffer::Input && own.source == old.source);
    if (shares && !mayShare(step, pair))
      return false;
  }
  for (size_t i = operands; i < step.views.size(); ++i) {
    Buffer &buffer = plan.buffers[step.buffers[i]];
    size_t bytes =
        step.views[i].dtype == DType::None ? 0 : step.views[i].numBytes();
    if (buffer.kind == Buffer::Fixed)
      step.views[i].data = buffer.fixed.data;
    else if (buffer.kind != Buffer::Arena)
      buffer.bytes = bytes;
    else if (bytes > buffer.bytes)
      return false;
  }
  return true;
}

static bool refitStep(Plan &plan, Plan::Step &step, bool runs,
                      const Executable &executable, KernelContext &context,
                      std::span<TensorView> types) {
  const Instruction &instruction = *step.instruction;
  bool isReshaped = false;
  for (size_t i = 0; ValueId id : instruction.operands) {
    TensorView &view = step.views[i++];
    if (executable.values[id].isConstant)
      continue;
    isReshaped |= view.shape != types[id].shape || types[id].data;
    view = types[id];
  }
  Call call = inferViews(executable, instruction, step.views, context);
  bool isView = instruction.schema->has(OpFlag::View);
  if (isView)
    call.results[0].data = call.operands[0].data;
  else if (!refitBuffers(plan, step))
    return false;
  for (size_t i = 0; ValueId id : instruction.results)
    types[id] = call.results[i++];
  if (isView || hasOnlyEmptyResults(call))
    return !runs;
  checkEmptyExtent(call);
  if (isReshaped)
    step.kernelPlan = instruction.kernel->plan(call);
  if (instruction.runsInPlan) {
    context.plan = step.kernelPlan.get();
    instruction.kernel->run(call);
  }
  context.reset();
  return runs || instruction.runsInPlan;
}

bool interp::refitPlan(Plan &plan, const Executable &executable,
                       const Segment &segment, std::span<const Tensor> slots,
                       KernelContext &context, std::span<TensorView> types) {
  for (ValueId id : segment.inputs) {
    types[id] = slots[id];
    if (!std::ranges::binary_search(segment.shapeInputs, id))
      types[id].data = nullptr;
  }
  auto running = plan.steps.begin(), idle = plan.idleSteps.begin();
  for (const Instruction &instruction : segment.instructions) {
    bool runs =
        running != plan.steps.end() && running->instruction == &instruction;
    try {
      if (!refitStep(plan, runs ? *running++ : *idle++, runs, executable,
                     context, types))
        return false;
    } catch (const std::exception &error) {
      instruction.blame(error);
    }
  }
  for (Plan::Output &output : plan.outputs)
    output.type = types[output.id];
  return true;
}
