#ifndef PIRC_INTERPRETER_INTERPRETER_H
#define PIRC_INTERPRETER_INTERPRETER_H

#include "pirc/Interpreter/Plan.h"
#include "pirc/Model.h"

#include <functional>
#include <list>

namespace pirc::interp {

/// Runs an executable for one caller, and holds that caller's plans, memory and
/// state. A run reuses the plans for recent shapes, and their memory.
class Interpreter {
public:
  /// How many plans each segment keeps; the least recently used one goes first.
  static constexpr size_t kMaxPlans = 16;
  /// How many executables it keeps plans for.
  static constexpr size_t kMaxExecutables = 8;
  /// After this many runs in a row that each need under half as much as an
  /// earlier one, it gives back that one's memory.
  static constexpr int kRunsBeforeShrinking = 128;

  /// `device` is null for a program that was lowered for the CPU.
  Interpreter(std::shared_ptr<const Executable> executable, ThreadPool &threads,
              gpu::Device *device = nullptr, size_t memoryLimit = 0);

  /// Makes later runs use another compilation of the same program. The state
  /// and the memory carry over.
  void switchTo(std::shared_ptr<const Executable> next);

  /// The inputs must have been checked. They are not written, and the outputs
  /// share memory with nothing. If it throws, the state is as it was.
  void run(std::span<const TensorView> inputs, std::span<Tensor> outputs,
           const RunOptions &options = {});

  /// A copy in host memory, of a tensor that is where its `place` says.
  Tensor fetch(const TensorView &tensor) const;
  /// A copy in the GPU's memory, of a tensor on the host.
  Tensor upload(const TensorView &tensor) const;
  /// Copies all of `from` to the start of `to`, each where its `place` says,
  /// and waits.
  void transferNow(const TensorView &from, const TensorView &to) const;
  size_t planCount() const;
  void forgetPlans();
  /// Whether GPU steps are replayed as graphs.
  bool usesGraphs = true;
  ByPlace<uint64_t> seedsDrawn() const {
    return {contexts.cpu.seeds, contexts.gpu.seeds};
  }

  std::map<std::string, Tensor> state;
  /// If set, is called after each kernel, with the seconds that it took.
  std::function<void(const Instruction &, const Call &, double)> observer;
  /// Of all plans made so far: their time, and the most that one needs.
  struct {
    double seconds = 0;
    size_t arenaBytes = 0, liveBytes = 0;
  } planning;
  /// The bytes of the largest stage: of the last run, and since memory was last
  /// given back. Scratch is not counted, but grows with them.
  size_t demand = 0, peakDemand = 0;

private:
  struct Parked {
    std::shared_ptr<const Executable> executable;
    std::vector<std::list<Plan>> plans;
  };

  void loadConstants();
  bool launchGraph(Plan &plan, Plan::Replay &replay);
  bool launchWholeGraph(Plan &plan);
  void runOnDevice(Plan &plan);
  void runStage(const Segment &segment);
  void runStage(const Instruction &instruction);
  void runStage(const ControlFlow &flow);
  Plan &planFor(const Segment &segment);
  bool refit(const Segment &segment);
  void bindBuffers(const Plan &plan);
  void beginCommit(const Segment &segment);
  void setSeeds(ByPlace<uint64_t> drawn);
  void runSteps(Plan &plan, size_t first, size_t end);
  void runStep(Plan::Step &step);
  void launch(const Instruction &instruction, const Call &call);
  /// Runs a block, and leaves what it yields in `passed`.
  void runAndYield(const Block &block);
  void assignPassed(std::span<const ValueId> targets, std::string_view location,
                    size_t skipped = 0);
  void transfer(const TensorView &from, const TensorView &to) const;
  Tensor copyTo(Place place, const TensorView &tensor);
  void runMain(std::span<const TensorView> inputs, size_t outputCount,
               bool keepsOnDevice);
  void checkDeadline(std::string_view location, std::string_view subject);
  void freeWorkspace();
  void shrinkIfOversized();
  void recover();
  void release(std::span<const ValueId> ids);

  std::shared_ptr<const Executable> executable;
  std::unique_ptr<gpu::Stream> stream;
  bool hasLentOutputs = false;
  Deadline deadline;
  int smallRuns = 0, loopDepth = 0;
  ByPlace<KernelContext> contexts;
  ByPlace<Heap::Block> arenas;
  /// By segment, the most recently used first.
  std::vector<std::list<Plan>> plans;
  /// Earlier executables, the most recently used first.
  std::list<Parked> parked;
  /// By value: the constants, and what passes between stages.
  std::vector<Tensor> slots;

  // Members only so that their memory is kept between runs.
  std::vector<int64_t> key;
  std::vector<void *> addresses;
  std::vector<std::shared_ptr<void>> owners;
  std::vector<TensorView> views, types;
  std::vector<Tensor> passed;
};

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_INTERPRETER_H
