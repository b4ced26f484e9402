// The attributes of old ops that change no result.

#include "Draft.h"
#include "llvm/ADT/StringSet.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

/// Old programs list every option of every backend, nearly all switched off.
static bool isOff(const Attribute &attr) {
  return std::visit(
      []<class T>(const T &value) {
        if constexpr (std::is_arithmetic_v<T>)
          return value == 0;
        else if constexpr (std::is_same_v<T, std::monostate>)
          return false;
        else
          return value.empty();
      },
      attr.value);
}

bool legacy::hasNoEffect(StringRef name, const Attribute &attr) {
  static const llvm::StringSet<> kIdle = {
      // Bookkeeping.
      "name", "op_device", "op_namescope", "op_role", "op_role_var",
      "force_cpu", "place_type", "inplace", "in_place", "is_test",
      "skip_eager_deletion_vars", "stop_gradient",
      // Hints to libraries.
      "exhaustive_search", "use_addto", "use_cudnn", "use_gpudnn", "use_mkldnn",
      "use_onednn", "workspace_size_MB", "mkldnn_data_type", "onednn_data_type",
      "x_data_format", "y_data_format",
      // These count only with a switch, which is refused if it is on.
      "fuse_alpha", "fuse_beta", "fuse_brelu_threshold", "fused_output_scale",
      "Scale_in", "Scale_in_eltwise", "Scale_out", "Scale_weights", "Scale_x",
      "Scale_y", "scale_out", "scale_x", "scale_y",
      // What PaddleSlim notes for engines that compute in integers.
      "activation_bits", "bit_length", "enable_int8", "input_scale",
      "out_scale", "quantization_type", "quantize_weight_bits", "skip_quant",
      "support_int8", "weight_bits", "weight_scale", "with_quant_attr"};
  // PaddleSlim also notes ranges, as "Input0_threshold" or "out_threshold".
  StringRef slot = name;
  bool isRange = slot.consume_back("_threshold") && !slot.empty() &&
                 (slot == "out" || llvm::isDigit(slot.back()));
  return isOff(attr) || kIdle.contains(name) || isRange ||
         name.starts_with('@');
}
