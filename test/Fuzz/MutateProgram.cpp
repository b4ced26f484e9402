// Changes a program's attributes, shapes, operands and constants. What comes
// out parses, but need not verify.

#include "Fuzzing.h"
#include "mlir/IR/AsmState.h"
#include "mlir/Parser/Parser.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;

namespace {

class Mutator {
public:
  Mutator(func::FuncOp program, unsigned seed)
      : dice(seed), builder(program.getContext()), program(program) {}
  void run();

private:
  int64_t changed(int64_t value);
  template <class T>
  SmallVector<T> changed(ArrayRef<T> list);
  std::string changed(StringRef text);
  Attribute changed(Attribute attr);
  RankedTensorType changed(RankedTensorType type);
  Type someElementType();
  void setType(Value value, Type type);

  void changeAttribute();
  void changeConstant();
  void changeType();
  void resizeEverywhere();
  void retypeEverywhere();
  void hideSizes();
  void changeOperand();
  void swapConstantAndInput();
  void changeOp();
  void changeResults();

  fuzz::Dice dice;
  OpBuilder builder;
  func::FuncOp program;
  SmallVector<Operation *> ops;
  SmallVector<Value> values;
};

} // namespace

/// Larger constants only slow the fuzzer down.
static bool fitsConstant(RankedTensorType type) {
  double count = 1;
  for (int64_t size : type.getShape())
    count *= static_cast<double>(std::max<int64_t>(size, 1));
  return type.hasStaticShape() && type.getRank() <= kMaxRank &&
         count <= 1 << 16;
}

int64_t Mutator::changed(int64_t value) {
  return dice.oneIn(3) ? value + (dice.oneIn(2) ? 1 : -1) : dice.integer();
}

template <class T>
SmallVector<T> Mutator::changed(ArrayRef<T> list) {
  SmallVector<T> result(list);
  auto fresh = [&](T old) {
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(changed(int64_t{old}));
    else
      return dice.number();
  };
  size_t at = dice.below(list.size() + 1);
  if (at == list.size())
    result.append(1 + dice.below(2), fresh(0));
  else if (dice.oneIn(6))
    result.erase(result.begin() + at,
                 dice.oneIn(3) ? result.end() : result.begin() + at + 1);
  else if (dice.oneIn(5))
    std::swap(result[at], result[dice.below(list.size())]);
  else if (dice.oneIn(5))
    llvm::fill(result, fresh(list[at]));
  else
    result[at] = fresh(list[at]);
  return result;
}

/// Another choice of an attribute that may have this one; or a typing error.
std::string Mutator::changed(StringRef text) {
  static const std::vector<const OpSchema *> schemas = builtinSchemas();
  SmallVector<std::string_view> choices;
  for (const OpSchema *schema : schemas) {
    if (text == StringRef(schema->name))
      for (const OpSchema *other : schemas)
        if (other->family == schema->family)
          choices.push_back(other->name);
    for (const AttrSpec &spec : schema->attrs)
      if (llvm::is_contained(spec.choices, std::string_view(text)))
        llvm::append_range(choices, spec.choices);
  }
  if (!choices.empty())
    return std::string(dice.pick(choices));
  std::string result = text.str();
  return result.replace(dice.below(text.size() + 1), dice.below(2),
                        dice.below(2), dice.pick((text + "019ijk,. ").str()));
}

Type Mutator::someElementType() {
  return pd::toElementType(
      builder.getContext(),
      dice.pick((dice.oneIn(2) ? kFloat : kAnyDType).members()));
}

