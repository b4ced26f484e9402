#include "pirc/Interpreter/Build.h"
#include "pirc/Interpreter/Transfer.h"

#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/WeightMemory.h"
#include "pirc/Dialect/PhiKernel/AliasAnalysis.h"
#include "pirc/Dialect/PhiKernel/Passes.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Meta/LinearOps.h"
#include "pirc/Runtime/EmptyOperands.h"
#include "pirc/Support/Platform.h"

using namespace pirc;
using namespace pirc::interp;
using llvm::DenseMap;
using mlir::LogicalResult;
using mlir::Operation;
using mlir::Value;

namespace {

class Builder {
public:
  Builder(mlir::func::FuncOp program, ThreadPool &threads, gpu::Device *device,
          bool consumesWeights);
  std::optional<Executable> run();

private:
  ValueId idOf(Value value);
  std::vector<ValueId> idsOf(mlir::ValueRange values);
  void createKernel(phi::CallOp op, pd::StaticCall &call,
                    Instruction &instruction);
  Instruction buildInstruction(phi::CallOp op);
  Instruction buildCopy(phi::CopyOp op);
  /// `op` is null for a copy. `needsContents` is its `shapesNeedContents`.
  void addInstruction(Instruction instruction, phi::CallOp op,
                      bool needsContents, Block &block,
                      std::vector<uint32_t> &stageStarts);
  Tensor keep(const Tensor &tensor, Place place);
  void addState(Operation *op);
  void connectStages(Block &block, llvm::ArrayRef<uint32_t> stageStarts);
  LogicalResult buildBlock(mlir::Block &source, Block &block);

  mlir::func::FuncOp program;
  std::unique_ptr<gpu::Stream> stream;
  gpu::Stream::Activation activation{stream.get()};
  KernelContext hostContext, deviceContext;
  bool consumesWeights;
  phi::AliasAnalysis aliases;
  Operation *commit;
  Executable executable;
  DenseMap<Value, ValueId> ids;
  DenseMap<Operation *, uint32_t> positions;
  /// The segment that computes a value, and whether it does so in its plan.
  DenseMap<ValueId, std::pair<uint32_t, bool>> producers;
  DenseMap<const void *, size_t> resourceUses;
  size_t releasedBytes = 0;
  std::vector<ValueId> stateReads, stateWrites;
};

} // namespace

static const void *resourceOf(pd::ConstantOp constant) {
  auto resource =
      dyn_cast<mlir::DenseResourceElementsAttr>(constant.getValue());
  return resource ? resource.getRawHandle().getResource() : nullptr;
}

Tensor Builder::keep(const Tensor &tensor, Place place) {
  if (place == Place::Cpu)
    return tensor.owner ? tensor : Tensor::copyOf(tensor);
  return gpu::upload(*stream, tensor);
}

Builder::Builder(mlir::func::FuncOp program, ThreadPool &threads,
                 gpu::Device *device, bool consumesWeights)
    : program(program), stream(device ? device->createStream() : nullptr),
      hostContext(threads), deviceContext(threads, stream.get(), SIZE_MAX),
      consumesWeights(consumesWeights), aliases(program),
      commit(phi::commitOf(program.front())) {
  size_t onGpu = 0;
  for (Operation *op : pd::opsInOrder(program)) {
    positions.try_emplace(op, positions.size() + 1);
    auto constant = dyn_cast<pd::ConstantOp>(op);
    if (!constant)
      continue;
    resourceUses[resourceOf(constant)] += constant.getOut().getNumUses();
    // A list may be a bias, of which a library has a copy in another dtype.
    if (TensorView type = pd::typeOf(constant);
        stream && phi::placeOf(constant) == Place::Gpu)
      onGpu += roundUp(type.numBytes() + 1, gpu::Stream::kConstantAlignment) *
               (type.rank() == 1 && type.numElements() <= 1 << 16 ? 2 : 1);
  }
  if (onGpu > 0)
    stream->reserveConstants(onGpu);
  ids.reserve(positions.size());
  executable.values.reserve(positions.size());
}

