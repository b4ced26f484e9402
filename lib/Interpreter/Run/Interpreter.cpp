#include "pirc/Interpreter/Interpreter.h"

#include "pirc/Support/Elements.h"

#include <chrono>
#include <cstring>

using namespace pirc;
using namespace pirc::interp;
using Buffer = Plan::Buffer;

Interpreter::Interpreter(const Executable &executable, ThreadPool &threads)
    : state(executable.initialState), executable(executable), context(threads),
      plans(executable.segmentCount) {
  for (const ValueInfo &value : executable.values)
    slots.push_back(Tensor::borrow(value.constant));
}

size_t Interpreter::planCount() const {
  size_t count = 0;
  for (const std::list<Plan> &cache : plans)
    count += cache.size();
  return count;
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
  } else {
    cache.push_front(makePlan(executable, segment, slots, context));
    cache.front().key = key;
    if (cache.size() > kMaxPlans)
      cache.pop_back();
  }
  return cache.front();
}

void Interpreter::bindBuffers(const Plan &plan) {
  // Segments take turns in one arena: nothing in it outlives its segment.
  if (plan.arenaBytes > arenaBytes) {
    arena.reset();
    arenaBytes = 0;
    arena = allocateBytes(plan.arenaBytes);
    arenaBytes = plan.arenaBytes;
  }
  addresses.resize(plan.buffers.size());
  owners.resize(plan.buffers.size());
  for (size_t i = 0; i < plan.buffers.size(); ++i) {
    const Buffer &buffer = plan.buffers[i];
    if (buffer.kind == Buffer::Arena) {
      addresses[i] = static_cast<char *>(arena.get()) + buffer.offset;
    } else if (buffer.kind == Buffer::Fixed) {
      addresses[i] = buffer.fixed.data;
    } else if (buffer.kind == Buffer::Input) {
      addresses[i] = slots[buffer.source].data;
    } else if (buffer.kind == Buffer::Donated &&
               pool.isExclusive(slots[buffer.source])) {
      addresses[i] = slots[buffer.source].data;
      owners[i] = slots[buffer.source].owner;
    } else {
      owners[i] = pool.acquire(buffer.bytes);
      addresses[i] = owners[i].get();
    }
  }
}

void Interpreter::launch(const Instruction &instruction, const Call &call) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = observer ? Clock::now() : Clock::time_point();
  instruction.kernel->run(call);
  if (observer)
    observer(instruction, call,
             std::chrono::duration<double>(Clock::now() - start).count());
  context.reset();
}

void Interpreter::runStep(Plan::Step &step) {
  const Instruction &instruction = *step.instruction;
  for (size_t i = 0; i < step.views.size(); ++i)
    step.views[i].data = addresses[step.buffers[i]];
  if (step.hasDeferredChecks) {
    views = step.views;
    inferViews(executable, instruction, views, context);
    require(std::ranges::equal(views, step.views, areCompatible),
            "gives another shape than was planned");
  }
  std::span all(step.views);
  size_t operands = instruction.operands.size();
  context.plan = step.kernelPlan.get();
  launch(instruction, instruction.bind(all.first(operands),
                                       all.subspan(operands), &context));
}

void Interpreter::runStage(const Segment &segment) {
  Plan &plan = planFor(segment);
  bindBuffers(plan);
  for (Plan::Step &step : plan.steps) {
    try {
      runStep(step);
    } catch (const std::exception &error) {
      step.instruction->blame(error);
    }
  }
  for (const auto &[id, type, index] : plan.outputs) {
    const Buffer &buffer = plan.buffers[index];
    slots[id] = {{type.dtype, type.shape, addresses[index]},
                 buffer.kind == Buffer::Fixed   ? buffer.fixed.owner
                 : buffer.kind == Buffer::Input ? slots[buffer.source].owner
                                                : owners[index]};
  }
  owners.clear();
}

void Interpreter::runStage(const Instruction &instruction) {
  views.clear();
  for (ValueId id : instruction.operands)
    views.push_back(slots[id]);
  views.resize(views.size() + instruction.results.size());
  try {
    launch(instruction, inferViews(executable, instruction, views, context));
  } catch (const std::exception &error) {
    instruction.blame(error);
  }
  for (size_t i = 0; i < instruction.results.size(); ++i)
    if (const TensorView &result = views[instruction.operands.size() + i];
        result.data)
      slots[instruction.results[i]] =
          *std::ranges::find(context.allocated, result.data, &Tensor::data);
  context.allocated.clear();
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
                               size_t skipped) {
  for (size_t i = 0; i < targets.size(); ++i)
    slots[targets[i]] = std::move(passed[skipped + i]);
  passed.clear();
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
    return assignPassed(flow.results);
  }
  for (ValueId id : flow.operands)
    passed.push_back(slots[id]);
  while (holds(passed.front())) {
    assignPassed(flow.blocks[0].arguments, /*skipped=*/1);
    runAndYield(flow.blocks[0]);
  }
  assignPassed(flow.results, /*skipped=*/1);
}

/// Copies a result that is an input, a weight, or another result as well.
Tensor Interpreter::detach(Tensor tensor) {
  if (pool.isExclusive(tensor))
    return tensor;
  Tensor copy{tensor, pool.acquire(tensor.numBytes())};
  copy.data = copy.owner.get();
  std::copy_n(tensor.as<char>(), tensor.numBytes(), copy.as<char>());
  return copy;
}

void Interpreter::run(std::span<const TensorView> inputs,
                      std::span<Tensor> outputs) {
  try {
    for (const TensorView &input : inputs)
      passed.push_back(Tensor::borrow(input));
    for (const std::string &name : executable.stateReads)
      passed.push_back(state[name]);
    assignPassed(executable.main.arguments);
    runAndYield(executable.main);
    for (Tensor &result : passed)
      result = detach(std::move(result));
  } catch (...) {
    for (Tensor &slot : slots)
      slot.owner.reset();
    passed.clear();
    owners.clear();
    context.allocated.clear();
    context.trim();
    throw;
  }
  auto written = std::ranges::move(std::span(passed).first(outputs.size()),
                                   outputs.begin())
                     .in;
  for (const std::string &name : executable.stateWrites)
    state[name] = std::move(*written++);
  passed.clear();
  pool.endRun();
}
