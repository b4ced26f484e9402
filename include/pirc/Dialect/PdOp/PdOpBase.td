// The pd_op dialect, and the classes from which its ops are written.

#ifndef PIRC_DIALECT_PDOP_PDOPBASE_TD
#define PIRC_DIALECT_PDOP_PDOPBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def PdOp_Dialect : Dialect {
  let name = "pd_op";
  let cppNamespace = "::pirc::pd";
  let summary = "PaddlePaddle's operators, with value semantics";
  let hasConstantMaterializer = 1;
  let useDefaultTypePrinterParser = 1;
  let dependentDialects = ["::mlir::func::FuncDialect"];
  // Stored bytecode then holds attributes by name, so that an op can gain one.
  let usePropertiesForAttributes = 0;
  let extraClassDeclaration = [{
    /// Every large tensor made in this context; see Constants.h.
    std::vector<::mlir::DenseResourceElementsHandle> resources;
    std::mutex resourcesMutex;

  private:
    void addArrayType();
    void addStructureOps();
  #define PIRC_FAMILY(family) void add##family##Ops();
  #include "pirc/Families.inc"
  }];
}

def SchemaOpInterface : OpInterface<"SchemaOp"> {
  let cppNamespace = "::pirc::pd";
  let description = [{
    An op that computes tensors, and is described by an `OpSchema`.
  }];
  let methods = [
    StaticInterfaceMethod<"The op's signature, traits and rule.",
                          "const ::pirc::OpSchema &", "getSchema">
  ];
}

def LayerOpInterface : OpInterface<"LayerOp"> {
  let cppNamespace = "::pirc::pd";
  let description = [{
    A convolution or a matmul. Its first two operands are its input and its
    weights, and its result is linear in each.
  }];
  let methods = [
    StaticInterfaceMethod<"The same op with a bias and a residual.",
                          "const ::pirc::OpSchema &", "getFusedSchema">,
    InterfaceMethod<"Where the result has its channels.", "int64_t",
                    "getChannelAxis">,
    InterfaceMethod<"The weights or, if those are integers, their scales.",
                    "::mlir::Value", "getFloatWeights", (ins), "",
                    "return $_op->getOperand(1);">,
    InterfaceMethod<"Where those have the channels, for one group if transposed.",
                    "int64_t", "getWeightsAxis">,
    InterfaceMethod<"", "::mlir::Value", "getOutputSize", (ins), "", "return {};">,
    InterfaceMethod<"", "::mlir::Value", "getBias", (ins), "", "return {};">,
    InterfaceMethod<"", "::mlir::Value", "getResidual", (ins), "", "return {};">
  ];
}

def GradientOpInterface : OpInterface<"GradientOp"> {
  let cppNamespace = "::pirc::pd";
  let description = [{
    An op with a gradient rule. The rules are in lib/Dialect/PdOp/Gradients.
  }];
  let methods = [
    InterfaceMethod<"Builds the operands' gradients from those of the results.",
                    "void", "differentiate",
                    (ins "::pirc::pd::Backward &":$backward)>
  ];
}

def Pd_ArrayType : TypeDef<PdOp_Dialect, "Array"> {
  let mnemonic = "array";
  let summary = "tensor array";
  let description = [{
    A list of tensors. `!pd_op.array<tensor<?x4xf32>>` holds tensors of that
    type. `!pd_op.array<none>` is empty, as nothing has been written to it.
    `!pd_op.array<?>`, whose `element` is null, holds tensors of several dtypes
    or ranks. In a lowered program, the encoding is the array's place.
  }];
  let parameters = (ins "::mlir::Type":$element, "::mlir::Attribute":$encoding);
  let builders = [
    TypeBuilder<(ins "::mlir::Type":$element),
                [{ return $_get($_ctxt, element, ::mlir::Attribute()); }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The elements' type; null if there are none, or they are mixed.
    ::mlir::RankedTensorType getTensorType() const {
      return ::llvm::dyn_cast_if_present<::mlir::RankedTensorType>(getElement());
    }
  }];
}