ValueId Builder::idOf(Value value) {
  auto [entry, isNew] = ids.try_emplace(value, executable.values.size());
  if (isNew) {
    ValueInfo info{pd::typeOf(value), pd::isConstant(value)};
    if (phi::isPlaced(value.getType()))
      info.place = phi::placeOf(value);
    info.constant.dtype = info.type.dtype;
    info.constant.shape = info.type.shape;
    Operation *user = aliases.lastUserOf(value);
    if (llvm::any_of(value.getUsers(), llvm::IsaPred<pd::SetParameterOp>))
      user = program.front().getTerminator();
    info.lastUse = positions.lookup(user);
    executable.values.push_back(info);
  }
  return entry->second;
}

/// For readers that are not kernels, and so need a constant's data as it is.
std::vector<ValueId> Builder::idsOf(mlir::ValueRange values) {
  std::vector<ValueId> list;
  for (Value value : values) {
    list.push_back(idOf(value));
    Tensor &kept = executable.values[list.back()].constant;
    if (auto constant = value.getDefiningOp<pd::ConstantOp>();
        constant && !kept.data)
      kept = keep(pd::toTensor(constant.getValue()), phi::placeOf(value));
  }
  return list;
}

/// The tuned products pack their right matrix from any address.
static bool takesUnaligned(const KernelDef &kernel, size_t operand) {
  return (kernel.backend == Backend::Simd ||
          kernel.backend == Backend::OneDnn) &&
         (kernel.op == &ops::Matmul::kSchema ||
          kernel.op == &ops::FusedMatmul::kSchema) &&
         operand == 1;
}

void Builder::createKernel(phi::CallOp op, pd::StaticCall &call,
                           Instruction &instruction) {
  const KernelDef &kernel = op.getKernelDef();
  KernelContext &context =
      placeOf(kernel.backend) == Place::Cpu ? hostContext : deviceContext;
  llvm::SmallVector<std::tuple<unsigned, pd::ConstantOp, Tensor>> constants;
  for (auto [index, value] : llvm::enumerate(op.getInputs())) {
    instruction.operands.push_back(idOf(value));
    if (auto constant = value.getDefiningOp<pd::ConstantOp>()) {
      constants.emplace_back(index, constant,
                             takesUnaligned(kernel, index)
                                 ? pd::toUnalignedTensor(constant.getValue())
                                 : pd::toTensor(constant.getValue()));
      call.setOperand(index, std::get<Tensor>(constants.back()));
      checkEmptyExtent(call.get(), index);
    }
  }
  instruction.kernel =
      kernel.create(instruction.bind(call.operands, call.results, &context));
  context.reset();
  for (auto &[index, constant, tensor] : constants) {
    Tensor &kept = executable.values[instruction.operands[index]].constant;
    if (!kept.data && !instruction.kernel->hasPacked(index))
      kept = keep(tensor, phi::placeOf(constant.getOut()));
    if (--resourceUses[resourceOf(constant)] == 0 && consumesWeights) {
      pd::releaseResource(constant.getValue());
      if (tensor.numBytes() < platform::kHugePage)
        releasedBytes += tensor.numBytes();
    }
  }
  // malloc keeps the small weights that are freed. If their packed forms are
  // large, those do not come from malloc, and so reuse nothing.
  constexpr size_t kBytesBetweenReturns = size_t{64} << 20;
  if (releasedBytes >= kBytesBetweenReturns) {
    releasedBytes = 0;
    platform::returnFreePages();
  }
}

Instruction Builder::buildInstruction(phi::CallOp op) {
  pd::StaticCall call = op.getStaticCall();
  Instruction instruction{.schema = &call.schema,
                          .attrs = call.attrs,
                          .groupSizes = call.groupSizes,
                          .steps = call.steps,
                          .algorithm = call.algorithm,
                          .results = idsOf(op.getResults()),
                          .backend = op.getKey().getBackend(),
                          .isReplayable =
                              placeOf(op.getKey().getBackend()) == Place::Gpu &&
                              !call.schema.has(OpFlag::Random),
                          .position = positions[op],
                          .location = pd::describe(op.getLoc())};
  llvm::append_range(instruction.inplace, op.getInplacePairs());
  // An array's bytes have room to spare, so only what is read of it compares.
  if (std::optional<pd::Origin> origin = pd::originOf(op.getLoc());
      origin &&
      llvm::none_of(op.getResultTypes(), llvm::IsaPred<pd::ArrayType>)) {
    instruction.origin = origin->index;
    instruction.isChannelsLast = origin->channelsLast;
  }
  createKernel(op, call, instruction);
  return instruction;
}

