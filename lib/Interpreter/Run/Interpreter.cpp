#include "pirc/Interpreter/Interpreter.h"

#include "pirc/Runtime/EmptyOperands.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Platform.h"

#include <chrono>
#include <cstring>
#include <sanitizer/asan_interface.h>

using namespace pirc;
using namespace pirc::interp;
using Buffer = Plan::Buffer;

Interpreter::Interpreter(std::shared_ptr<const Executable> first,
                         ThreadPool &threads, gpu::Device *device,
                         size_t memoryLimit)
    : state(first->initialState), executable(std::move(first)),
      stream(device ? device->createStream() : nullptr),
      contexts{KernelContext(threads, nullptr,
                             memoryLimit ? memoryLimit : Heap::defaultLimit(),
                             &deadline),
               KernelContext(threads, stream.get(),
                             memoryLimit ? memoryLimit : SIZE_MAX, &deadline)},
      plans(executable->segmentCount) {
  loadConstants();
  setSeeds(executable->seedsDrawn);
}

void Interpreter::setSeeds(ByPlace<uint64_t> drawn) {
  contexts.cpu.seeds = drawn.cpu;
  contexts.gpu.seeds = drawn.gpu;
}

void Interpreter::loadConstants() {
  slots.clear();
  for (const ValueInfo &value : executable->values)
    slots.push_back(Tensor::borrow(value.constant));
}

void Interpreter::switchTo(std::shared_ptr<const Executable> next) {
  if (next == executable)
    return;
  parked.push_front({std::move(executable), std::exchange(plans, {})});
  executable = std::move(next);
  if (auto found = std::ranges::find(parked, executable, &Parked::executable);
      found != parked.end()) {
    plans = std::move(found->plans);
    parked.erase(found);
  } else {
    plans = std::vector<std::list<Plan>>(executable->segmentCount);
  }
  if (parked.size() >= kMaxExecutables)
    parked.pop_back();
  loadConstants();
}

size_t Interpreter::planCount() const {
  size_t count = 0;
  for (const std::list<Plan> &cache : plans)
    count += cache.size();
  return count;
}

/// Gives the segment's elastic plan the current shapes, or drops it.
bool Interpreter::refit(const Segment &segment) {
  std::list<Plan> &cache = plans[segment.index];
  auto found = std::ranges::find(cache, true, &Plan::isElastic);
  if (found == cache.end())
    return false;
  // Out of the cache, it goes if it does not fit, or if a rule throws.
  std::list<Plan> taken;
  taken.splice(taken.begin(), cache, found);
  types.resize(executable->values.size());
  if (!refitPlan(taken.front(), *executable, segment, slots, contexts.cpu,
                 types))
    return false;
  taken.front().key = key;
  cache.splice(cache.begin(), taken);
  return true;
}

Plan &Interpreter::planFor(const Segment &segment) {
  key.clear();
  for (ValueId id : segment.inputs)
    key.insert(key.end(), slots[id].shape.begin(), slots[id].shape.end());
  for (ValueId id : segment.shapeInputs) {
    size_t start = key.size(), bytes = slots[id].numBytes();
    key.resize(start + bytes / sizeof(int64_t) + 1);
    std::copy_n(slots[id].as<char>(), bytes,
                reinterpret_cast<char *>(&key[start]));
  }
  std::list<Plan> &cache = plans[segment.index];
  if (auto found = std::ranges::find(cache, key, &Plan::key);
      found != cache.end()) {
    cache.splice(cache.begin(), cache, found);
  } else if (!refit(segment)) {
    // A loop whose shapes keep changing would otherwise plan on every turn.
    bool isElastic = loopDepth > 0 && !stream && cache.size() >= 2;
    auto start = std::chrono::steady_clock::now();
    cache.push_front(
        makePlan(*executable, segment, slots, contexts, isElastic));
    Place place = stream ? Place::Gpu : Place::Cpu;
    planning.arenaBytes =
        std::max(planning.arenaBytes, cache.front().arenaBytes[place]);
    planning.liveBytes =
        std::max(planning.liveBytes, cache.front().liveBytes[place]);
    planning.seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
            .count();
    cache.front().key = key;
    if (cache.size() > kMaxPlans)
      cache.pop_back();
  }
  return cache.front();
}

void Interpreter::forgetPlans() {
  for (std::list<Plan> &cache : plans)
    cache.clear();
}