def ArrayOpInterface : OpInterface<"ArrayOpInterface"> {
  let cppNamespace = "::pirc::pd";
  let description = [{
    An op that makes a tensor array, or takes one as its first operand.
  }];
  let methods = [
    StaticInterfaceMethod<[{
        Sets those of `results` that follow from the array's type, before the
        op's rule is applied. Where that type does not say what is read, the
        dtype and the rank in `results` stand. Throws an `Error`.
      }], "void", "refineResultTypes",
      (ins "::mlir::TypeRange":$operands, "::mlir::DictionaryAttr":$attrs,
           "::llvm::MutableArrayRef<::mlir::Type>":$results)>
  ];
}

//===----------------------------------------------------------------------===//
// Operands. `role` and `dtypes` name a `pirc::Role` and a `pirc::DTypeSet`.
// The shared rule checks dtypes, so that a wrongly declared one reaches the
// inference pass, and so that lowered programs get the same check.
//===----------------------------------------------------------------------===//

def Pd_Result : Type<AnyRankedTensor.predicate, "ranked tensor">;
// Has the type `none` if it is not wanted, or not produced.
def Pd_OptionalResult
    : Type<Or<[AnyRankedTensor.predicate, NoneType.predicate]>,
           "ranked tensor or none">;

class Pd_Operand<string roleName, string dtypeSet>
    : Type<Pd_OptionalResult.predicate, Pd_OptionalResult.summary> {
  string role = roleName;
  string dtypes = dtypeSet;
}

def Pd_Tensor : Pd_Operand<"Data", "kAnyDType">;
def Pd_Real : Pd_Operand<"Data", "kReal">;
def Pd_Number : Pd_Operand<"Data", "kNumber">;
def Pd_Float : Pd_Operand<"Data", "kFloat">;
def Pd_Integral : Pd_Operand<"Data", "kIntegral">;
def Pd_Complex : Pd_Operand<"Data", "kComplex">;
class Pd_Weights<Pd_Operand data = Pd_Float> : Pd_Operand<"Weights", data.dtypes>;
def Pd_Param : Pd_Operand<"Param", "kFloat">;
def Pd_Index : Pd_Operand<"Index", "kInteger">;
def Pd_Mask : Pd_Operand<"Other", "kBool">;
def Pd_Other : Pd_Operand<"Other", "kReal">;
def Pd_TypeOf : Pd_Operand<"Type", "kAnyDType">;
// Paddle's mutable attributes: operands that stand for a number or a list.
def Pd_Scalar : Pd_Operand<"Host", "kReal">;
def Pd_IntArray : Pd_Operand<"Host", "kIndex">;
def Pd_ShapeScalar : Pd_Operand<"Shape", "kNumber">;
def Pd_ShapeArray : Pd_Operand<"Shape", "kIndex">;

//===----------------------------------------------------------------------===//
// Attributes. Each has one width in pirc; `paddleTag` is what Paddle's newest
// format stores. A default is a C++ initialiser.
//===----------------------------------------------------------------------===//

class Pd_Attr<Attr base, string kindName, string tag, string init>
    : Attr<base.predicate, base.summary> {
  let storageType = base.storageType;
  let returnType = base.returnType;
  let convertFromStorage = base.convertFromStorage;
  let constBuilderCall = base.constBuilderCall;
  string kind = kindName;
  string paddleTag = tag;
  string initializer = init;
  list<string> choices = [];
}

class Pd_IntAttr<string tag, string init> : Pd_Attr<I64Attr, "Int", tag, init> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}
class Pd_FloatAttr<string tag, string init>
    : Pd_Attr<F64Attr, "Float", tag, init> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