Attribute Mutator::changed(Attribute attr) {
  if (auto flag = dyn_cast<BoolAttr>(attr))
    return builder.getBoolAttr(!flag.getValue());
  if (auto integer = dyn_cast<IntegerAttr>(attr))
    return builder.getI64IntegerAttr(changed(integer.getInt()));
  if (isa<FloatAttr>(attr))
    return builder.getF64FloatAttr(dice.number());
  if (auto text = dyn_cast<StringAttr>(attr))
    return builder.getStringAttr(changed(text.getValue()));
  if (isa<TypeAttr>(attr))
    return TypeAttr::get(dice.oneIn(8) ? builder.getNoneType()
                                       : someElementType());
  if (auto list = dyn_cast<DenseI64ArrayAttr>(attr))
    return builder.getDenseI64ArrayAttr(changed(list.asArrayRef()));
  if (auto list = dyn_cast<DenseI32ArrayAttr>(attr))
    return builder.getDenseI32ArrayAttr(changed(list.asArrayRef()));
  if (auto list = dyn_cast<DenseF64ArrayAttr>(attr))
    return builder.getDenseF64ArrayAttr(changed(list.asArrayRef()));
  if (auto key = dyn_cast<phi::KernelKeyAttr>(attr))
    return phi::KernelKeyAttr::get(
        builder.getContext(),
        static_cast<Backend>(dice.below(dice.oneIn(8) ? 7 : 3)),
        dice.oneIn(4) ? static_cast<Layout>(dice.below(3)) : key.getLayout(),
        key.getDtype(),
        dice.oneIn(4) ? static_cast<Algorithm>(dice.below(2))
                      : key.getAlgorithm());
  auto entries = dyn_cast<DictionaryAttr>(attr);
  if (!entries || entries.empty())
    return attr;
  NamedAttrList list(entries);
  NamedAttribute entry = dice.pick(entries);
  list.set(entry.getName(), changed(entry.getValue()));
  return list.getDictionary(builder.getContext());
}

RankedTensorType Mutator::changed(RankedTensorType type) {
  if (dice.oneIn(6))
    return type.clone(type.getShape(), someElementType());
  if (type.getEncoding() && dice.oneIn(20))
    return dice.oneIn(2)
               ? type.dropEncoding()
               : cast<RankedTensorType>(phi::withPlace(type, Place::Gpu));
  SmallVector<int64_t> shape = changed(type.getShape());
  for (int64_t &size : shape)
    size = size >= 0 ? size : dice.oneIn(2) ? 0 : ShapedType::kDynamic;
  return type.clone(shape);
}

/// A constant keeps its elements, over and over if it grows.
void Mutator::setType(Value value, Type type) {
  if (auto constant = value.getDefiningOp<pd::ConstantOp>()) {
    if (!fitsConstant(cast<RankedTensorType>(type)))
      return;
    TensorView view = pd::toView(type);
    Tensor old = pd::toTensor(constant.getValue()),
           fresh = Tensor::allocate(view.dtype, view.shape);
    std::fill_n(fresh.as<char>(), fresh.numBytes(), 0);
    int64_t count = old.numElements(),
            period = count > pd::kSmallTensorElements ? 1 : count;
    if (count > 0 && kReal.contains(old.dtype) && kReal.contains(view.dtype)) {
      old = convertTensor(old, view.dtype);
      size_t bytes = fresh.numBytes(),
             cycle = sizeOf(view.dtype) * (pd::isSmall(view) ? period : 1);
      for (size_t at = 0; at < bytes; ++at)
        fresh.as<char>()[at] = old.as<char>()[at % cycle];
    }
    constant.setValueAttr(
        pd::withType(pd::toElements(builder.getContext(), fresh), type));
  }
  value.setType(type);
}

void Mutator::changeAttribute() {
  auto hasSome = [](Operation *op) {
    return !isa<pd::ConstantOp>(op) && !op->getAttrDictionary().empty();
  };
  auto candidates = llvm::filter_to_vector(ops, hasSome);
  if (candidates.empty())
    return;
  Operation *op = dice.pick(candidates);
  NamedAttribute attr = dice.pick(op->getAttrDictionary());
  if (auto call = dyn_cast<phi::CallOp>(op); call && dice.oneIn(2))
    call.setKernelAttrsAttr(
        cast<DictionaryAttr>(changed(call.getKernelAttrs())));
  else
    op->setAttr(attr.getName(), changed(attr.getValue()));
}

void Mutator::changeConstant() {
  auto candidates = llvm::filter_to_vector(values, [](Value value) {
    if (!pd::isConstant(value))
      return false;
    TensorView type = pd::typeOf(value);
    return pd::isSmall(type) && type.numElements() > 0 &&
           kReal.contains(type.dtype);
  });
  if (candidates.empty())
    return;
  auto constant = dice.pick(candidates).getDefiningOp<pd::ConstantOp>();
  Tensor tensor = Tensor::copyOf(pd::toTensor(constant.getValue()));
  auto at = static_cast<int64_t>(dice.below(tensor.numElements()));
  if (kFloat.contains(tensor.dtype))
    store(tensor, at, dice.number());
  else
    store(tensor, at, changed(loadInt(tensor, at)));
  constant.setValueAttr(pd::withType(
      pd::toElements(builder.getContext(), tensor), constant.getType()));
}