void Interpreter::bindBuffers(const Plan &plan) {
  // Segments take turns in one arena: nothing in it outlives its segment.
  for (Place place : {Place::Cpu, Place::Gpu}) {
    if (plan.arenaBytes[place] > arenas[place].size()) {
      ++contexts[place].generation;
      arenas[place] = {};
      arenas[place] = contexts[place].heap.allocate(plan.arenaBytes[place]);
    }
  }
  ASAN_POISON_MEMORY_REGION(arenas.cpu.data(), arenas.cpu.size());
  addresses.resize(plan.buffers.size());
  owners.resize(plan.buffers.size());
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    const Buffer &buffer = plan.buffers[i];
    BufferPool &pool = contexts[buffer.place].pool;
    if (buffer.kind == Buffer::Arena) {
      addresses[i] = arenas[buffer.place].data() + buffer.offset;
    } else if (buffer.kind == Buffer::Fixed) {
      addresses[i] = buffer.fixed.data;
    } else if (buffer.kind == Buffer::Input) {
      addresses[i] = slots[buffer.source].data;
    } else if (buffer.kind == Buffer::Donated &&
               pool.isExclusive(
                   slots[buffer.source],
                   /*others=*/executable->values[buffer.source].isState) &&
               pool.grow(slots[buffer.source], buffer.bytes)) {
      addresses[i] = slots[buffer.source].data;
      owners[i] = slots[buffer.source].owner;
    } else {
      owners[i] = pool.acquire(buffer.bytes);
      addresses[i] = owners[i].get();
    }
  }
}

/// The last moment at which the run may fail. What follows needs no more
/// memory, and has no deadline.
void Interpreter::beginCommit(const Segment &segment) {
  // The results so far may have to be copied, into buffers that the pool now
  // keeps.
  for (ValueId id : executable->main.yields)
    if (!std::ranges::binary_search(segment.outputs, id))
      owners.push_back(contexts.cpu.pool.acquire(slots[id].numBytes()));
  checkDeadline(executable->location, "the program");
  deadline.start(0, nullptr);
  for (const std::string &name : executable->stateWrites)
    state[name].owner.reset();
}

void Interpreter::launch(const Instruction &instruction, const Call &call) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = observer ? Clock::now() : Clock::time_point();
  deadline.check();
  if (stream)
    stream->origin = std::bit_cast<uint64_t>(&instruction);
  instruction.kernel->run(call);
  if (observer) {
    if (stream)
      stream->wait();
    for (size_t i = 0; i < call.results.size(); ++i)
      call.results[i].place = executable->values[instruction.results[i]].place;
    observer(instruction, call,
             std::chrono::duration<double>(Clock::now() - start).count());
  }
  call.context->reset();
}

void Interpreter::runStep(Plan::Step &step) {
  const Instruction &instruction = *step.instruction;
  KernelContext &context = contexts[placeOf(instruction.backend)];
  for (size_t i = 0; i < step.views.size(); ++i)
    step.views[i].data = addresses[step.buffers[i]];
  if (step.hasDeferredChecks) {
    views = step.views;
    inferViews(*executable, instruction, views, context);
    require(std::ranges::equal(views, step.views, areCompatible),
            "gives another shape than was planned");
  }
  std::span all(step.views);
  size_t operands = instruction.operands.size();
  context.plan = step.kernelPlan.get();
  launch(instruction, instruction.bind(all.first(operands),
                                       all.subspan(operands), &context));
}

/// Shows ASan which parts of the host's arena a step may touch.
static void expose(const Plan &plan, const Plan::Step &step, char *arena,
                   bool isExposed) {
#if __has_feature(address_sanitizer)
  for (size_t i = 0; i < step.views.size(); ++i)
    if (const Buffer &buffer = plan.buffers[step.buffers[i]];
        buffer.kind == Buffer::Arena && buffer.place == Place::Cpu)
      (isExposed ? __asan_unpoison_memory_region : __asan_poison_memory_region)(
          arena + buffer.offset, buffer.bytes);
#endif
}

void Interpreter::runSteps(Plan &plan, size_t first, size_t end) {
  for (Plan::Step &step : std::span(plan.steps).subspan(first, end - first)) {
    try {
      expose(plan, step, arenas.cpu.data(), true);
      runStep(step);
      expose(plan, step, arenas.cpu.data(), false);
    } catch (const std::exception &error) {
      step.instruction->blame(error);
    }
  }
}

