#include "Builder.h"

#include "../Schemas.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

static Attribute toList(const auto &values) {
  Attribute::List list;
  for (auto value : values)
    list.push_back({value});
  return {std::move(list)};
}

Attribute legacy::listOf(Ints values) { return toList(values); }
Attribute legacy::listOfFloats(ArrayRef<double> values) {
  return toList(values);
}

Attribute legacy::attributeOf(DType dtype) {
  return {namesOf(dtype).attribute.str()};
}

const OpSchema *legacy::findSchema(StringRef name) {
  static const auto schemas = [] {
    llvm::DenseMap<StringRef, const OpSchema *> byName;
    for (const OpSchema *schema : builtinSchemas())
      if (!schema->has(OpFlag::Internal))
        byName[schema->name] = schema;
    return byName;
  }();
  return schemas.lookup(name);
}

Ref Builder::define(Type type) {
  require(values.size() <= kMaxOps * 2, "is past the limit of ", kMaxOps * 2,
          " values");
  values.push_back({std::move(type)});
  return {std::ssize(values) - 1};
}

Op &Builder::append(std::string name, ArrayRef<Ref> operands,
                    ArrayRef<Ref> results, Attributes attrs) {
  require(++opCount <= kMaxOps, "is past the limit of ", kMaxOps, " ops");
  require((operandCount += operands.size()) <= kMaxOperands,
          "is past the limit of ", kMaxOperands, " operands");
  Op &op = block->ops.emplace_back(std::move(name));
  for (Ref operand : operands)
    op.operands.push_back(operand.id);
  for (Ref result : results)
    op.results.push_back(valueOf(result));
  op.attrs = std::move(attrs);
  if (!label.empty())
    op.attrs.emplace_back("struct_name", Attribute{label.str()});
  return op;
}

const Tensor *Builder::contentsOf(Ref ref) const {
  const Tensor &contents = values[ref.id].contents;
  return contents.dtype == DType::None ? nullptr : &contents;
}

static AttrValue valueOf(const AttrSpec &spec, const Attributes &attrs) {
  for (const auto &[name, attr] : attrs)
    if (name == spec.name)
      return convertAttribute(attr, spec.kind, name);
  require(spec.makeDefault, "lacks the attribute '", spec.name, "'");
  return spec.makeDefault();
}

std::vector<TensorView> Builder::infer(const OpSchema &schema,
                                       ArrayRef<Group> operands,
                                       const Attributes &attrs,
                                       std::vector<TensorView> results) const {
  std::vector<AttrValue> attrValues;
  for (const AttrSpec &spec : schema.attrs)
    attrValues.push_back(::valueOf(spec, attrs));
  std::vector<int32_t> sizes(schema.operands.size());
  std::vector<TensorView> types;
  std::vector<Tensor> lists;
  for (auto [spec, group, size] : llvm::zip(schema.operands, operands, sizes)) {
    size = static_cast<int32_t>(group.size());
    for (Ref ref : group) {
      require(!isArray(ref), "takes a tensor as '", spec.name,
              "', not a tensor array");
      bool isRead = spec.role == Role::Shape || spec.role == Role::Host;
      const Tensor *contents = isRead ? contentsOf(ref) : nullptr;
      types.push_back(contents ? *contents : typeOf(ref));
    }
    if (spec.arity == Arity::List || size <= 1)
      continue;
    // Import joins a list of sizes into one tensor.
    Tensor &list = lists.emplace_back(Tensor::allocate(DType::I64, {size}));
    for (auto [index, type] : llvm::enumerate(ArrayRef(types).take_back(size)))
      list.as<int64_t>()[index] =
          type.data && type.numElements() == 1 ? loadInt(type) : kUnknown;
    types.resize(types.size() - std::exchange(size, 1));
    types.push_back(list);
  }
  auto applyRule = [&] {
    std::vector<TensorView> inferred = results;
    try {
      inferResults({&schema, attrValues, sizes, types, inferred});
      results = inferred;
      return true;
    } catch (const Error &) {
      return false;
    }
  };
  // A fault is left for type inference to report, as it knows the real sizes.
  if (!applyRule()) {
    for (TensorView &type : types)
      if (!type.data)
        type.shape = Dims::filled(type.rank(), kDynamic);
    applyRule();
  }
  return results;
}