Instruction Builder::buildCopy(phi::CopyOp op) {
  return {.schema = &transferSchema(),
          .groupSizes = {1},
          .operands = idsOf(op->getOperands()),
          .results = idsOf(op->getResults()),
          .backend = Backend::Gpu,
          .kernel = createTransfer(phi::placeOf(op.getSource()),
                                   phi::placeOf(op.getOut())),
          .position = positions[op],
          .location = pd::describe(op.getLoc())};
}

/// Whether the results' shapes depend on the contents of a shape operand. Those
/// of x[i] do not, so a loop that indexes needs one plan, not one for each i.
static bool shapesNeedContents(phi::CallOp op) {
  const OpSchema &schema = op.getSchema();
  if (!schema.has(OpFlag::MovesData) || schema.has(OpFlag::View))
    return true;
  pd::StaticCall call = op.getStaticCall();
  inferResults(call.get());
  return !schema.hasFixedShape(call.get()) &&
         llvm::any_of(call.results, [](const TensorView &result) {
           return result.shape.contains(kDynamic);
         });
}

void Builder::addInstruction(Instruction instruction, phi::CallOp op,
                             bool needsContents, Block &block,
                             std::vector<uint32_t> &stageStarts) {
  auto roleOf = [&](size_t index) {
    return op ? op.getSpec(index).role : Role::Data;
  };
  if (instruction.schema->has(OpFlag::DataDependent)) {
    stageStarts.push_back(instruction.position);
    block.stages.push_back({std::move(instruction)});
    return;
  }

  Segment *segment = block.stages.empty()
                         ? nullptr
                         : std::get_if<Segment>(&block.stages.back().work);
  auto isComputedHere = [&](ValueId id, bool inPlan) {
    auto found = producers.find(id);
    return segment && found != producers.end() &&
           found->second == std::pair(segment->index, inPlan);
  };
  auto isKnownToPlan = [&](ValueId id) {
    return executable.values[id].isConstant ||
           isComputedHere(id, /*inPlan=*/true);
  };
  std::vector<ValueId> needed;
  for (auto [index, id] : llvm::enumerate(instruction.operands))
    if (roleOf(index) == Role::Shape && !isKnownToPlan(id) && needsContents)
      needed.push_back(id);
  bool commits = op && op == commit;
  if (!segment || commits || llvm::any_of(needed, [&](ValueId id) {
        return isComputedHere(id, false);
      })) {
    stageStarts.push_back(instruction.position);
    segment = &block.stages.emplace_back().work.emplace<Segment>(
        executable.segmentCount++);
    segment->commits = commits;
  }

  instruction.runsInPlan = placeOf(instruction.backend) == Place::Cpu &&
                           !instruction.schema->has(OpFlag::Random) &&
                           llvm::all_of(instruction.results, [&](ValueId id) {
                             return pd::isSmall(executable.values[id].type);
                           });
  for (auto [index, id] : llvm::enumerate(instruction.operands)) {
    Role role = roleOf(index);
    instruction.runsInPlan &= role == Role::Type || isKnownToPlan(id);
    if (isKnownToPlan(id) || isComputedHere(id, false))
      continue;
    segment->inputs.push_back(id);
    if (role == Role::Shape && needsContents)
      segment->shapeInputs.push_back(id);
  }
  for (ValueId id : instruction.results)
    producers[id] = {segment->index, instruction.runsInPlan};
  segment->instructions.push_back(std::move(instruction));
}

void Builder::addState(Operation *op) {
  if (auto store = dyn_cast<pd::SetParameterOp>(op)) {
    executable.stateWrites.push_back(store.getParameterName().str());
    stateWrites.push_back(idsOf(store.getValue()).front());
    return;
  }
  auto parameter = dyn_cast<pd::ParameterOp>(op);
  require(parameter != nullptr, "cannot be run");
  std::string name = parameter.getParameterName().str();
  require(parameter.getValueAttr() != nullptr, "has no weights for '", name,
          "'");
  executable.initialState[name] = keep(pd::toTensor(parameter.getValueAttr()),
                                       phi::placeOf(parameter.getOut()));
  executable.stateReads.push_back(name);
  stateReads.push_back(idOf(parameter));
  executable.values[stateReads.back()].isState = true;
}

static void sortUnique(std::vector<ValueId> &ids) {
  llvm::sort(ids);
  ids.erase(llvm::unique(ids), ids.end());
}

