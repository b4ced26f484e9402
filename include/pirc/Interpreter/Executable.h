// A lowered program as instructions. It is immutable, holds no MLIR, and is
// shared by all sessions of a model.

#ifndef PIRC_INTERPRETER_EXECUTABLE_H
#define PIRC_INTERPRETER_EXECUTABLE_H

#include "pirc/Runtime/KernelRegistry.h"

namespace pirc::interp {

using ValueId = uint32_t;

template <class T>
struct ByPlace {
  T &operator[](Place place) { return place == Place::Cpu ? cpu : gpu; }
  const T &operator[](Place place) const {
    return place == Place::Cpu ? cpu : gpu;
  }
  T cpu, gpu;
};

struct ValueInfo {
  /// What is known before the run; `DType::None` for an absent result.
  TensorView type;
  bool isConstant = false, isState = false;
  Place place = Place::Cpu;
  /// Has no data if every kernel that reads it has packed it.
  Tensor constant;
  /// The position of the last instruction or stage that names the value.
  uint32_t lastUse = 0;
};

/// An op's rule has refused its operands.
struct ShapeError : Error {
  explicit ShapeError(const std::string &text, std::string location = "")
      : Error(text), location(std::move(location)) {}

  std::string location;
};

struct Instruction {
  Call bind(std::span<const TensorView> operandViews,
            std::span<TensorView> resultViews, KernelContext *context) const {
    return {schema,      attrs,   groupSizes, operandViews,
            resultViews, context, steps,      algorithm};
  }
  /// Throws `error` again, with the op's name and location before it; or those
  /// of an earlier op, if the GPU has only now reported its fault.
  [[noreturn]] void blame(const std::exception &error) const;

  const OpSchema *schema;
  std::vector<AttrValue> attrs;
  std::vector<int32_t> groupSizes;
  std::vector<Step> steps;
  Algorithm algorithm = Algorithm::Direct;
  std::vector<ValueId> operands, results;
  std::vector<AliasPair> inplace;
  /// A copy between places counts as the GPU's.
  Backend backend;
  /// Whether the same launches, on the same memory, would do again.
  bool isReplayable = false;
  std::unique_ptr<Kernel> kernel;
  /// Whether it is shape arithmetic, which runs once, while planning.
  bool runsInPlan = false;
  uint32_t position;
  std::string location;
  /// The numbered source op that it computes, or -1; for `--verify`.
  int64_t origin = -1;
  bool isChannelsLast = false;
};

/// Instructions whose shapes all follow from the segment's inputs, so that one
/// plan covers them. Most models are a single segment.
struct Segment {
  uint32_t index;
  std::vector<Instruction> instructions;
  /// What it reads from earlier stages, and of that, whose contents shapes
  /// depend on.
  std::vector<ValueId> inputs, shapeInputs;
  /// What later stages read.
  std::vector<ValueId> outputs;
  /// Whether it ends the program, and may overwrite the state.
  bool commits = false;
};

struct Stage;

struct Block {
  std::vector<ValueId> arguments, yields;
  std::vector<Stage> stages;
  /// The values to drop on entry, as nothing reads them, and on exit.
  std::vector<ValueId> unusedArguments, releasedAtEnd;
};

/// An if, with two blocks, or a while, with one. Its condition is operand 0.
struct ControlFlow {
  std::vector<ValueId> operands, results;
  std::vector<Block> blocks;
  std::string location;
};

struct Stage {
  /// An instruction on its own is one that finds its results' sizes as it runs.
  std::variant<Segment, Instruction, ControlFlow> work;
  /// The values that no later stage reads.
  std::vector<ValueId> released;
};

struct Executable {
  std::string location;
  std::vector<ValueInfo> values;
  /// Its arguments are the inputs, then `stateReads`. It yields the outputs,
  /// then `stateWrites`.
  Block main;
  std::vector<std::string> inputNames, outputNames, stateReads, stateWrites;
  std::map<std::string, Tensor> initialState;
  ByPlace<uint64_t> seedsDrawn{};
  uint32_t segmentCount = 0;
};

} // namespace pirc::interp

#endif // PIRC_INTERPRETER_EXECUTABLE_H