class Pd_Bool<string init = ""> : Pd_Attr<BoolAttr, "Bool", "bool", init>;
class Pd_I32<string init = ""> : Pd_IntAttr<"i32", init>;
class Pd_I64<string init = ""> : Pd_IntAttr<"i64", init>;
class Pd_F32<string init = ""> : Pd_FloatAttr<"f32", init>;
class Pd_F64<string init = ""> : Pd_FloatAttr<"f64", init>;
class Pd_I32s<string init = "">
    : Pd_Attr<DenseI64ArrayAttr, "Ints", "i32", init>;
class Pd_I64s<string init = "">
    : Pd_Attr<DenseI64ArrayAttr, "Ints", "i64", init>;
class Pd_Sizes<string init = "">
    : Pd_Attr<DenseI64ArrayAttr, "Ints", "intarray", init>;
class Pd_F32s<string init = "">
    : Pd_Attr<DenseF64ArrayAttr, "Floats", "f32", init>;
class Pd_F64s<string init = "">
    : Pd_Attr<DenseF64ArrayAttr, "Floats", "f64", init>;
class Pd_DType<string init = "">
    : Pd_Attr<TypeAttr, "DType", "dtype",
              !if(!empty(init), "", "DType::" # init)>;
class Pd_String<string init = ""> : Pd_Attr<StrAttr, "String", "str", init>;

// The first choice is the default.
class Pd_Choice<list<string> values>
    : Pd_Attr<StrAttr, "String", "str", "\"" # !head(values) # "\""> {
  let choices = values;
}

// An attribute that only an earlier format version has. It is read, but no
// rule or kernel sees it: `upgrade` rewrites an op that has one.
class Pd_Retired<Pd_Attr base, string init> : DefaultValuedOptionalAttr<base, init>;

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

def VerifiedByRule : NativeOpTrait<"VerifiedByRule"> {
  let cppNamespace = "::pirc::pd";
}

// A result, and the operand whose memory it takes.
class Pd_Alias<string resultName, string operandName> {
  string result = resultName;
  string operand = operandName;
}

class Pd_CountVariable<dag values> {
  int count = !size(!filter(i, !range(!size(values)),
      !or(!isa<Optional>(!getdagarg<Constraint>(values, i)),
          !isa<Variadic>(!getdagarg<Constraint>(values, i)))));
}

// An op that computes tensors. Operands and attributes have Paddle's names and
// order. `flagList` holds `pirc::OpFlag`s.
class Pd_Op<string mnemonic, dag args, dag rets = (outs Pd_Result:$out),
            list<string> flagList = [], list<Trait> traitList = []>
    : Op<PdOp_Dialect, mnemonic, !listconcat(
          [SchemaOpInterface, VerifiedByRule, ConditionallySpeculatable],
          traitList,
          !if(!empty(!filter(flag, flagList, !eq(flag, "Random"))),
              [NoMemoryEffect], [MemoryEffects<[MemAlloc]>]),
          !if(!gt(Pd_CountVariable<args>.count, 1),
              [AttrSizedOperandSegments], []),
          !if(!gt(Pd_CountVariable<rets>.count, 1),
              [SameVariadicResultSize], []))> {
  let arguments = args;
  let results = rets;

  list<string> flags = flagList;
  // The shape and dtype rule, as C++ over the op's operands, attributes and
  // results. If it is empty, lib/Meta defines the op's `infer()`.
  code rule = "";
  // A `pirc::AmpClass`, and further names for AMP's lists.
  string amp = "Follow";
  list<string> ampNames = [];
  // Results that every kernel can write over an operand of the same size.
  list<Pd_Alias> inplace = [];
  // What Paddle's `name_` form overwrites: by default, the first operand.
  list<Pd_Alias> mutations = [];
  code mutatesIf = "true";
  // Whether the results' shapes are the same for any contents of the operands.
  code hasFixedShapeIf = "false";
  // Whether the portable kernel leaves its main step to Kernels/Collectives.h.
  bit usesCollectives = 0;
  // Floating-point operations per element of the first result.
  code flopsPerElement = "0";
  // A bound on all the work for such an element, if that is much more.
  code workPerElement = "flopsPerElement()";

  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "::llvm::ArrayRef<::pirc::pd::OperandGroup>":$groups,
                   CArg<"::llvm::ArrayRef<::pirc::pd::NamedValue>", "{}">:$attrs),
      [{ ::pirc::pd::buildSchemaOp($_state, getSchema(), groups, attrs); }]>
  ];
  let hasCustomAssemblyFormat = 1;
  code extraDeclarations = "";
  code extraDefinitions = "";
  let extraClassDeclaration = [{
    static const ::pirc::OpSchema &getSchema();
    ::mlir::Speculation::Speculatability getSpeculatability() {
      return ::pirc::pd::speculatabilityOf(getOperation());
    }
  }] # extraDeclarations;
  let extraClassDefinition = [{
    const ::pirc::OpSchema &$cppClass::getSchema() {
      return ::pirc::ops::}] # !subst("Pd_", "", !subst("Op", "", NAME)) # [{::kSchema;
    }
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &result) {
      return parseSchemaOp(parser, result, getSchema());
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) {
      printSchemaOp(printer, *this, getSchema());
    }
  }] # extraDefinitions;
}