std::vector<Group> Builder::create(const OpSchema &schema,
                                   ArrayRef<Group> operands, Attributes attrs,
                                   ArrayRef<std::vector<TensorView>> declared) {
  auto countOf = [&](size_t index) {
    return schema.results[index].arity == Arity::List && index < declared.size()
               ? declared[index].size()
               : 1;
  };
  std::vector<TensorView> types;
  for (auto [index, spec] : llvm::enumerate(schema.results)) {
    size_t start = types.size();
    if (index < declared.size())
      llvm::append_range(types, declared[index]);
    for (TensorView &type : llvm::drop_begin(types, start))
      type.dtype = orElse(type.dtype, DType::F32);
    types.resize(start + countOf(index),
                 {spec.arity == Arity::Optional ? DType::None : DType::F32});
  }
  types = infer(schema, operands, attrs, std::move(types));

  SmallVector<Ref> inputs(schema.operands.size()), outputs;
  for (auto [spec, group, input] :
       llvm::zip(schema.operands, operands, inputs)) {
    if (group.size() == 1 && spec.arity != Arity::List)
      input = group.front();
    else if (!group.empty())
      append("builtin.combine", group, input = define({Type::List}));
  }
  std::vector<Group> results;
  auto next = types.begin();
  for (auto [index, spec] : llvm::enumerate(schema.results)) {
    Group &group = results.emplace_back();
    Type list{Type::List};
    for (size_t i = 0; i < countOf(index); ++i, ++next) {
      list.elements.push_back({Type::Tensor, *next});
      group.push_back(
          next->dtype == DType::None ? Ref() : define(list.elements.back()));
    }
    outputs.push_back(spec.arity == Arity::List ? define(list) : group.front());
  }
  append(message("pd_op.", schema.name), inputs, outputs, std::move(attrs));
  for (auto [spec, output, group] :
       llvm::zip_equal(schema.results, outputs, results))
    if (spec.arity == Arity::List)
      append("builtin.split", output, group);
  return results;
}

Ref Builder::make(StringRef name, ArrayRef<Group> operands, Attributes attrs) {
  return create(*findSchema(name), operands, std::move(attrs), {})[0][0];
}

Ref Builder::ints(Ints list) {
  Ref made = make("full_int_array", {}, {{"value", listOf(list)}});
  values[made.id].contents = Tensor::copyOf(
      {DType::I64, {std::ssize(list)}, const_cast<int64_t *>(list.data())});
  return made;
}

Ref Builder::full(const Dims &shape, double value, DType dtype) {
  Ref made = make("full", {},
                  {{"shape", listOf(shape)},
                   {"value", {value}},
                   {"dtype", attributeOf(dtype)}});
  if (kReal.contains(dtype) &&
      llvm::all_of(shape, [](int64_t size) { return size == 1; }))
    values[made.id].contents =
        convertTensor({DType::F64, shape, &value}, dtype);
  return made;
}

Ref Builder::number(double value, Ref like) {
  return full({}, value, typeOf(like).dtype);
}

Ref Builder::constant(const Attribute &attr, StringRef name) {
  if (std::holds_alternative<Attribute::List>(attr.value))
    return ints(std::get<std::vector<int64_t>>(
        convertAttribute(attr, AttrKind::Ints, name)));
  if (const auto *integer = std::get_if<int64_t>(&attr.value))
    return ints(Dims{*integer});
  auto value = std::get<double>(convertAttribute(attr, AttrKind::Float, name));
  return full({1}, value,
              convert<float>(value) == value ? DType::F32 : DType::F64);
}

Ref Builder::placeholder(const Type &type) {
  DType dtype = orElse(type.tensor.dtype, DType::F32);
  if (type.kind != Type::Array)
    return full(Dims::filled(type.tensor.rank(), 0), 0, dtype);
  Ref array = define({Type::Array});
  append("pd_op.create_array", {}, array, {{"dtype", attributeOf(dtype)}});
  return array;
}

Ref Builder::cast(Ref x, DType dtype) {
  return typeOf(x).dtype == dtype
             ? x
             : make("cast", {x}, {{"dtype", attributeOf(dtype)}});
}

Ref Builder::scale(Ref x, double factor, double bias) {
  return make("scale", {x, constant({factor}, "scale")}, {{"bias", {bias}}});
}

