// How each op of Paddle 1 and 2 is translated. Draft.h says how to read a row:
// {type, new op, renames, rewrite, defaults, ignored}.

#include "Rewrites.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

using Names = std::vector<std::pair<StringRef, StringRef>>;
using Table = std::vector<Translation>;

// clang-format off

/// These need no more than the rule for names.
static constexpr llvm::StringLiteral kUnchanged[] = {
    "abs", "acos", "acosh", "addmm", "affine_channel", "angle", "argsort",
    "as_complex", "as_real", "asin", "asinh", "atan", "atanh", "bce_loss",
    "bernoulli", "bincount", "bitwise_and", "bitwise_not", "bitwise_or",
    "bitwise_xor", "bmm", "box_clip", "box_coder", "broadcast_tensors",
    "ceil", "celu", "channel_shuffle", "cholesky", "cholesky_solve", "clip",
    "complex", "conj", "conv2d", "conv3d", "conv3d_transpose", "cos", "cosh",
    "cummax", "cummin", "cumprod", "deformable_conv", "depthwise_conv2d",
    "diag_embed", "diagonal", "digamma", "dist", "distribute_fpn_proposals",
    "eigvals", "eigvalsh", "elu", "equal_all", "erf", "erfinv", "exp",
    "expm1", "fake_channel_wise_dequantize_max_abs",
    "fake_channel_wise_quantize_abs_max",
    "fake_channel_wise_quantize_dequantize_abs_max",
    "fake_dequantize_max_abs", "fake_quantize_abs_max",
    "fake_quantize_dequantize_abs_max",
    "fake_quantize_dequantize_moving_average_abs_max",
    "fake_quantize_moving_average_abs_max", "fake_quantize_range_abs_max",
    "fft_c2c", "fft_c2r", "fft_r2c", "fill_diagonal", "fill_diagonal_tensor",
    "floor", "fold", "frame", "fused_softmax_mask",
    "fused_softmax_mask_upper_triangle", "gather_nd", "gather_tree", "gelu",
    "gumbel_softmax", "histogram", "i0", "i0e", "i1", "i1e", "imag",
    "index_add", "index_put", "index_sample", "instance_norm", "inverse",
    "is_empty", "kron", "kthvalue", "label_smooth", "layer_norm", "lerp",
    "lgamma", "log", "log10", "log1p", "log2", "log_softmax", "logcumsumexp",
    "logical_and", "logical_not", "logical_or", "logical_xor", "logit",
    "logsigmoid", "logspace", "logsumexp", "lrn", "lstsq", "masked_select",
    "matrix_nms", "matrix_power", "maxout", "meshgrid", "mode", "multi_dot",
    "multiclass_nms3", "multinomial", "mv", "nll_loss", "norm", "overlap_add",
    "p_norm", "pad", "partial_concat", "partial_sum", "pixel_shuffle",
    "pixel_unshuffle", "polygamma", "prelu", "qr", "real", "reciprocal",
    "relu", "renorm", "reverse", "round", "rrelu", "rsqrt", "scatter_nd_add",
    "searchsorted", "segment_pool", "selu", "shape", "shape64", "shard_index",
    "shuffle_channel", "sigmoid", "sigmoid_cross_entropy_with_logits", "sign",
    "silu", "sin", "sinh", "softmax", "softplus", "softsign", "solve",
    "spectral_norm", "sqrt", "square", "squared_l2_norm", "stanh", "stft",
    "svd", "tan", "tanh", "tanh_shrink", "temporal_shift", "thresholded_relu",
    "trace", "triangular_solve", "tril_indices", "triu_indices", "trunc",
    "unbind", "unfold", "unique_consecutive", "unpool3d", "unstack", "where",
    "yolo_box"};