/// False if the steps need the host.
bool Interpreter::launchGraph(Plan &plan, Plan::Replay &replay) {
  if (!std::exchange(replay.wasRecorded, true)) {
    replay.graph =
        stream->record([&] { runSteps(plan, replay.first, replay.end); });
    contexts.gpu.reset();
  }
  if (replay.graph)
    replay.graph->launch();
  return replay.graph != nullptr;
}

/// The pool lends inputs and outputs the same few addresses in turn. A caller's
/// own may never come again, so a set is recorded only when it does.
bool Interpreter::launchWholeGraph(Plan &plan) {
  constexpr size_t kMostGraphs = 4;
  std::list<Plan::Replay> &known = plan.wholeReplays;
  auto found = std::ranges::find_if(known, [&](const Plan::Replay &replay) {
    return std::ranges::equal(replay.addresses, addresses);
  });
  if (found != known.end()) {
    known.splice(known.begin(), known, found);
    return launchGraph(plan, *found);
  }
  known.push_front(
      {0, plan.steps.size(), {addresses.begin(), addresses.end()}});
  if (known.size() > kMostGraphs)
    known.pop_back();
  return false;
}

void Interpreter::runOnDevice(Plan &plan) {
  bool isNew = !std::exchange(plan.hasRun, true);
  for (size_t i = 0; isNew && !observer && i < plan.steps.size(); ++i) {
    if (plan.steps[i].isOnGpuAlone)
      stream->rehearse([&] { runSteps(plan, i, i + 1); });
    contexts.gpu.reset();
  }
  // A plan that has run since the memory last moved allocates nothing more.
  bool mayRecord = usesGraphs && !isNew && !observer &&
                   plan.generation == contexts.gpu.generation;
  if (mayRecord && plan.isAllOnGpu && launchWholeGraph(plan))
    return;
  size_t next = 0;
  for (Plan::Replay &replay : plan.replays) {
    runSteps(plan, next, replay.first);
    bool isDone = mayRecord && plan.generation == contexts.gpu.generation &&
                  launchGraph(plan, replay);
    next = isDone ? replay.end : replay.first;
  }
  runSteps(plan, next, plan.steps.size());
  if (std::exchange(plan.generation, contexts.gpu.generation) ==
      contexts.gpu.generation)
    return;
  plan.wholeReplays.clear();
  for (Plan::Replay &replay : plan.replays)
    replay = {replay.first, replay.end};
}

void Interpreter::runStage(const Segment &segment) {
  Plan &plan = planFor(segment);
  demand = std::max(demand, plan.demand);
  try {
    bindBuffers(plan);
  } catch (const Error &error) {
    fail(segment.instructions.front().location, ": error: ", error.what());
  }
  if (segment.commits)
    beginCommit(segment);
  if (stream)
    runOnDevice(plan);
  else
    runSteps(plan, 0, plan.steps.size());
  for (const auto &[id, type, index] : plan.outputs) {
    const Buffer &buffer = plan.buffers[index];
    slots[id] = {{type.dtype, type.shape, addresses[index]},
                 buffer.kind == Buffer::Fixed   ? buffer.fixed.owner
                 : buffer.kind == Buffer::Input ? slots[buffer.source].owner
                                                : owners[index]};
    // The next turn's refitting overwrites what the plan has computed.
    if (plan.isElastic && buffer.kind == Buffer::Fixed && buffer.fixed.owner)
      slots[id] = copyTo(Place::Cpu, slots[id]);
  }
  owners.clear();
}

void Interpreter::runStage(const Instruction &instruction) {
  KernelContext &context = contexts[placeOf(instruction.backend)];
  context.plan = nullptr;
  views.clear();
  for (ValueId id : instruction.operands)
    views.push_back(slots[id]);
  views.resize(views.size() + instruction.results.size());
  try {
    Call call = inferViews(*executable, instruction, views, context);
    checkEmptyExtent(call);
    // The kernel may keep memory that it is offered, or allocate other memory.
    for (auto [result, operand] : instruction.inplace)
      if (const Tensor &old = slots[instruction.operands[operand]];
          context.pool.isExclusive(old))
        call.results[result] = context.allocated.emplace_back(old);
    launch(instruction, call);
    for (size_t i = 0; i < call.results.size(); ++i) {
      const TensorView &stated =
          executable->values[instruction.results[i]].type;
      require(areCompatible(call.results[i], stated), "gives ", call.results[i],
              ", but the program was compiled for ", stated);
    }
  } catch (const std::exception &error) {
    instruction.blame(error);
  }
  for (size_t i = 0; i < instruction.results.size(); ++i)
    if (const TensorView &result = views[instruction.operands.size() + i];
        result.data)
      slots[instruction.results[i]] =
          *std::ranges::find(context.allocated, result.data, &Tensor::data);
  context.allocated.clear();
  size_t bytes = 0;
  for (const TensorView &view : views)
    bytes += view.data ? view.numBytes() : 0;
  demand = std::max(demand, bytes);
}

