#include "ProgramDesc.h"

#include "ProgramDesc.pb-c.h"
#include "pirc/Paddle/Legacy.h"
#include "pirc/Support/Message.h"
#include "llvm/ADT/STLExtras.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

namespace {
/// Paddle's numbers for the kinds of attribute, and of variable.
enum AttrType : uint8_t {
  kInt = 0,
  kFloat32 = 1,
  kString = 2,
  kInts = 3,
  kFloat32s = 4,
  kStrings = 5,
  kBoolean = 6,
  kBooleans = 7,
  kBlock = 8,
  kLong = 9,
  kLongs = 11,
  kFloat64s = 12,
  kVariable = 13,
  kVariables = 14,
  kFloat64 = 15,
  kScalar = 16,
  kScalars = 17,
};
enum VarType : uint8_t { kLodTensor = 7, kLodTensorArray = 13 };
} // namespace

/// How many inputs, outputs and attributes one op may have.
static constexpr size_t kMaxSlots = 256;
/// A byte of a protobuf can decode to a hundred.
static constexpr size_t kMaxDecodedBytes = size_t{2} << 30;

static constexpr std::string_view kDamaged =
    "it is a damaged Paddle 1 or 2 program: ";

static StringRef textOf(const ProtobufCBinaryData &bytes) {
  return {bytes.len ? reinterpret_cast<const char *>(bytes.data) : "",
          bytes.len};
}

DType legacy::dtypeOfCode(int64_t code) {
  auto names = std::ranges::find(allDTypeNames(), code, &DTypeNames::code);
  require(names != allDTypeNames().end(), "has Paddle's dtype number ", code,
          ", which is not supported");
  return names->dtype;
}

static Type readType(const PircPb__VarType &type) {
  bool isArray = type.type == kLodTensorArray;
  if (!isArray && type.type != kLodTensor)
    return {.kind = Type::Unsupported,
            .name = message("Paddle's kind of variable number ", type.type)};
  Type read{Type::Tensor};
  if (const auto *stored = isArray ? type.tensor_array : type.lod_tensor) {
    const PircPb__Tensor &tensor = *stored->tensor;
    auto names =
        std::ranges::find(allDTypeNames(), tensor.data_type, &DTypeNames::code);
    read = declaredTensor(&DTypeNames::attribute,
                          names != allDTypeNames().end()
                              ? names->attribute.str()
                              : message("dtype number ", tensor.data_type),
                          {tensor.dims, tensor.n_dims});
  }
  if (isArray)
    read.kind = Type::Array;
  return read;
}

static Attribute readScalar(const PircPb__Scalar *scalar) {
  if (scalar && scalar->has_r)
    return {scalar->r};
  if (scalar && (scalar->has_i || scalar->has_b))
    return {scalar->has_i ? scalar->i : int64_t{scalar->b}};
  return {};
}

template <class T, class Read>
static Attribute readList(const T *values, size_t count, Read read) {
  Attribute::List list;
  llvm::transform(ArrayRef(values, count), std::back_inserter(list), read);
  return {std::move(list)};
}

static Attribute readAttribute(const PircPb__Attr &attr) {
  auto integer = [](int64_t value) { return Attribute{value}; };
  auto number = [](double value) { return Attribute{value}; };
  auto text = [](const auto &bytes) { return Attribute{textOf(bytes).str()}; };
  switch (attr.type) {
  case kInt:
    return integer(attr.i);
  case kLong:
    return integer(attr.l);
  case kBoolean:
    return {attr.b != 0};
  case kFloat32:
    return number(attr.f);
  case kFloat64:
    return number(attr.float64);
  case kString:
    return text(attr.s);
  case kScalar:
    return readScalar(attr.scalar);
  case kInts:
    return readList(attr.ints, attr.n_ints, integer);
  case kLongs:
    return readList(attr.longs, attr.n_longs, integer);
  case kBooleans:
    return readList(attr.bools, attr.n_bools, integer);
  case kFloat32s:
    return readList(attr.floats, attr.n_floats, number);
  case kFloat64s:
    return readList(attr.float64s, attr.n_float64s, number);
  case kStrings:
    return readList(attr.strings, attr.n_strings, text);
  case kScalars:
    return readList(attr.scalars, attr.n_scalars, readScalar);
  default:
    return {};
  }
}

static void addSlot(std::vector<Slot> &slots, const ProtobufCBinaryData &name,
                    ArrayRef<ProtobufCBinaryData> variables) {
  Slot slot{textOf(name)};
  for (const ProtobufCBinaryData &variable : variables)
    if (textOf(variable) != "@EMPTY@")
      slot.variables.push_back(textOf(variable));
  if (!slot.variables.empty())
    slots.push_back(std::move(slot));
}

/// A block comes after the one that holds its op, so blocks form a tree.
static void adoptBody(OpDesc &op, std::vector<BlockDesc> &blocks, size_t own,
                      int32_t index) {
  require(std::cmp_less(own, index) && std::cmp_less(index, blocks.size()) &&
              !blocks[index].parent && !op.body,
          kDamaged, "its '", op.type, "' op cannot have block ", index, " of ",
          blocks.size());
  op.body = &blocks[index];
  blocks[index].parent = &blocks[own];
  int depth = 0;
  for (const BlockDesc *block = op.body; block->parent; block = block->parent)
    require(++depth <= kMaxNesting, "its blocks nest more than ", kMaxNesting,
            " deep");
}