static Table mathOps() {
  Table table = {
    {"atan2", "", {{"X1", "x"}, {"X2", "y"}}},
    {"bilinear_tensor_product", "bilinear"},
    {"brelu", "hardtanh"},
    {"cast", "", {{"out_dtype", "dtype"}}, {}, {}, {"in_dtype"}},
    {"cross", "", {{"dim", "axis"}}},
    {"dot", "", {}, rewrite::dot},
    {"einsum", "", {{"Operands", "x"}}},
    {"elementwise_heaviside", "heaviside"},
    {"hard_shrink", "hardshrink"},
    {"hard_sigmoid", "hardsigmoid"},
    {"hard_swish", "hardswish", {}, rewrite::hardSwish},
    {"increment", "", {{"step", "value"}}},
    {"isfinite_v2", "isfinite"},
    {"isinf_v2", "isinf"},
    {"isnan_v2", "isnan"},
    {"leaky_relu", "", {{"alpha", "negative_slope"}}},
    {"matmul", "", {}, rewrite::matmul},
    {"matmul_v2", "matmul",
     {{"trans_x", "transpose_x"}, {"trans_y", "transpose_y"}}},
    {"mish", "", {{"threshold", "lambda"}}},
    {"mul", "", {}, rewrite::mul},
    {"pow", "", {{"FactorTensor", "y"}, {"factor", "y"}}, rewrite::pow},
    {"relu6", "", {}, rewrite::relu6},
    {"scale", "", {{"ScaleTensor", "scale"}}, rewrite::scale, {{"scale", {1.0}}}},
    {"slogdeterminant", "slogdet"},
    {"soft_relu", "", {}, rewrite::softRelu},
    {"softshrink", "", {{"lambda", "threshold"}}},
    {"sum", "add_n"},
    {"swish", "", {}, rewrite::swish}};
  for (auto [type, target] : Names{
           {"elementwise_add", "add"}, {"elementwise_div", "divide"},
           {"elementwise_floordiv", "floor_divide"}, {"elementwise_fmax", "fmax"},
           {"elementwise_fmin", "fmin"}, {"elementwise_max", "maximum"},
           {"elementwise_min", "minimum"}, {"elementwise_mod", "remainder"},
           {"elementwise_mul", "multiply"}, {"elementwise_pow", ""},
           {"elementwise_sub", "subtract"}, {"equal", ""}, {"greater_equal", ""},
           {"greater_than", ""}, {"less_equal", ""}, {"less_than", ""},
           {"not_equal", ""}})
    table.push_back({type, target, {}, rewrite::elementwise});
  return table;
}

static Table reductions() {
  Names axis = {{"AxisTensor", "axis"}, {"AxisTensorList", "axis"}, {"dim", "axis"}};
  Table table = {
    {"arg_max", "argmax"},
    {"arg_min", "argmin"},
    {"cumsum", "", {}, {}, {{"axis", {-1}}}},
    {"mean", "mean_all"},
    {"nanmedian", "", {{"MedianIndex", "medians"}}},
    {"reduce_sum", "sum", axis, rewrite::reduceSum, {{"axis", listOf(Dims{0})}}},
    {"size", "numel"},
    {"top_k", "topk", {}, {}, {{"k", {1}}}},
    {"top_k_v2", "topk", {}, {}, {{"k", {1}}}},
    {"unique", "", {{"Index", "inverse"}}, rewrite::unique}};
  for (StringRef type : {"frobenius_norm", "reduce_all", "reduce_amax",
                         "reduce_amin", "reduce_any", "reduce_max",
                         "reduce_mean", "reduce_min", "reduce_prod"})
    table.push_back({type, type.split("reduce_").second, axis, rewrite::reduce,
                     {{"axis", listOf(Dims{0})}}});
  return table;
}

