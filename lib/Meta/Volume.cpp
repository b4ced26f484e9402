#include "pirc/Meta/Volume.h"

#include "pirc/Meta/SpatialOps.h"

using namespace pirc;
using List = std::vector<int64_t>;

List pirc::onPlane(Plane plane, std::string_view name, Ints values) {
  if (values.empty() && name.starts_with("output_"))
    return {};
  require(values.size() == 3 || (values.size() == 6 && name == "paddings"),
          "needs ", name, " for three axes, not ", values);
  size_t perAxis = values.size() / 3;
  Ints own =
      plane == Plane::Frame ? values.subspan(perAxis) : values.first(perAxis);
  List list(own.begin(), own.end());
  list.resize(2 * perAxis, name.find("padding") == name.npos ? 1 : 0);
  return list;
}

/// In NCHW, whatever the volume's layout.
static TensorView imageOf(Plane plane, const TensorView &volume, bool isLast,
                          std::string_view name) {
  requireRank(volume, 5, name);
  Dims shape =
      isLast ? permute(volume.shape, Dims{0, 4, 1, 2, 3}) : volume.shape;
  TensorView image{volume.dtype, shape.slice(0, 2)};
  image.shape.append(onPlane(plane, name, shape.dropFront(2)));
  return image;
}

static Dims volumeShape(bool isLast, int64_t batch, int64_t channels,
                        const Window &d, const Window &h, const Window &w) {
  Dims shape{batch, d.out, h.out, w.out};
  shape.insert(isLast ? 4 : 1, channels);
  return shape;
}

template <class Op>
static ConvGeometry convOnPlane(Plane plane, const Op &op, bool isLast,
                                bool isTransposed) {
  TensorView x = imageOf(plane, op.call.operands[0], isLast, "input"),
             filter = imageOf(plane, op.filter, false, "filter");
  List strides = onPlane(plane, "strides", op.strides),
       paddings = onPlane(plane, "paddings", op.paddings),
       dilations = onPlane(plane, "dilations", op.dilations);
  ConvAttrs attrs{strides, paddings, dilations, op.paddingAlgorithm,
                  "NCHW",  op.groups};
  if constexpr (requires { op.outputSize; }) {
    struct Transposed : ConvAttrs {
      TensorView x, filter, outputSize;
      List outputPadding;
    };
    List sizes = onPlane(plane, "output_size", op.outputSize);
    if (isTransposed)
      return ConvGeometry::of(
          Transposed{attrs,
                     x,
                     filter,
                     {DType::I64, {std::ssize(sizes)}, sizes.data()},
                     onPlane(plane, "output_padding", op.outputPadding)});
  }
  return {x, filter, attrs};
}

template <class Op>
static TensorView inferConv(const Op &op, bool isTransposed) {
  bool isLast = hasChannelsLast(op.dataFormat);
  ConvGeometry depth = convOnPlane(Plane::Depth, op, isLast, isTransposed),
               frame = convOnPlane(Plane::Frame, op, isLast, isTransposed);
  return {op.filter.dtype, volumeShape(isLast, frame.batch, frame.outChannels,
                                       depth.h, frame.h, frame.w)};
}

void ops::Conv3d::infer() const { out = inferConv(*this, false); }

void ops::Conv3dTranspose::infer() const { out = inferConv(*this, true); }

Window pirc::depthWindowOf(const ops::UnfoldDepth &op) {
  return convOnPlane(Plane::Depth, op, /*isLast=*/true, op.transposed).h;
}

void ops::UnfoldDepth::infer() const {
  Window depth = depthWindowOf(*this);
  require(depth.size == kDynamic || tap < depth.size, "has no tap ", tap);
  out = like(x);
  out.shape[1] = depth.out;
  out.shape[4] = Dims{x.shape[4], tap < 0 ? depth.size : 1}.product();
}

static bool poolsChannelsLast(const Call &call) {
  int format = call.schema->findAttr("data_format");
  return format >= 0 &&
         hasChannelsLast(std::get<std::string>(call.attrs[format]));
}

PoolGeometry pirc::poolOnPlane(Plane plane, const Call &call) {
  auto attrOf = [&](std::string_view name) -> AttrValue {
    const AttrValue &value = call.attrs[call.schema->findAttr(name)];
    const auto *list = std::get_if<List>(&value);
    return list ? onPlane(plane, name, *list) : value;
  };
  const OpSchema &schema = ops::Pool2d::kSchema;
  std::vector<AttrValue> attrs;
  for (const AttrSpec &spec : schema.attrs)
    attrs.push_back(spec.name != "data_format" &&
                            call.schema->findAttr(spec.name) >= 0
                        ? attrOf(spec.name)
                        : spec.makeDefault());
  auto sizes = std::get<List>(attrOf("kernel_size"));
  std::array operands{
      imageOf(plane, call.operands[0], poolsChannelsLast(call), "x"),
      TensorView{DType::I64, {2}, sizes.data()}};
  std::array<int32_t, 2> groupSizes{1, 1};
  std::array<TensorView, 1> results;
  Call image{&schema, attrs, groupSizes, operands, results};
  return PoolGeometry::of(ops::Pool2d(image));
}

static TensorView inferPool(const Call &call) {
  PoolGeometry depth = poolOnPlane(Plane::Depth, call),
               frame = poolOnPlane(Plane::Frame, call);
  return {call.operands[0].dtype,
          volumeShape(poolsChannelsLast(call), frame.batch, frame.channels,
                      depth.h, frame.h, frame.w)};
}

void ops::Pool3d::infer() const { out = inferPool(call); }

void ops::MaxPool3dWithIndex::infer() const {
  out = inferPool(call);
  setOptional(mask, {DType::I32, out.shape});
}
