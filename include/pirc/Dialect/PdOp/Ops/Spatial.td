// Ops that pool, resize or address the spatial axes of images.

#ifndef PIRC_DIALECT_PDOP_OPS_SPATIAL_TD
#define PIRC_DIALECT_PDOP_OPS_SPATIAL_TD

include "pirc/Dialect/PdOp/GradientBase.td"

def Pd_Pool2dOp : Pd_Op<"pool2d",
    (ins Pd_Float:$x, Pd_ShapeArray:$kernel_size, Pd_I64s<"{1, 1}">:$strides,
         Pd_I64s<"{0, 0}">:$paddings, Pd_Bool<"false">:$ceil_mode,
         Pd_Bool<"true">:$exclusive, Pd_Choice<["NCHW", "NHWC"]>:$data_format,
         Pd_Choice<["max", "avg"]>:$pooling_type,
         Pd_Bool<"false">:$global_pooling, Pd_Bool<"false">:$adaptive,
         Pd_Choice<["EXPLICIT", "SAME", "VALID"]>:$padding_algorithm)> {
  let summary = "The maximum or the mean of each window";
  let description = [{
    If `adaptive`, `kernel_size` is the result's size. If `exclusive`, a mean
    does not count padding. As in Paddle, a window outside the image has the
    lowest f32 as its maximum, and 0 or NaN as its mean.
  }];
  let rule = "out = {x.dtype, PoolGeometry::of(*this).outputShape()}";
  let workPerElement = "double(x.numElements() + out.numElements())";
}

def Pd_LpPool2dOp : Pd_Op<"lp_pool2d",
    (ins Pd_Float:$x, Pd_Sizes<>:$kernel_size, Pd_I64s<"{1, 1}">:$strides,
         Pd_I64s<"{0, 0}">:$paddings, Pd_Bool<"false">:$ceil_mode,
         Pd_Bool<"true">:$exclusive, Pd_Choice<["NCHW", "NHWC"]>:$data_format,
         Pd_Choice<["lp"]>:$pooling_type, Pd_Bool<"false">:$global_pooling,
         Pd_Bool<"false">:$adaptive,
         Pd_Choice<["EXPLICIT", "VALID"]>:$padding_algorithm,
         Pd_F32<>:$norm_type),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "For each window, the sum of the powers norm_type, and its root";
  let description = [{
    `exclusive` has no effect on a sum.
  }];
  let rule = [{
    require(std::isnormal(normType), "does not support norm_type = ", normType);
    require(!adaptive && !globalPooling,
            "does not support adaptive or global_pooling");
    out = {x.dtype, PoolGeometry::of(*this).outputShape()};
  }];
}

def Pd_FloatOrByte : Pd_Operand<"Data", "kFloat | DTypeSet{DType::U8}">;

class Pd_ResizeOperands<Pd_Operand type, list<string> methods> {
  dag all = (ins type:$x, Optional<Pd_ShapeArray>:$out_size,
      Variadic<Pd_ShapeArray>:$size_tensor, Optional<Pd_ShapeScalar>:$scale_tensor,
      Pd_Choice<["NCHW", "NHWC", "NCDHW", "NDHWC", "NCW", "NWC"]>:$data_format,
      Pd_I32<"-1">:$out_d, Pd_I32<"-1">:$out_h, Pd_I32<"-1">:$out_w,
      Pd_F64s<"{}">:$scale, Pd_Choice<methods>:$interp_method,
      Pd_Bool<"true">:$align_corners, Pd_I32<"1">:$align_mode);
}