void Interpreter::release(std::span<const ValueId> ids) {
  for (ValueId id : ids)
    slots[id].owner.reset();
}

void Interpreter::runAndYield(const Block &block) {
  release(block.unusedArguments);
  for (const Stage &stage : block.stages) {
    std::visit([&](const auto &work) { runStage(work); }, stage.work);
    release(stage.released);
  }
  for (ValueId id : block.yields)
    passed.push_back(slots[id]);
  release(block.releasedAtEnd);
}

void Interpreter::assignPassed(std::span<const ValueId> targets,
                               std::string_view location, size_t skipped) {
  for (size_t i = 0; i < targets.size(); ++i) {
    // Kernels were made for the stated type, which may be narrower than the
    // type of what flows into it.
    const TensorView &type = executable->values[targets[i]].type;
    Tensor &tensor = passed[skipped + i];
    require(areCompatible(tensor, type), location, ": error: a value is ",
            tensor, ", but the program was compiled for ", type);
    slots[targets[i]] = std::move(tensor);
  }
  passed.clear();
}

void Interpreter::checkDeadline(std::string_view location,
                                std::string_view subject) {
  try {
    deadline.check();
  } catch (const Error &error) {
    fail(location, ": error: ", subject, " ", error.what());
  }
}

void Interpreter::runStage(const ControlFlow &flow) {
  auto holds = [&](const Tensor &condition) {
    require(condition.numElements() == 1, flow.location,
            ": error: a condition must have one element, but this is ",
            condition);
    return loadFloat(condition) != 0;
  };
  if (flow.blocks.size() == 2) {
    runAndYield(flow.blocks[holds(slots[flow.operands[0]]) ? 0 : 1]);
    return assignPassed(flow.results, flow.location);
  }
  for (ValueId id : flow.operands)
    passed.push_back(slots[id]);
  ++loopDepth;
  while (holds(passed.front())) {
    checkDeadline(flow.location, "'pd_op.while' op");
    assignPassed(flow.blocks[0].arguments, flow.location, /*skipped=*/1);
    runAndYield(flow.blocks[0]);
  }
  --loopDepth;
  assignPassed(flow.results, flow.location, /*skipped=*/1);
}

void Interpreter::transfer(const TensorView &from, const TensorView &to) const {
  size_t bytes = from.numBytes();
  if (to.place == Place::Cpu && from.place == Place::Cpu)
    std::copy_n(from.as<char>(), bytes, to.as<char>());
  else if (to.place == Place::Cpu)
    stream->download(to.data, from.data, bytes);
  else if (from.place == Place::Cpu)
    stream->upload(to.data, from.data, bytes);
  else
    stream->copy(to.data, from.data, bytes);
}

void Interpreter::transferNow(const TensorView &from,
                              const TensorView &to) const {
  gpu::Stream::Activation activation(stream.get());
  transfer(from, to);
  if (stream)
    stream->wait();
}

Tensor Interpreter::fetch(const TensorView &tensor) const {
  Tensor copy = Tensor::allocate(tensor.dtype, tensor.shape);
  transferNow(tensor, copy);
  return copy;
}

Tensor Interpreter::upload(const TensorView &tensor) const {
  require(
      stream != nullptr,
      "the model was loaded for the CPU, so nothing can be put on a device");
  gpu::Stream::Activation activation(stream.get());
  Tensor copy = gpu::upload(*stream, tensor);
  stream->wait();
  return copy;
}

Tensor Interpreter::copyTo(Place place, const TensorView &tensor) {
  std::shared_ptr<void> memory =
      contexts[place].pool.acquire(tensor.numBytes());
  Tensor copy{{tensor.dtype, tensor.shape, memory.get(), place}, memory};
  transfer(tensor, copy);
  return copy;
}