static Table layers() {
  Names layout = {{"data_layout", "data_format"}};
  Names window = {{"ksize", "kernel_size"}};
  Names boxes = {{"ROIs", "boxes"}, {"RoisNum", "boxes_num"}};
  // Where an embedding's rows were kept in training.
  std::vector<StringRef> sharding = {
      "entry", "entry_config", "epmap", "grad_inplace", "height_sections",
      "is_distributed", "is_sparse", "remote_prefetch", "slot", "table_class",
      "table_names", "trainer_id"};
  Table table = {
    {"accuracy", "", {{"Out", "x"}}},
    {"affine_grid", "", {{"Theta", "input"}}},
    {"anchor_generator", "", {{"Variances", "variances_out"}}},
    {"batch_norm", "", layout, rewrite::batchNorm},
    {"conv2d_transpose", "", {}, {}, {{"output_size", listOf({})}}},
    {"depthwise_conv2d_transpose", "", {}, {}, {{"output_size", listOf({})}}},
    {"deformable_conv_v1", "deformable_conv"},
    {"dequantize_linear", "", {}, rewrite::quantizeLinear, {}, {"moving_rate"}},
    {"dropout", "",
     {{"Seed", "seed_tensor"}, {"dropout_prob", "p"},
      {"dropout_implementation", "mode"}}, {}, {{"p", {0.5}}}},
    {"fc", "", {}, rewrite::fc},
    {"generate_proposals_v2", "generate_proposals"},
    {"grid_sampler", "grid_sample"},
    {"group_norm", "", layout},
    {"huber_loss", "", {{"Y", "label"}}},
    {"kldiv_loss", "", {{"Target", "label"}, {"Loss", "out"}}},
    {"log_loss", "", {{"Predicted", "input"}, {"Labels", "label"}, {"Loss", "out"}}},
    {"lookup_table", "embedding", {{"Ids", "x"}, {"W", "weight"}},
     rewrite::lookupTable, {}, sharding},
    {"lookup_table_v2", "embedding", {{"Ids", "x"}, {"W", "weight"}}, {}, {},
     sharding},
    {"max_pool2d_with_index", "", window},
    {"max_pool3d_with_index", "", window},
    {"moving_average_abs_max_scale", "", {}, rewrite::identity, {},
     {"InAccum", "InState", "moving_rate"}},
    {"multiclass_nms", "multiclass_nms3", {}, rewrite::multiclassNms},
    {"multiclass_nms2", "multiclass_nms3"},
    {"nms", "",
     {{"Boxes", "x"}, {"iou_threshold", "threshold"}, {"KeepBoxesIdxs", "out"}}},
    {"pad2d", "pad3d", {}, rewrite::pad2d, {{"pad_value", {0.0}}}},
    {"pad3d", "", {{"value", "pad_value"}}},
    {"pool2d", "", window},
    {"pool3d", "", window, rewrite::pool3d},
    {"prior_box", "", {{"Boxes", "out"}, {"Variances", "var"}}},
    {"quantize_linear", "", {}, rewrite::quantizeLinear, {}, {"moving_rate"}},
    {"rnn", "", {}, rewrite::rnn},
    {"roi_align", "", boxes},
    {"roi_pool", "", boxes},
    {"softmax_with_cross_entropy", "cross_entropy_with_softmax",
     {{"Logits", "input"}}},
    {"sync_batch_norm", "batch_norm", layout, rewrite::batchNorm},
    {"unpool", "", {{"paddings", "padding"}}, {}, {}, {"unpooling_type"}},
    {"viterbi_decode", "",
     {{"Transition", "transition_params"}, {"Length", "lengths"}}},
    {"warpctc", "", {{"LabelLength", "labels_length"}}}};
  for (StringRef type : {"bicubic_interp", "bicubic_interp_v2",
                         "bilinear_interp", "bilinear_interp_v2",
                         "linear_interp", "linear_interp_v2", "nearest_interp",
                         "nearest_interp_v2", "trilinear_interp",
                         "trilinear_interp_v2"})
    table.push_back({type, "", {{"Scale", "scale_tensor"}, layout[0]},
                     rewrite::interpolate});
  return table;
}

