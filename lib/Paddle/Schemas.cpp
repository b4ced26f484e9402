#include "Schemas.h"

#include "pirc/Dialect/PdOp/Syntax.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Support/Elements.h"

using namespace pirc;
using namespace pirc::paddle;
using llvm::StringRef;

ResolvedOp paddle::resolve(mlir::MLIRContext *context, StringRef name) {
  if (!name.consume_front("pd_op."))
    return {};
  bool isInplace = name.consume_back("_") || name == "array_pop";
  // Ops that differ from another only in training, or in their name.
  name = llvm::StringSwitch<StringRef>(name)
             .Case("sync_batch_norm", "batch_norm")
             .Case("gammaln", "lgamma")
             .Case("rint", "round")
             .Case("slice_array_dense", "array_read")
             .Default(name);
  const OpSchema *schema = pd::lookupSchema(context, name);
  return {schema && !schema->has(OpFlag::Internal) ? schema : nullptr,
          isInplace};
}

bool paddle::isBookkeeping(StringRef name) {
  static constexpr StringRef kNames[] = {
      "chunk_id",       "comp_op_name",     "event_to_record",
      "events_to_wait", "execution_stream", "force_record_event",
      "is_distributed", "is_inplace",       "is_parameter",
      "is_persistable", "is_persisable",    "kernel_key",
      "kernel_name",    "need_clip",        "op_callstack",
      "op_device",      "op_name",          "op_namescope",
      "op_role",        "origin_id",        "persistable",
      "place",          "quant_config",     "scheduling_priority",
      "stop_gradient",  "struct_name",      "sym_shape_str",
      "trainable"};
  return llvm::is_contained(kNames, name);
}

static std::optional<double> toFloat(const Attribute &attr) {
  if (const auto *flag = std::get_if<bool>(&attr.value))
    return *flag;
  if (const auto *integer = std::get_if<int64_t>(&attr.value))
    return static_cast<double>(*integer);
  const auto *number = std::get_if<double>(&attr.value);
  return number ? std::optional(*number) : std::nullopt;
}

static std::optional<int64_t> toInt(const Attribute &attr) {
  if (const auto *integer = std::get_if<int64_t>(&attr.value))
    return *integer;
  std::optional<double> number = toFloat(attr);
  if (!number || *number != std::trunc(*number))
    return std::nullopt;
  return convert<int64_t>(*number);
}

template <class T>
static std::optional<std::vector<T>>
toList(const Attribute &attr,
       std::optional<T> (*toElement)(const Attribute &)) {
  const auto *list = std::get_if<Attribute::List>(&attr.value);
  if (!list)
    return std::nullopt;
  std::vector<T> values;
  for (const Attribute &element : *list) {
    std::optional<T> value = toElement(element);
    if (!value)
      return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

static DType toDType(StringRef name) {
  for (const DTypeNames &names : allDTypeNames())
    if (names.attribute == name.split('(').first)
      return names.dtype;
  fail("has the unsupported dtype '", name, "'");
}

static std::optional<AttrValue> toValue(const Attribute &attr, AttrKind kind) {
  const auto *text = std::get_if<std::string>(&attr.value);
  switch (kind) {
  case AttrKind::Bool:
    if (std::optional<int64_t> number = toInt(attr))
      return *number != 0;
    break;
  case AttrKind::Int:
    return toInt(attr);
  case AttrKind::Float:
    return toFloat(attr);
  case AttrKind::Ints:
    return toList(attr, toInt);
  case AttrKind::Floats:
    return toList(attr, toFloat);
  case AttrKind::String:
  case AttrKind::DType:
    if (text)
      return kind == AttrKind::String ? AttrValue(*text) : toDType(*text);
  }
  return std::nullopt;
}

AttrValue paddle::convertAttribute(const Attribute &attr, AttrKind kind,
                                   StringRef name) {
  if (std::optional<AttrValue> value = toValue(attr, kind))
    return *value;
  fail("has a value of the wrong kind for '", name, "'");
}

bool paddle::holdsOnly(const Attribute &attr, double number) {
  const auto *list = std::get_if<Attribute::List>(&attr.value);
  return llvm::all_of(list ? llvm::ArrayRef(*list) : llvm::ArrayRef(attr),
                      [&](const Attribute &x) { return toFloat(x) == number; });
}

/// Paddle gives old ops new attributes. These names mean one thing in every op,
/// so the value that changes nothing is known. That of another name is not: a
/// false `exclusive` or a zero `axis` may well change a result.
static void requireNeutral(StringRef name, const Attribute &attr) {
  const auto *text = std::get_if<std::string>(&attr.value);
  std::optional<bool> isNeutral =
      llvm::StringSwitch<std::optional<bool>>(name)
          .Cases("dilation", "dilations", "groups", holdsOnly(attr, 1))
          .Cases("antialias", "ceil_mode", "output_padding", "reverse",
                 holdsOnly(attr, 0))
          .Case("padding_algorithm", text && *text == "EXPLICIT")
          .Cases("use_cudnn", "use_mkldnn", "use_onednn", true)
          .Default(std::nullopt);
  require(isNeutral.has_value(), "has the unknown attribute '", name, "'");
  require(isNeutral == true, "supports the attribute '", name,
          "' only at its default");
}

mlir::NamedAttrList paddle::convertAttributes(mlir::MLIRContext *context,
                                              const OpSchema &schema,
                                              const Op &op) {
  mlir::NamedAttrList attrs;
  for (const auto &[name, attr] : op.attrs) {
    int index = schema.findAttr(name);
    if (index < 0) {
      if (!isBookkeeping(name) && schema.findOperand(name) < 0)
        requireNeutral(name, attr);
      continue;
    }
    AttrValue value = convertAttribute(attr, schema.attrs[index].kind, name);
    attrs.set(name, pd::toAttribute(context, value));
  }
  pd::addDefaults(context, schema, attrs);
  for (const AttrSpec &spec : schema.attrs)
    require(bool(attrs.get(spec.name)), "lacks the attribute '", spec.name,
            "'");
  return attrs;
}

Tensor paddle::attributeAsTensor(const Attribute &attr,
                                 const OperandSpec &operand) {
  std::optional<std::vector<int64_t>> ints = toList(attr, toInt);
  if (std::optional<int64_t> integer = toInt(attr))
    ints = {*integer};
  if (ints)
    return Tensor::copyOf({DType::I64, {std::ssize(*ints)}, ints->data()});
  std::optional<double> number = toFloat(attr);
  if (!number)
    fail("has a value of the wrong kind for '", operand.name, "'");
  return Tensor::copyOf({DType::F64, {1}, &*number});
}