/// Leaves the outputs, and then the new state, in `passed`.
void Interpreter::runMain(std::span<const TensorView> inputs,
                          size_t outputCount, bool keepsOnDevice) {
  const Block &main = executable->main;
  for (const TensorView &input : inputs) {
    Place place = executable->values[main.arguments[passed.size()]].place;
    bool isUsable = input.place == place &&
                    (place == Place::Cpu ||
                     std::bit_cast<uintptr_t>(input.data) % kAlignment == 0);
    passed.push_back(isUsable ? Tensor::borrow(input) : copyTo(place, input));
  }
  for (const std::string &name : executable->stateReads)
    passed.push_back(state[name]);
  assignPassed(main.arguments, executable->location);
  runAndYield(main);
  for (size_t i = 0; i < passed.size(); ++i) {
    Tensor &result = passed[i];
    result.place = executable->values[main.yields[i]].place;
    Place place = i >= outputCount          ? result.place
                  : keepsOnDevice && stream ? Place::Gpu
                                            : Place::Cpu;
    // A result may be an input, a weight, or another result as well.
    if (place != result.place || !contexts[place].pool.isExclusive(result))
      result = copyTo(place, result);
  }
  if (stream)
    stream->wait();
}

void Interpreter::freeWorkspace() {
  for (Place place : {Place::Cpu, Place::Gpu}) {
    arenas[place] = {};
    contexts[place].trim();
  }
  peakDemand = 0;
  smallRuns = 0;
}

/// The pool needs no help: it keeps only what the last two runs used.
void Interpreter::shrinkIfOversized() {
  peakDemand = std::max(peakDemand, demand);
  smallRuns = demand < peakDemand / 2 ? smallRuns + 1 : 0;
  if (smallRuns < kRunsBeforeShrinking)
    return;
  auto dropLarge = [&](std::vector<std::list<Plan>> &caches) {
    for (std::list<Plan> &cache : caches)
      cache.remove_if(
          [&](const Plan &plan) { return plan.demand >= peakDemand / 2; });
  };
  dropLarge(plans);
  for (Parked &other : parked)
    dropLarge(other.plans);
  freeWorkspace();
  platform::returnFreePages();
}

/// Gives back all that a failed run took, in case memory is what it lacked.
void Interpreter::recover() {
  try {
    if (stream)
      stream->wait();
  } catch (const Error &) { // NOLINT(bugprone-empty-catch): the first error is
                            // reported.
  }
  for (Tensor &slot : slots)
    slot.owner.reset();
  passed.clear();
  owners.clear();
  for (Place place : {Place::Cpu, Place::Gpu}) {
    contexts[place].allocated.clear();
    contexts[place].pool.clear();
  }
  freeWorkspace();
  demand = 0;
}

void Interpreter::run(std::span<const TensorView> inputs,
                      std::span<Tensor> outputs, const RunOptions &options) {
  ThreadPool::Turn turn(contexts.cpu.threads);
  deadline.start(options.timeoutSeconds, options.isCancelled);
  demand = 0;
  loopDepth = 0;
  ByPlace<uint64_t> drawn = seedsDrawn();
  gpu::Stream::Activation activation(stream.get());
  try {
    // The caller may still be writing an input, or reading an output that it
    // has let go of.
    if (stream && (hasLentOutputs ||
                   std::ranges::count(inputs, Place::Gpu, &TensorView::place)))
      stream->follow(options.stream);
    hasLentOutputs |= options.keepOutputsOnDevice;
    runMain(inputs, outputs.size(), options.keepOutputsOnDevice);
    shrinkIfOversized();
    // The last kernel may have run past it.
    checkDeadline(executable->location, "the program");
  } catch (const gpu::LateError &error) {
    recover();
    setSeeds(drawn);
    std::bit_cast<const Instruction *>(error.origin)->blame(error);
  } catch (...) {
    recover();
    setSeeds(drawn);
    throw;
  }
  auto written = std::ranges::move(std::span(passed).first(outputs.size()),
                                   outputs.begin())
                     .in;
  for (const std::string &name : executable->stateWrites)
    state[name] = std::move(*written++);
  passed.clear();
  contexts.cpu.pool.endRun();
  contexts.gpu.pool.endRun();
}
