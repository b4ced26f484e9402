#ifndef PIRC_DIALECT_PDOP_PASSES_TD
#define PIRC_DIALECT_PDOP_PASSES_TD

include "mlir/Pass/PassBase.td"

class Pd_Pass<string flag> : Pass<flag, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::pirc::pd::PdOpDialect"];
}

defvar Pd_TargetOptions = [
  Option<"device", "device", "std::string", [{"cuda"}],
         "Fuse what the kernels of cpu or cuda take">,
  Option<"isa", "isa", "std::string", [{"host"}], "The CPU's instruction set">
];

def InferTypesPass : Pd_Pass<"pd-infer-types"> {
  let summary = "Infer dtypes and shapes, and correct wrongly declared ones";
}

def GuardSqueezesPass : Pd_Pass<"pd-guard-squeezes"> {
  let summary = "Make a run check each rank that inference had to guess";
}

def DecomposePass : Pd_Pass<"pd-decompose"> {
  let summary = "Rewrite the ops that have no kernel into ones that do";
}

def GradPass : Pd_Pass<"pd-grad"> {
  let summary = "Add the gradients of an output as further outputs";
  let options = [
    Option<"of", "of", "std::string", [{""}],
           "The output, which is summed; by default, the only one">,
    ListOption<"wrt", "wrt", "std::string",
               "Inputs and parameters; by default, all trainable parameters">
  ];
}

def SimplifyPass : Pd_Pass<"pd-simplify"> {
  let summary = "Fold constants, and remove ops and results that do nothing";
}

def QuantizePass : Pd_Pass<"pd-quantize"> {
  let summary = "Give layers on quantised values to the integer kernels";
}

def SimulateQuantizationPass : Pd_Pass<"pd-simulate-quantization"> {
  let summary = "Compute quantisation in floats, and fold it into weights";
}

def FusePass : Pd_Pass<"pd-fuse"> {
  let summary = "Fold affine layers, biases, residuals and activations into "
                "convolutions and matmuls";
  let options = [
    Option<"epilogues", "epilogues", "bool", "true",
           "Also make a fusion of each layer and the elementwise ops after it">
  ];
}

def FuseAttentionPass : Pd_Pass<"pd-fuse-attention"> {
  let summary = "Turn two matmuls around a softmax into one op";
  let options = Pd_TargetOptions # [
    Option<"precision", "precision", "std::string", [{""}],
           "The dtype that f32 will be computed in, if that is settled">
  ];
}

def FuseElementwisePass : Pd_Pass<"pd-fuse-elementwise"> {
  let summary = "Fuse elementwise ops with each other, and with layers";
  let options = Pd_TargetOptions;
}

def RestructurePass : Pd_Pass<"pd-restructure"> {
  let summary = "Rewrite layers into equal ones that are less work";
  let options = [
    Option<"device", "device", "std::string", [{"cpu"}],
           "Count work as cpu or cuda does">,
    ListOption<"disabled", "disable-patterns", "std::string",
               "Rewrites to leave out">,
    Option<"forIntegers", "for-integers", "bool", "false",
           "Count on the layers that stay whole being quantised later">
  ];
}

def ExpandFusedPass : Pd_Pass<"pd-expand-fused"> {
  let summary = "Rewrite pirc's own ops into ones that Paddle has";
}

def ChannelsLastPass : Pd_Pass<"pd-channels-last"> {
  let summary = "Keep images in NHWC from the first convolution to the last";
}

def AmpPass : Pd_Pass<"pd-amp"> {
  let summary = "Cast for automatic mixed precision";
  let options = [
    Option<"dtype", "dtype", "std::string", [{"f16"}], "f16 or bf16">,
    Option<"level", "level", "std::string", [{"O1"}], "O1 or O2">,
    ListOption<"white", "white", "std::string",
               "Further ops, or layers, that run low">,
    ListOption<"black", "black", "std::string",
               "Further ops, or layers, that stay in f32">
  ];
}

#endif // PIRC_DIALECT_PDOP_PASSES_TD