/// Finds the values that pass between stages, and when each can be dropped.
/// `stageStarts` ends with the position of the block's terminator.
void Builder::connectStages(Block &block,
                            llvm::ArrayRef<uint32_t> stageStarts) {
  auto releaseAfterLastUse = [&](ValueId id, uint32_t born) {
    uint32_t last = std::max(executable.values[id].lastUse, born);
    size_t count = llvm::upper_bound(stageStarts, last) - stageStarts.begin();
    (count == 0                    ? block.unusedArguments
     : count > block.stages.size() ? block.releasedAtEnd
                                   : block.stages[count - 1].released)
        .push_back(id);
  };
  for (ValueId id : block.arguments)
    releaseAfterLastUse(id, 0);
  for (auto [index, stage] : llvm::enumerate(block.stages)) {
    auto results = llvm::makeVisitor(
        [&](Segment &segment) {
          sortUnique(segment.inputs);
          sortUnique(segment.shapeInputs);
          for (const Instruction &instruction : segment.instructions)
            for (ValueId id : instruction.results)
              if (executable.values[id].lastUse >= stageStarts[index + 1])
                segment.outputs.push_back(id);
          sortUnique(segment.outputs);
          return segment.outputs;
        },
        [](auto &other) { return other.results; });
    for (ValueId id : std::visit(results, stage.work))
      releaseAfterLastUse(id, stageStarts[index]);
  }
}

LogicalResult Builder::buildBlock(mlir::Block &source, Block &block) {
  std::vector<uint32_t> stageStarts;
  block.arguments = idsOf(source.getArguments());
  for (Operation &op : source.without_terminator()) {
    if (isa<pd::IfOp, pd::WhileOp>(op)) {
      ControlFlow flow{idsOf(op.getOperands()), idsOf(op.getResults())};
      flow.location = pd::describe(op.getLoc());
      for (mlir::Region &region : op.getRegions())
        if (failed(buildBlock(region.front(), flow.blocks.emplace_back())))
          return mlir::failure();
      stageStarts.push_back(positions[&op]);
      block.stages.push_back({std::move(flow)});
    } else if (auto call = dyn_cast<phi::CallOp>(op)) {
      try {
        // Building the kernel may free the constants that the rule reads.
        bool needsContents = shapesNeedContents(call);
        addInstruction(buildInstruction(call), call, needsContents, block,
                       stageStarts);
      } catch (const Error &error) {
        return mlir::emitError(op.getLoc(), message("'pd_op.", call.getKernel(),
                                                    "' op ", error.what()));
      }
    } else if (!isa<pd::ConstantOp>(op) && failed(pd::reportErrors(&op, [&] {
                 if (auto copy = dyn_cast<phi::CopyOp>(op))
                   addInstruction(buildCopy(copy), nullptr, false, block,
                                  stageStarts);
                 else
                   addState(&op);
               }))) {
      return mlir::failure();
    }
  }
  stageStarts.push_back(positions[source.getTerminator()]);
  block.yields = idsOf(source.getTerminator()->getOperands());
  if (&block == &executable.main) {
    llvm::append_range(block.arguments, stateReads);
    llvm::append_range(block.yields, stateWrites);
  }
  connectStages(block, stageStarts);
  return mlir::success();
}

std::optional<Executable> Builder::run() {
  executable.location = pd::describe(program.getLoc());
  for (unsigned index : llvm::seq(program.getNumArguments()))
    executable.inputNames.push_back(pd::inputName(program, index));
  for (unsigned index : llvm::seq(program.getNumResults()))
    executable.outputNames.push_back(pd::outputName(program, index));
  if (auto drawn =
          program->getAttrOfType<mlir::DenseI64ArrayAttr>(pd::kSeedsDrawnAttr);
      drawn && drawn.size() == 2)
    executable.seedsDrawn = {uint64_t(drawn[0]), uint64_t(drawn[1])};
  if (failed(buildBlock(program.front(), executable.main)))
    return std::nullopt;
  if (stream)
    stream->wait();
  return std::move(executable);
}

std::optional<Executable> interp::buildExecutable(mlir::func::FuncOp program,
                                                  ThreadPool &threads,
                                                  gpu::Device *device,
                                                  bool consumesWeights) {
  // Marks and places may come from text that someone wrote.
  if (failed(phi::verifyInplace(program)) ||
      failed(phi::verifyPlaces(program, device != nullptr)))
    return std::nullopt;
  return Builder(program, threads, device, consumesWeights).run();
}