void Mutator::changeType() {
  Value value = dice.pick(values);
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return;
  RankedTensorType fresh = changed(type);
  bool changesItsLike = dice.oneIn(3);
  for (Value other : values)
    if (other == value || (changesItsLike && other.getType() == type))
      setType(other, fresh);
}

/// Sizes that had to agree still do, so the change reaches the kernels.
void Mutator::resizeEverywhere() {
  auto some = dyn_cast<RankedTensorType>(dice.pick(values).getType());
  if (!some || some.getRank() == 0)
    return;
  int64_t from = dice.pick(some.getShape()),
          to = std::max<int64_t>(changed(from), 0);
  for (Value value : values) {
    if (auto type = dyn_cast<RankedTensorType>(value.getType())) {
      SmallVector<int64_t> shape(type.getShape());
      llvm::replace(shape, from, to);
      setType(value, type.clone(shape));
    }
  }
}

void Mutator::retypeEverywhere() {
  auto some = dyn_cast<RankedTensorType>(dice.pick(values).getType());
  Type element = someElementType();
  for (Value value : values)
    if (auto type = dyn_cast<RankedTensorType>(value.getType());
        some && type && type.getElementType() == some.getElementType())
      setType(value, type.clone(type.getShape(), element));
  for (Operation *op : ops)
    if (auto call = dyn_cast<phi::CallOp>(op))
      call.setKeyAttr(phi::KernelKeyAttr::get(
          builder.getContext(), call.getKey().getBackend(),
          call.getKey().getLayout(), pd::toDType(element),
          call.getKey().getAlgorithm()));
}

/// Leaves to the run what the verifier would have checked.
void Mutator::hideSizes() {
  bool hidesAll = dice.oneIn(2);
  for (Value value : values) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    auto input = dyn_cast<BlockArgument>(value);
    if (!type || (input && !hidesAll && dice.oneIn(2)))
      continue;
    SmallVector<int64_t> shape(type.getShape());
    if (input && input.getOwner() == &program.front() &&
        type.hasStaticShape()) {
      std::string name = message("arg", input.getArgNumber());
      for (int64_t size : shape)
        name += message(" ", size);
      program.setArgAttr(input.getArgNumber(), pd::kNameAttr,
                         builder.getStringAttr(name));
    }
    for (int64_t &size : shape)
      size = !input || hidesAll || dice.oneIn(2) ? ShapedType::kDynamic : size;
    setType(value, type.clone(shape));
  }
}

void Mutator::changeOperand() {
  Operation *op = dice.pick(ops);
  auto earlier = llvm::filter_to_vector(values, [&](Value value) {
    Operation *user = value.getParentBlock()->findAncestorOpInBlock(*op);
    return user && (!value.getDefiningOp() ||
                    value.getDefiningOp()->isBeforeInBlock(user));
  });
  size_t at = dice.below(op->getNumOperands() + 1);
  if (earlier.empty())
    return;
  if (at < op->getNumOperands() && !dice.oneIn(3))
    return op->setOperand(at, dice.pick(earlier));
  bool adds = at == op->getNumOperands() || dice.oneIn(2);
  if (adds)
    op->insertOperands(at, dice.pick(earlier));
  else
    op->eraseOperand(at);
  for (NamedAttribute attr : op->getAttrDictionary()) {
    auto groups = dyn_cast<DenseI32ArrayAttr>(attr.getValue());
    if (!groups || groups.empty() || attr.getName() == "inplace")
      continue;
    SmallVector<int32_t> sizes(groups.asArrayRef());
    sizes[dice.below(sizes.size())] += adds ? 1 : -1;
    op->setAttr(attr.getName(), builder.getDenseI32ArrayAttr(sizes));
  }
}

void Mutator::swapConstantAndInput() {
  Value value = dice.pick(values);
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (pd::isConstant(value)) {
    (void)program.insertArgument(program.getNumArguments(), type, {},
                                 value.getLoc());
    value.replaceAllUsesWith(program.getArguments().back());
  } else if (type && fitsConstant(type)) {
    builder.setInsertionPointToStart(&program.front());
    Value constant = pd::createScalar(builder, value.getLoc(),
                                      dice.oneIn(2) ? 1 : dice.number());
    setType(constant, type);
    value.replaceAllUsesWith(constant);
  }
}