class Pd_UnaryOp<string mnemonic, dag attrs = (ins), Pd_Operand type = Pd_Float>
    : Pd_Op<mnemonic, !con((ins type:$x), attrs), (outs Pd_Result:$out),
            ["Elementwise"]> {
  let rule = "out = like(x)";
  let inplace = [Pd_Alias<"out", "x">];
}

// For an elementwise op that can be a step of a fusion, when its attributes
// meet the condition. It needs a scalar form in include/pirc/Kernels/Bodies, and a
// vector form in lib/Kernels/SIMD/Forms-inl.h. Its kernels are made from those.
class Pd_Fusible<code condition = "true"> {
  code fusesIf = condition;
}

// A convolution or a matmul. `fused` names its form with a bias and a residual.
class Pd_LayerOp<string mnemonic, dag args, list<string> flagList, string fused,
                 code channelAxis, code weightsAxis, code methods = "">
    : Pd_Op<mnemonic, args, (outs Pd_Result:$out), ["TakesEpilogue"] # flagList,
            [LayerOpInterface]> {
  let amp = "White";
  let extraDeclarations = [{
    static const ::pirc::OpSchema &getFusedSchema();
    int64_t getChannelAxis() { return }] # channelAxis # [{; }
    int64_t getWeightsAxis() { return }] # weightsAxis # [{; }
  }] # methods;
  let extraDefinitions = "const ::pirc::OpSchema &$cppClass::getFusedSchema() {"
      # " return ::pirc::ops::" # fused # "::kSchema; }";
}

// `paddings` is [h, w] or [top, bottom, left, right].
defvar Pd_WindowAttrs =
    (ins Pd_I32s<"{1, 1}">:$strides, Pd_I32s<"{0, 0}">:$paddings,
         Pd_Choice<["EXPLICIT", "SAME", "VALID"]>:$padding_algorithm,
         Pd_I32s<"{1, 1}">:$dilations);
defvar Pd_ConvAttrs = !con(Pd_WindowAttrs,
    (ins Pd_I32<"1">:$groups, Pd_Choice<["NCHW", "NHWC"]>:$data_format));

defvar Pd_ChannelAxis = [{getDataFormat() == "NCHW" ? 1 : 3}];

// What a fused convolution or matmul adds to its sums.
defvar Pd_Addends = (ins Optional<Pd_Param>:$bias, Optional<Pd_Float>:$residual);
// What format version 1 did after that, in place of a `pd_op.fusion`.
defvar Pd_RetiredEpilogue =
    (ins Pd_Retired<Pd_String<>, [{"identity"}]>:$activation,
         Pd_Retired<Pd_F64<>, "0">:$alpha, Pd_Retired<Pd_F64<>, "0">:$beta,
         Pd_Retired<Pd_F64<>, "1">:$post_scale,
         Pd_Retired<Pd_F64<>, "0">:$post_shift);

#endif // PIRC_DIALECT_PDOP_PDOPBASE_TD