static Table matrixOps() {
  Names spectrum = {{"Eigenvalues", "out_w"}, {"Eigenvectors", "out_v"}};
  return {
    {"determinant", "det"},
    {"eig", "", spectrum},
    {"eigh", "", spectrum},
    {"lu", "", {{"pivots", "pivot"}}},
    {"lu_unpack", "", {{"Pivots", "y"}}},
    {"matrix_rank", "", {{"TolTensor", "atol_tensor"}}, rewrite::matrixRank}};
}

static Table graphOps() {
  std::vector<std::pair<StringRef, Attribute>> ownSize = {{"out_size", {0}}};
  return {
    {"graph_send_recv", "send_u_recv", {}, {}, ownSize},
    {"graph_send_ue_recv", "send_ue_recv", {}, {}, ownSize},
    {"graph_send_uv", "send_uv"}};
}

static Table creationOps() {
  Names shape = {{"ShapeTensor", "shape"}, {"ShapeTensorList", "shape"}};
  return {
    {"assign_value", "", {}, rewrite::assignValue},
    {"diag_v2", "diag"},
    {"empty", "", shape},
    {"eye", "", {}, {}, {{"num_columns", {-1}}}},
    {"fill_any", "fill"},
    {"fill_any_like", "full_like", {}, {}, {{"value", {0.0}}}},
    {"fill_constant", "full_with_tensor",
     {shape[0], shape[1], {"ValueTensor", "value"}}, rewrite::fillConstant},
    {"fill_constant_batch_size_like", "full_batch_size_like", {},
     rewrite::fillBatchSizeLike},
    {"fill_zeros_like", "full_like", {}, {}, {{"value", {0.0}}}},
    {"gaussian_random", "gaussian", shape},
    {"linspace", "", {{"Num", "number"}}, rewrite::range},
    {"one_hot", "", {{"depth_tensor", "num_classes"}, {"depth", "num_classes"}},
     rewrite::oneHot},
    {"one_hot_v2", "one_hot",
     {{"depth_tensor", "num_classes"}, {"depth", "num_classes"}},
     rewrite::oneHotV2},
    {"randint", "", shape, {}, {}, {"seed"}},
    {"range", "arange", {}, rewrite::range},
    {"sequence_mask", "", {{"MaxLenTensor", "max_len"}}, {}, {{"max_len", {-1}}}},
    // The value counts only for a `diag_num` that is not 0.
    {"uniform_random", "uniform", shape, {}, {{"min", {-1.0}}, {"max", {1.0}}},
     {"diag_val"}}};
}