/// Gives an op's operands to any other op, or marks a call as in place.
void Mutator::changeOp() {
  static const std::vector<const OpSchema *> schemas = builtinSchemas();
  Operation *op = dice.pick(ops);
  if (auto call = dyn_cast<phi::CallOp>(op))
    return call.setInplace({0, static_cast<int32_t>(dice.below(4))});
  auto old = dyn_cast<pd::SchemaOp>(op);
  if (!old)
    return;
  auto alike = llvm::filter_to_vector(schemas, [&](const OpSchema *schema) {
    return schema->operands.size() == old.getSchema().operands.size() &&
           schema->results.size() == old.getSchema().results.size();
  });
  const OpSchema &schema = *dice.pick(alike);
  OperationState state(op->getLoc(), message("pd_op.", schema.name),
                       op->getOperands(), op->getResultTypes());
  for (NamedAttribute attr : op->getAttrs())
    if (schema.findAttr(attr.getName().strref()) >= 0 ||
        isa<DenseI32ArrayAttr>(attr.getValue()))
      state.attributes.push_back(attr);
  builder.setInsertionPoint(op);
  op->replaceAllUsesWith(builder.create(state));
  op->erase();
}

/// Asks for a result or does without it, or returns another value.
void Mutator::changeResults() {
  Value value = dice.pick(values);
  Operation *end = program.front().getTerminator();
  if (isa<NoneType>(value.getType()))
    value.setType(dice.pick(values).getType());
  else if (isa<OpResult>(value) && !pd::isConstant(value) && dice.oneIn(2))
    value.setType(builder.getNoneType());
  else if (value.getParentBlock() == end->getBlock())
    return end->insertOperands(end->getNumOperands(), value);
  for (unsigned i = end->getNumOperands(); i-- > 0;)
    if (end->getOperand(i) == value)
      end->eraseOperand(i);
}

void Mutator::run() {
  static constexpr void (Mutator::*kChanges[])() = {
      &Mutator::changeAttribute,
      &Mutator::changeAttribute,
      &Mutator::changeAttribute,
      &Mutator::changeAttribute,
      &Mutator::changeConstant,
      &Mutator::changeConstant,
      &Mutator::changeType,
      &Mutator::changeType,
      &Mutator::changeType,
      &Mutator::resizeEverywhere,
      &Mutator::resizeEverywhere,
      &Mutator::retypeEverywhere,
      &Mutator::hideSizes,
      &Mutator::changeOperand,
      &Mutator::swapConstantAndInput,
      &Mutator::changeOp,
      &Mutator::changeResults};
  do {
    ops = pd::opsInOrder(program);
    values.clear();
    program.walk([&](Block *block) {
      llvm::append_range(values, block->getArguments());
    });
    for (Operation *op : ops)
      llvm::append_range(values, op->getResults());
    if (!values.empty())
      (this->*dice.pick(kChanges))();
  } while (dice.oneIn(3));

  program.setType(builder.getFunctionType(
      program.front().getArgumentTypes(),
      program.front().getTerminator()->getOperandTypes()));
  program.removeResAttrsAttr();
  // Inference then mends the types that a change has made wrong.
  if (!program->hasAttr(pd::kDeviceAttr) || dice.oneIn(16))
    program->setAttr(pd::kDeclaredTypesAttr, builder.getUnitAttr());
}

/// A function is printed without its resources, so zeros take their place.
static void dropResource(pd::ConstantOp op) {
  if (!isa<DenseResourceElementsAttr>(op.getValue()))
    return;
  TensorView type = pd::typeOf(op);
  Tensor zeros = Tensor::allocate(type.dtype, type.shape);
  std::fill_n(zeros.as<char>(), zeros.numBytes(), 0);
  op.setValueAttr(
      pd::withType(pd::toElements(op.getContext(), zeros), op.getType()));
}

size_t fuzz::mutateProgram(char *data, size_t size, size_t room,
                           unsigned seed) {
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
      std::string(data, size),
      ParserConfig(sharedContext(), /*verifyAfterParse=*/false));
  func::FuncOp program = module ? pd::findProgram(*module) : nullptr;
  if (!program)
    return size;
  try {
    program.walk(dropResource);
    Mutator(program, seed).run();
  } catch (const Error &) { // An earlier change passed a limit.
    return size;
  }
  std::string text;
  llvm::raw_string_ostream os(text);
  program->print(os, OpPrintingFlags().printGenericOpForm().useLocalScope());
  return text.size() <= room ? text.copy(data, room) : size;
}
