// Old ops on images and boxes.

#include "../Schemas.h"
#include "Rewrites.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

void rewrite::interpolate(Draft &op) {
  // The first version has one scale for all axes. Zero means none.
  std::vector<double> scales;
  if (std::optional<Attribute> attr = op.takeAttribute("scale")) {
    if (!std::holds_alternative<Attribute::List>(attr->value))
      attr->value = Attribute::List(
          std::max<int64_t>(op.builder.rankOf(op.peek("x")) - 2, 0), *attr);
    scales = std::get<std::vector<double>>(
        convertAttribute(*attr, AttrKind::Floats, "scale"));
  }
  if (llvm::any_of(scales, [](double scale) { return scale <= 0; }))
    scales.clear();
  op.set("scale", listOfFloats(scales));
  // Paddle goes by the attribute, whatever the op is called.
  std::string method =
      op.takeString("interp_method", op.target.split('_').first);
  op.set("interp_method", Attribute{method});
  const OpSchema *schema = findSchema(method + "_interp");
  require(schema, "does not support interp_method \"", method, "\"");
  op.emit(schema->name);
}

/// `paddings` is [top, bottom, left, right].
void rewrite::pad2d(Draft &op) {
  Builder &builder = op.builder;
  bool isLast = op.takeString("data_format", "NCHW") == "NHWC";
  std::string mode = op.takeString("mode", "constant");
  std::vector<int64_t> sides = op.takeInts("paddings");
  if (mode == "constant" && !op.hasInput("paddings")) {
    sides.insert(sides.begin(), isLast ? 2 : 4, 0);
    sides.insert(sides.end(), isLast ? 2 : 0, 0);
    op.set("paddings", listOf(sides));
    return (void)op.emit("pad");
  }
  Ref given = op.hasInput("paddings")
                  ? builder.cast(op.take("paddings"), DType::I64)
                  : builder.ints(sides);
  op.set("paddings", builder.concat({builder.slice(given, 0, 2, 4),
                                     builder.slice(given, 0, 0, 2),
                                     builder.ints(Dims{0, 0})}));
  Dims depth{isLast ? 1 : 2};
  op.set("x", builder.unsqueeze(op.take("x"), depth));
  op.set("mode", Attribute{mode == "edge" ? "replicate" : mode});
  op.set("data_format", Attribute{isLast ? "NDHWC" : "NCDHW"});
  op.setResult(builder.squeeze(op.emit(), depth));
}

void rewrite::pool3d(Draft &op) {
  bool isLast = op.takeString("data_format", "NCDHW").ends_with('C');
  op.set("data_format", Attribute{isLast ? "NDHWC" : "NCDHW"});
  op.emit();
}

/// If no box survives, the first version gives [[-1]].
void rewrite::multiclassNms(Draft &op) {
  Builder &builder = op.builder;
  Ref boxes = op.emit();
  Ref hasAny = builder.cast(builder.make("numel", {boxes}), DType::Bool);
  Ref none = builder.full({1, 1}, -1, builder.typeOf(boxes).dtype);
  op.setResult(builder.addResult(builder.createIf(hasAny), boxes, none));
}