static OpDesc readOp(const PircPb__Op &stored, std::vector<BlockDesc> &blocks,
                     size_t own) {
  OpDesc op{textOf(stored.type)};
  for (const PircPb__Slot *slot : ArrayRef(stored.inputs, stored.n_inputs))
    addSlot(op.inputs, slot->parameter, {slot->arguments, slot->n_arguments});
  for (const PircPb__Slot *slot : ArrayRef(stored.outputs, stored.n_outputs))
    addSlot(op.outputs, slot->parameter, {slot->arguments, slot->n_arguments});
  for (const PircPb__Attr *attr : ArrayRef(stored.attrs, stored.n_attrs)) {
    if (attr->type == kVariable)
      addSlot(op.inputs, attr->name, attr->var_name);
    else if (attr->type == kVariables)
      addSlot(op.inputs, attr->name, {attr->vars_name, attr->n_vars_name});
    else if (attr->type == kBlock)
      adoptBody(op, blocks, own, attr->block_idx);
    else if (textOf(attr->name) != "op_callstack") // Most of a file's bytes.
      op.attrs.emplace_back(textOf(attr->name), readAttribute(*attr));
  }
  require(op.inputs.size() + op.outputs.size() + op.attrs.size() <= kMaxSlots,
          "its '", op.type, "' op has more than ", kMaxSlots,
          " inputs, outputs and attributes");
  return op;
}

static const PircPb__Program &decode(StringRef bytes,
                                     llvm::BumpPtrAllocator &arena) {
  struct Budget {
    llvm::BumpPtrAllocator &arena;
    bool isSpent = false;
  } budget{arena};
  auto allocate = [](void *data, size_t size) {
    auto &budget = *static_cast<Budget *>(data);
    budget.isSpent = budget.arena.getBytesAllocated() + size > kMaxDecodedBytes;
    return budget.isSpent ? nullptr
                          : budget.arena.Allocate(size, alignof(int64_t));
  };
  ProtobufCAllocator allocator{allocate, [](void *, void *) {}, &budget};
  const PircPb__Program *program =
      pirc_pb__program__unpack(&allocator, bytes.size(), bytes.bytes_begin());
  require(!budget.isSpent, "it decodes to more than the limit of ",
          kMaxDecodedBytes, " bytes");
  require(program && program->n_blocks > 0, kDamaged,
          looksLikeLegacy(bytes)
              ? "its protobuf is truncated or malformed"
              : "it does not start as one does, so it may be encrypted");
  return *program;
}

ProgramDesc::ProgramDesc(StringRef bytes) {
  const PircPb__Program &program = decode(bytes, arena);
  blocks.resize(program.n_blocks);
  for (auto [index, block] : llvm::enumerate(blocks)) {
    const PircPb__Block &stored = *program.blocks[index];
    for (const PircPb__Var *var : ArrayRef(stored.vars, stored.n_vars)) {
      try {
        block.variables[textOf(var->name)] = {
            readType(*var->type),
            var->persistable && var->type->type == kLodTensor};
      } catch (const Error &error) {
        fail("its variable '", textOf(var->name), "': ", error.what());
      }
    }
    // Pruning leaves blocks that no op refers to.
    if (index == 0 || block.parent)
      for (const PircPb__Op *op : ArrayRef(stored.ops, stored.n_ops))
        block.ops.push_back(readOp(*op, blocks, index));
  }
}

std::map<StringRef, const VarDesc *> ProgramDesc::savedVariables() const {
  std::map<StringRef, const VarDesc *> saved;
  for (const BlockDesc &block : blocks)
    for (const auto &[name, variable] : block.variables)
      if (variable.isSaved)
        saved.emplace(name, &variable);
  return saved;
}

const VarDesc *BlockDesc::lookup(StringRef name) const {
  if (auto found = variables.find(name); found != variables.end())
    return &found->second;
  return parent ? parent->lookup(name) : nullptr;
}

ArrayRef<StringRef> legacy::variablesIn(ArrayRef<Slot> slots, StringRef name) {
  const Slot *found = std::ranges::find(slots, name, &Slot::name);
  return found == slots.end() ? ArrayRef<StringRef>() : found->variables;
}

static StringRef onlyVariableIn(ArrayRef<Slot> slots, StringRef name) {
  ArrayRef<StringRef> variables = variablesIn(slots, name);
  require(variables.size() == 1, "needs one variable as '", name, "', not ",
          variables.size());
  return variables.front();
}

StringRef OpDesc::input(StringRef slot) const {
  return onlyVariableIn(inputs, slot);
}

StringRef OpDesc::output(StringRef slot) const {
  return onlyVariableIn(outputs, slot);
}

const Attribute *OpDesc::find(StringRef attrName) const {
  for (const auto &[name, attr] : attrs)
    if (name == attrName)
      return &attr;
  return nullptr;
}

bool paddle::looksLikeLegacy(StringRef bytes) {
  // The first block's key and length, and then its index, which is 0.
  return bytes.consume_front("\n") &&
         bytes.drop_while([](char byte) { return byte & 0x80; })
             .substr(1)
             .starts_with({"\x08\x00", 2});
}

std::vector<std::string> paddle::savedVariables(StringRef bytes) {
  ProgramDesc program(bytes);
  std::vector<std::string> names;
  for (const auto &[name, variable] : program.savedVariables())
    names.push_back(name.str());
  return names;
}