class Pd_InterpOp<string method, Pd_Operand type>
    : Pd_Op<method # "_interp",
        !con(Pd_ResizeOperands<type, [method]>.all,
             // With no tag, as Paddle does not have it.
             (ins Pd_Attr<BoolAttr, "Bool", "", "false">:$as_format4)),
        (outs Pd_Result:$output)> {
  let description = [{
    The size comes from the first that is given of `size_tensor`, `out_size`,
    `scale_tensor`, `scale`, and `out_d`, `out_h` and `out_w`. Import
    sets `as_format4` for a program of Paddle 3.3, which computes with a scale
    in f64 and not in f32. Blended bytes are truncated.
  }];
  let rule = "output = {x.dtype, ResizeGeometry::of(*this).outputShape()}";
  let amp = !if(!eq(method, "nearest"), "Follow", "Black");
  let ampNames = [method # "_interp_v2"];
}

def Pd_NearestInterpOp : Pd_InterpOp<"nearest", Pd_Real> {
  let summary = "Resizes images or volumes by repeating or skipping elements";
}

def Pd_BilinearInterpOp : Pd_InterpOp<"bilinear", Pd_FloatOrByte> {
  let summary = "Resizes images by linear interpolation";
}

def Pd_InterpAntialiasOp : Pd_Op<"interp_antialias",
    Pd_ResizeOperands<Pd_Float, ["bilinear", "bicubic"]>.all,
    (outs Pd_Result:$output)> {
  let summary = "Resizes images with a filter that widens as they shrink";
  let description = [{
    The size is found as for `bilinear_interp`. As in Paddle, `align_mode` has no
    effect.
  }];
  let rule = "output = {x.dtype, ResizeGeometry::of(*this).outputShape()}";
  let amp = "Black";
  let workPerElement = "16.0 * (x.numElements() + output.numElements())";
}

def Pd_AffineGridOp : Pd_Op<"affine_grid",
    (ins Pd_Float:$input, Pd_ShapeArray:$output_shape,
         Pd_Bool<"true">:$align_corners),
    (outs Pd_Result:$output)> {
  let summary = "The sampling grid of 2-D or 3-D affine maps";
  let description = [{
    [N, 2, 3] gives [N, H, W, 2], and [N, 3, 4] gives [N, D, H, W, 3].
  }];
  let amp = "Black";
}

def Pd_LinearInterpOp : Pd_InterpOp<"linear", Pd_FloatOrByte> {
  let summary = "Resizes signals by linear interpolation";
}

def Pd_TrilinearInterpOp : Pd_InterpOp<"trilinear", Pd_FloatOrByte> {
  let summary = "Resizes volumes by linear interpolation";
}

def Pd_BicubicInterpOp : Pd_InterpOp<"bicubic", Pd_Float> {
  let summary = "Resizes images by cubic interpolation";
}

def Pd_MaxPool2dWithIndexOp : Pd_Op<"max_pool2d_with_index",
    (ins Pd_Float:$x, Pd_I32s<>:$kernel_size, Pd_I32s<"{1, 1}">:$strides,
         Pd_I32s<"{0, 0}">:$paddings, Pd_Bool<"false">:$global_pooling,
         Pd_Bool<"false">:$adaptive, Pd_Bool<"false">:$ceil_mode),
    (outs Pd_Result:$out, Pd_OptionalResult:$mask)> {
  let summary = "The maximum of each window, and its first position in the image";
  let rule = [{
    out = {x.dtype, PoolGeometry::of(*this).outputShape()};
    setOptional(mask, {DType::I32, out.shape});
  }];
  let workPerElement = "double(x.numElements() + out.numElements())";
  let amp = "White";
}

def Pd_MaxPool2dWithIndexGradOp
    : Pd_GradOp<Pd_MaxPool2dWithIndexOp, (ins $x, $mask, $out_grad)>;

def Pd_Pool2dGradOp
    : Pd_GradOp<Pd_Pool2dOp,
                (ins $x, Pd_Float:$out, Pd_Float:$out_grad, $kernel_size),
                (outs Pd_Result:$x_grad)> {
  let description = [{
    Of a window's equal maxima, the first gets the gradient.
  }];
  let flags = ["IsGradient"];
  let rule = [{
    Dims shape = PoolGeometry::of(*this).outputShape();
    mergeShapes(mergeShapes(shape, out.shape, "has windows whose counts"),
                outGrad.shape, "has a gradient and a result whose shapes");
    xGrad = like(x);
  }];
  let workPerElement = "double(x.numElements() + out.numElements())";
}

class Pd_InterpGradOp<Pd_Op forward>
    : Pd_GradOp<forward,
                (ins Pd_TypeOf:$x, $out_size, $size_tensor, $scale_tensor,
                     Pd_Float:$output_grad),
                (outs Pd_Result:$x_grad)> {
  let flags = ["IsGradient"];
  let rule = [{
    mergeShapes(ResizeGeometry::of(*this).outputShape(), outputGrad.shape,
                "has a gradient and a result whose shapes");
    xGrad = {outputGrad.dtype, x.shape};
  }];
  let amp = forward.amp;
}
def Pd_NearestInterpGradOp : Pd_InterpGradOp<Pd_NearestInterpOp>;
def Pd_LinearInterpGradOp : Pd_InterpGradOp<Pd_LinearInterpOp>;
def Pd_BilinearInterpGradOp : Pd_InterpGradOp<Pd_BilinearInterpOp>;
def Pd_TrilinearInterpGradOp : Pd_InterpGradOp<Pd_TrilinearInterpOp>;
def Pd_BicubicInterpGradOp : Pd_InterpGradOp<Pd_BicubicInterpOp>;

#endif // PIRC_DIALECT_PDOP_OPS_SPATIAL_TD
