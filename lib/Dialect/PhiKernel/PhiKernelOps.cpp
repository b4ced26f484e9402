#include "pirc/Dialect/PdOp/Syntax.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Kernels/Registration.h"

#include "pirc/Meta/Steps.h"

#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Meta/MovementOps.h"
#include <numeric>

using namespace mlir;
using namespace pirc;
using namespace pirc::phi;

#define GET_OP_CLASSES
#include "pirc/Dialect/PhiKernel/PhiKernelOps.cpp.inc"

const OpSchema &CallOp::getSchema() {
  return *pd::lookupSchema(getContext(), getKernel());
}

const KernelDef &CallOp::getKernelDef() {
  const KernelDef *kernel = builtinKernels().find(
      getSchema(), getKey().getBackend(), getKey().getDtype());
  require(kernel, "names a kernel that does not exist");
  return *kernel;
}

const OperandSpec &CallOp::getSpec(unsigned operand) {
  return Call{.schema = &getSchema(), .groupSizes = getGroupSizes()}.specOf(
      operand);
}

pd::StaticCall CallOp::getStaticCall() {
  pd::StaticCall call(getSchema(), getKernelAttrs(), getGroupSizes(),
                      getInputs(), getResultTypes());
  call.algorithm = getKey().getAlgorithm();
  for (StepAttr step : getSteps().getAsRange<StepAttr>()) {
    call.steps.push_back(
        {step.getKind(), step.getX(), step.getY(), {}, step.getZ()});
    llvm::copy(step.getConstants().asArrayRef(),
               call.steps.back().constants.begin());
  }
  return call;
}

SmallVector<AliasPair> CallOp::getInplacePairs() {
  SmallVector<AliasPair> pairs;
  for (ArrayRef<int32_t> rest = getInplace(); rest.size() >= 2;
       rest = rest.drop_front(2))
    pairs.push_back(
        {static_cast<unsigned>(rest[0]), static_cast<unsigned>(rest[1])});
  return pairs;
}

SmallVector<AliasPair> CallOp::getInplaceCandidates() {
  SmallVector<AliasPair> pairs;
  ArrayRef<int32_t> sizes = getGroupSizes();
  for (auto [result, group] : getSchema().inplace)
    if (sizes[group] == 1)
      pairs.push_back({result, static_cast<unsigned>(std::accumulate(
                                   sizes.begin(), sizes.begin() + group, 0))});
  // What a loop carries may have room to be appended to.
  if (&getSchema() == &ops::Concat::kSchema &&
      placeOf(getResult(0)) == Place::Cpu)
    if (auto carried = dyn_cast<BlockArgument>(getOperand(0));
        carried && isa<pd::WhileOp>(carried.getOwner()->getParentOp()))
      pairs.push_back({0, 0});
  return pairs;
}

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  // An overwrite is valid only where it stands, so it may not move or merge.
  if (!getInplace().empty())
    effects.emplace_back(MemoryEffects::Write::get());
  else if (getSchema().has(OpFlag::Random))
    effects.emplace_back(MemoryEffects::Allocate::get());
}

ParseResult CallOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  const OpSchema *schema = pd::lookupSchema(parser.getContext(), name);
  if (!schema)
    return parser.emitError(loc, "there is no op named '") << name << "'";
  Properties &properties = state.getOrAddProperties<Properties>();
  pd::ParsedArguments arguments;
  if (parser.parseCustomAttributeWithFallback(properties.key) ||
      pd::parseArguments(parser, *schema, arguments))
    return failure();
  SmallVector<Attribute> steps;
  auto parseStep = [&] {
    return success(steps.emplace_back(StepAttr::parse(parser, {})) != nullptr);
  };
  if (succeeded(parser.parseOptionalKeyword("steps")) &&
      (parser.parseOperandList(arguments.operands,
                               AsmParser::Delimiter::OptionalParen) ||
       parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseStep)))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("inplace")) &&
      parser.parseCustomAttributeWithFallback(properties.inplace))
    return failure();
  Builder &builder = parser.getBuilder();
  properties.steps = builder.getArrayAttr(steps);
  properties.kernel = builder.getStringAttr(name);
  properties.group_sizes = builder.getDenseI32ArrayAttr(arguments.groupSizes);
  properties.kernel_attrs = arguments.attrs.getDictionary(parser.getContext());
  return pd::parseSignature(parser, arguments, state);
}

void CallOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getKernel();
  getKey().print(printer);
  pd::printArguments(printer, getSchema(),
                     pd::groupOperands(getInputs(), getGroupSizes()),
                     getKernelAttrs());
  if (!getSteps().empty()) {
    ValueRange own = getInputs().drop_front(
        std::reduce(getGroupSizes().begin(), getGroupSizes().end()));
    printer << (own.empty() ? " steps" : " steps(") << own
            << (own.empty() ? " [" : ") [");
    llvm::interleaveComma(getSteps().getAsRange<StepAttr>(), printer,
                          [&](StepAttr step) { step.print(printer); });
    printer << ']';
  }
  if (!getInplace().empty())
    getInplaceAttr().print(printer << " inplace ");
  printer << " : ";
  printer.printFunctionalType(*this);
}

/// Checks that the kernel exists, and gets what it has declared that it needs.
static void checkKernel(CallOp op, const Call &call) {
  const KernelDef &kernel = op.getKernelDef();
  DType key = op.getKey().getDtype();
  require(key == call.keyType(), "is keyed by ", key, ", but computes in ",
          call.keyType());
  require(op.getKey().getLayout() == call.layout(),
          "is keyed by another layout than its data_format");
  if (const char *reason = kernel.declines(call))
    fail("cannot use this kernel: ", reason);
  for (auto [index, value] : llvm::enumerate(op.getInputs())) {
    const OperandSpec &spec = call.specOf(index);
    DType dtype = call.operands[index].dtype;
    require(dtype == requiredDType(spec, dtype, key), "needs '", spec.name,
            "' as ", requiredDType(spec, dtype, key));
    require(kernel.placeOf(spec).value_or(placeOf(value)) == placeOf(value),
            "needs '", spec.name, "' in another place");
  }
  for (Value result : op.getOuts())
    require(!isPlaced(result.getType()) ||
                placeOf(result) == pirc::placeOf(kernel.backend),
            "has a result in another place than its kernel");
}

static void checkInplace(CallOp op) {
  require(op.getInplace().size() % 2 == 0, "needs pairs in 'inplace'");
  for (AliasPair pair : op.getInplacePairs())
    require(llvm::is_contained(op.getInplaceCandidates(), pair),
            "cannot write result ", pair.result, " over operand ",
            pair.operand);
}

LogicalResult CallOp::verify() {
  return pd::reportErrors(*this, [&] {
    const OpSchema *schema = pd::lookupSchema(getContext(), getKernel());
    require(schema, "names the unknown op '", getKernel(), "'");
    for (NamedAttribute attr : getKernelAttrs())
      require(schema->findAttr(attr.getName().strref()) >= 0,
              "has the unknown attribute '", attr.getName().strref(), "'");
    pd::StaticCall call = getStaticCall();
    pd::checkAgainstRule(call);
    if (const char *reason = checkSteps(call.get()))
      fail("is not valid, as ", reason);
    checkKernel(*this, call.get());
    checkInplace(*this);
  });
}

LogicalResult CopyOp::verify() {
  if (getOut().getType() != withPlace(getSource().getType(), placeOf(getOut())))
    return emitOpError("may change only the place");
  return success();
}
