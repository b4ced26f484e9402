#include "pirc/Paddle/Program.h"

#include "pirc/Support/Message.h"

using namespace pirc;
using namespace pirc::paddle;
using llvm::StringRef;

const Attribute *Op::find(StringRef attrName) const {
  for (const auto &[key, attr] : attrs)
    if (key == attrName)
      return &attr;
  return nullptr;
}

const std::string &Op::string(StringRef attrName) const {
  const Attribute *attr = find(attrName);
  const auto *text = attr ? std::get_if<std::string>(&attr->value) : nullptr;
  require(text, "lacks the string attribute '", attrName, "'");
  return *text;
}

std::span<const DTypeNames> paddle::allDTypeNames() {
  static constexpr DTypeNames kNames[] = {
      {DType::None, "Undefined", "undefined", "undefined", -1},
      {DType::Bool, "bool", "b", "bool", 0},
      {DType::I8, "int8", "i8", "i8", 21},
      {DType::U8, "uint8", "u8", "ui8", 20},
      {DType::I16, "int16", "i16", "i16", 1},
      {DType::I32, "int32", "i32", "i32", 2},
      {DType::I64, "int64", "i64", "i64", 3},
      {DType::F16, "float16", "f16", "f16", 4},
      {DType::BF16, "bfloat16", "bf16", "bf16", 22},
      {DType::F32, "float32", "f32", "f32", 5},
      {DType::F64, "float64", "f64", "f64", 6},
      {DType::C64, "complex64", "c64", "c64", 23},
      {DType::C128, "complex128", "c128", "c128", 24}};
  return kNames;
}

const DTypeNames &paddle::namesOf(DType dtype) {
  return allDTypeNames()[static_cast<size_t>(dtype)];
}

Type paddle::declaredTensor(llvm::StringLiteral DTypeNames::*spelling,
                            StringRef element, llvm::ArrayRef<int64_t> sizes) {
  auto names = std::ranges::find(allDTypeNames(), element, spelling);
  if (names == allDTypeNames().end())
    return {.kind = Type::Unsupported, .name = "a tensor of " + element.str()};
  Type type{Type::Tensor, {names->dtype}};
  // Paddle multiplies unknown sizes, and declares the likes of -3.
  for (int64_t size : sizes)
    type.tensor.shape.append(std::max(size, kDynamic));
  type.tensor.numElements();
  return type;
}
