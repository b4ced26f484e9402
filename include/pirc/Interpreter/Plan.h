#ifndef PIRC_INTERPRETER_PLAN_H
#define PIRC_INTERPRETER_PLAN_H

#include "pirc/Interpreter/Executable.h"

#include <list>

namespace pirc::interp {

/// All that follows from the shapes of a segment's inputs: every other shape,
/// where each tensor lives, and what kernels have worked out.
struct Plan {
  /// Memory that one value has, or several in turn.
  struct Buffer {
    enum Kind : uint8_t {
      /// At `offset` in the session's arena.
      Arena,
      /// A constant, or the result of shape arithmetic.
      Fixed,
      /// The memory of the input `source`.
      Input,
      /// From the session's pool, as it outlives the segment.
      Pooled,
      /// As `Input` if nothing else holds that memory, and otherwise `Pooled`.
      Donated,
    };

    Kind kind;
    Place place = Place::Cpu;
    size_t bytes = 0, offset = 0;
    ValueId source = 0;
    Tensor fixed;
  };

  struct Step {
    const Instruction *instruction;
    /// The operands, then the results, and the buffer of each.
    std::vector<TensorView> views;
    std::vector<uint32_t> buffers;
    std::unique_ptr<KernelPlan> kernelPlan;
    /// Whether the rule has yet to see the contents of a shape operand.
    bool hasDeferredChecks = false;
    /// Whether it runs on the GPU, and reads nothing that the host computes.
    bool isOnGpuAlone = false;
  };

  /// GPU steps that touch only memory which stays where it is, or that is at
  /// these `addresses` again.
  struct Replay {
    size_t first, end;
    std::vector<void *> addresses;
    bool wasRecorded = false;
    /// Null if the steps turned out to need the host.
    std::unique_ptr<gpu::Graph> graph;
  };

  struct Output {
    ValueId id;
    TensorView type;
    uint32_t buffer;
  };

  std::vector<int64_t> key;
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  /// An elastic plan has room to spare, and takes other shapes by `refitPlan`.
  /// For that it keeps the steps that do not run, too.
  bool isElastic = false;
  std::vector<Step> idleSteps;
  std::vector<Output> outputs;
  std::vector<Replay> replays;
  /// Of all the steps, for the latest few sets of addresses.
  std::list<Replay> wholeReplays;
  bool isAllOnGpu = false, hasRun = false;
  /// That of the GPU's memory when the plan last ran to its end.
  uint64_t generation = 0;
  /// The arena, and the most of it that is in use at once.
  ByPlace<size_t> arenaBytes{}, liveBytes{};
  /// The arenas, the inputs and the outputs.
  size_t demand = 0;
};

/// `slots` holds the segment's inputs, by their ids.
Plan makePlan(const Executable &executable, const Segment &segment,
              std::span<const Tensor> slots, ByPlace<KernelContext> &contexts,
              bool isElastic = false);

/// Gives an elastic plan the shapes that follow from `slots`, and allocates
/// nothing. If they do not fit, it returns false, and the plan must not run.
/// `types` has room for each value.
bool refitPlan(Plan &plan, const Executable &executable, const Segment &segment,
               std::span<const Tensor> slots, KernelContext &context,
               std::span<TensorView> types);

/// Applies the instruction's rule to `views`, its operands and then its
/// results, and checks the results against the types that the program was
/// compiled for.
Call inferViews(const Executable &executable, const Instruction &instruction,
                std::span<TensorView> views, KernelContext &context);

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_PLAN_H