Ref Builder::clip(Ref x, double low, double high) {
  return make("clip", {x, constant({low}, "min"), constant({high}, "max")});
}

Ref Builder::squeeze(Ref x, const Dims &axes) {
  return axes.empty() ? x : make("squeeze", {x, ints(axes)});
}

Ref Builder::unsqueeze(Ref x, const Dims &axes) {
  if (axes.empty())
    return x;
  Ref made = make("unsqueeze", {x, ints(axes)});
  if (const Tensor *contents = contentsOf(x);
      contents && contents->numElements() == typeOf(made).numElements()) {
    values[made.id].contents = *contents;
    values[made.id].contents.shape = typeOf(made).shape;
  }
  return made;
}

Ref Builder::flatten(Ref x, int64_t from, int64_t to) {
  require(0 <= from && from <= to && to <= rankOf(x), "cannot flatten ",
          typeOf(x), " from axis ", from, " to axis ", to);
  if (to - from <= 1)
    return from == to ? unsqueeze(x, {from}) : x;
  return make("flatten", {x},
              {{"start_axis", {from}}, {"stop_axis", {to - 1}}});
}

Ref Builder::slice(Ref x, int64_t axis, int64_t from, int64_t to) {
  return make("slice", {x, ints(Dims{from}), ints(Dims{to})},
              {{"axes", listOf(Dims{axis})}});
}

Ref Builder::concat(ArrayRef<Ref> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0]
                           : make("concat", {parts, ints(Dims{axis})});
}

Ref Builder::sizes(Ref x, int64_t from, int64_t to) {
  return slice(make("shape64", {x}), 0, from, to);
}

Ref Builder::joinSizes(ArrayRef<Ref> sizes) {
  return concat(llvm::map_to_vector(sizes, [&](Ref size) {
    return flatten(cast(size, DType::I64), 0, rankOf(size));
  }));
}

bool Builder::haveSameKind(Ref a, Ref b) const {
  if (isArray(a) || isArray(b))
    return isArray(a) == isArray(b);
  return typeOf(a).dtype == typeOf(b).dtype && rankOf(a) == rankOf(b);
}

Ref Builder::conform(Ref value, Ref like) {
  if (!value)
    return placeholder(valueOf(like).type);
  if (haveSameKind(value, like))
    return value;
  if (const Tensor *contents = contentsOf(value);
      contents && contents->numElements() == 1)
    return isArray(like) ? placeholder(valueOf(like).type)
                         : full(Dims::filled(rankOf(like), 1),
                                loadFloat(*contents), typeOf(like).dtype);
  return !isArray(value) && rankOf(value) == 0 && rankOf(like) == 1
             ? unsqueeze(value, {0})
             : value;
}

Op &Builder::createIf(Ref condition) {
  Op &op = append("pd_op.if", condition, {});
  op.regions.resize(2);
  for (Block &region : op.regions)
    region.ops.push_back({"cf.yield"});
  return op;
}

Ref Builder::addResult(Op &ifOp, Ref ifTrue, Ref ifFalse) {
  std::array sides{ifTrue, ifFalse};
  // A stand-in for no value is absent, or an f64, or older than a real value.
  auto doubt = [&](Ref ref) {
    return std::tuple(!ref, contentsOf(ref) && typeOf(ref).dtype == DType::F64,
                      contentsOf(ref) != nullptr, -ref.id);
  };
  size_t doubtful = doubt(ifFalse) > doubt(ifTrue);
  for (size_t side : {doubtful, 1 - doubtful}) {
    llvm::SaveAndRestore inRegion(block, &ifOp.regions[side]);
    Op yield = std::move(block->ops.back());
    block->ops.pop_back();
    sides[side] = conform(sides[side], sides[1 - side]);
    yield.operands.push_back(sides[side].id);
    block->ops.push_back(std::move(yield));
  }
  Type type = valueOf(sides[1 - doubtful]).type;
  const TensorView &other = typeOf(sides[doubtful]);
  if (type.tensor.dtype == DType::None)
    type.tensor = other;
  for (auto [size, otherSize] : llvm::zip(type.tensor.shape, other.shape))
    size = size == otherSize ? size : kDynamic;
  Ref result = define(type);
  ifOp.results.push_back(valueOf(result));
  return result;
}