static Table movementOps() {
  Names bounds = {{"StartsTensor", "starts"}, {"StartsTensorList", "starts"},
                  {"EndsTensor", "ends"}, {"EndsTensorList", "ends"},
                  {"StridesTensor", "strides"}, {"StridesTensorList", "strides"},
                  {"StepsTensorList", "steps"}};
  Names axes = {{"AxesTensorList", "axis"}, {"AxesTensor", "axis"}, {"axes", "axis"}};
  Names along = {{"Index", "indices"}, {"Value", "values"}, {"Result", "out"}};
  Names block = {{"ShapeTensor", "shape"}, {"OffsetsTensor", "offsets"}};
  Table table = {
    {"assign", "", {}, rewrite::identity},
    {"assert", "", {{"Cond", "x"}}, rewrite::assertion, {}, {"Data", "summarize"}},
    {"concat", "", {{"AxisTensor", "axis"}}, rewrite::join, {{"axis", {0}}}},
    {"crop", "", block, rewrite::crop},
    {"crop_tensor", "crop", block, rewrite::crop},
    {"expand", "tile",
     {{"ExpandTimes", "repeat_times"}, {"expand_times_tensor", "repeat_times"},
      {"expand_times", "repeat_times"}}},
    {"expand_as", "tile", {}, rewrite::expandAs},
    {"expand_as_v2", "expand_as", {{"target_tensor", "y"}}},
    {"expand_v2", "expand", {{"Shape", "shape"}, {"expand_shapes_tensor", "shape"}}},
    {"flatten", "", {}, rewrite::flatten},
    {"flatten2", "", {}, rewrite::flatten},
    {"flatten_contiguous_range", "flatten"},
    {"flip", "", {{"dims", "axis"}}},
    {"gather", "", {}, {}, {{"axis", {0}}}, {"overwrite"}},
    {"index_select", "", {{"dim", "axis"}}},
    {"multiplex", "", {{"Ids", "index"}}},
    {"print", "", {{"In", "x"}}, rewrite::identity, {},
     {"first_n", "is_forward", "message", "print_phase", "print_tensor_layout",
      "print_tensor_lod", "print_tensor_name", "print_tensor_shape",
      "print_tensor_type", "summarize"}},
    {"put_along_axis", "", along},
    {"repeat_interleave", "", {{"RepeatsTensor", "repeats"}, {"dim", "axis"}},
     rewrite::repeatInterleave, {{"axis", {0}}}},
    {"reshape", "", {block[0]}},
    {"reshape2", "reshape", {block[0]}},
    {"roll", "", {{"ShiftsTensor", "shifts"}, {"dims", "axis"}}},
    {"scatter", "", {{"Ids", "index"}}},
    // Only the output that the mask selects is read.
    {"select_output", "", {}, rewrite::identity, {}, {"Mask"}},
    {"set_value", "", bounds, rewrite::setValue, {}, {"dtype"}},
    {"share_data", "", {{"Input", "x"}}, rewrite::identity},
    {"slice", "", bounds, rewrite::slice},
    {"split", "", {{"AxisTensor", "axis"}, {"SectionsTensorList", "sections"}},
     rewrite::split, {{"axis", {0}}}},
    {"squeeze", "", axes, {}, {{"axis", listOf({})}}},
    {"squeeze2", "squeeze", axes, {}, {{"axis", listOf({})}}},
    {"stack", "", {}, rewrite::join},
    {"strided_slice", "", bounds, rewrite::stridedSlice, {}, {"infer_flags"}},
    {"take_along_axis", "", along},
    {"tile", "",
     {{"RepeatTimes", "repeat_times"}, {"repeat_times_tensor", "repeat_times"}}},
    {"transpose", "", {{"axis", "perm"}}},
    {"transpose2", "transpose", {{"axis", "perm"}}},
    {"tril_triu", "", {}, rewrite::triangle},
    {"unsqueeze", "", axes},
    {"unsqueeze2", "unsqueeze", axes},
    {"where_index", "nonzero"},
    {"lod_array_length", "", {}, rewrite::arrayLength},
    {"read_from_array", "", {}, rewrite::arrayRead},
    {"tensor_array_to_tensor", "", {}, rewrite::arrayToTensor},
    {"write_to_array", "", {}, rewrite::arrayWrite}};
  for (StringRef type : {"memcpy", "memcpy_d2h", "memcpy_h2d"})
    table.push_back({type, "", {}, rewrite::identity, {}, {"dst_place_type"}});
  return table;
}

static Table retiredOps() {
  return {
    {"cos_sim", "", {}, rewrite::cosSim},
    {"density_prior_box", "", {}, rewrite::densityPriorBox},
    {"gru_unit", "", {}, rewrite::gruUnit},
    {"pad_constant_like", "", {}, rewrite::padConstantLike},
    {"space_to_depth", "", {}, rewrite::spaceToDepth}};
}

// clang-format on

const Translation *legacy::findTranslation(StringRef type) {
  static const auto byType = [] {
    llvm::DenseMap<StringRef, Translation> all;
    for (StringRef name : kUnchanged)
      all[name] = {name};
    for (auto family : {mathOps, reductions, layers, matrixOps, graphOps,
                        creationOps, movementOps, retiredOps})
      for (Translation &row : family())
        all[row.type] = std::move(row);
    return all;
  }();
  auto found = byType.find(type);
  return found == byType.end() ? nullptr : &found->second;
}
