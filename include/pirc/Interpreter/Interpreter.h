#ifndef PIRC_INTERPRETER_INTERPRETER_H
#define PIRC_INTERPRETER_INTERPRETER_H

#include "pirc/Interpreter/BufferPool.h"
#include "pirc/Interpreter/Plan.h"

#include <functional>
#include <list>

namespace pirc::interp {

/// Runs an executable for one caller, and holds that caller's plans, memory and
/// state. With shapes that it has seen, a run allocates nothing.
class Interpreter {
public:
  /// How many plans each segment keeps; the least recently used one goes first.
  static constexpr size_t kMaxPlans = 16;

  Interpreter(const Executable &executable, ThreadPool &threads);

  /// The inputs must have been checked. They are not written, and the outputs
  /// share memory with nothing. If it throws, the state is as it was.
  void run(std::span<const TensorView> inputs, std::span<Tensor> outputs);
  size_t planCount() const;

  std::map<std::string, Tensor> state;
  /// If set, is called after each kernel, with the seconds that it took.
  std::function<void(const Instruction &, const Call &, double)> observer;

private:
  void runStage(const Segment &segment);
  void runStage(const Instruction &instruction);
  void runStage(const ControlFlow &flow);
  Plan &planFor(const Segment &segment);
  void bindBuffers(const Plan &plan);
  void runStep(Plan::Step &step);
  void launch(const Instruction &instruction, const Call &call);
  /// Runs a block, and leaves what it yields in `passed`.
  void runAndYield(const Block &block);
  void assignPassed(std::span<const ValueId> targets, size_t skipped = 0);
  Tensor detach(Tensor tensor);
  void release(std::span<const ValueId> ids);

  const Executable &executable;
  KernelContext context;
  BufferPool pool;
  std::shared_ptr<void> arena;
  size_t arenaBytes = 0;
  /// By segment, the most recently used first.
  std::vector<std::list<Plan>> plans;
  /// By value: the constants, and what passes between stages.
  std::vector<Tensor> slots;

  // Members only so that their memory is kept between runs.
  std::vector<int64_t> key;
  std::vector<void *> addresses;
  std::vector<std::shared_ptr<void>> owners;
  std::vector<TensorView> views;
  std::vector<Tensor> passed;
};

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_INTERPRETER_H
