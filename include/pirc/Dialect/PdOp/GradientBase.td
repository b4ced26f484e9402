// The classes of Paddle's gradient ops, which stand beside their forward ops.

#ifndef PIRC_DIALECT_PDOP_GRADIENTBASE_TD
#define PIRC_DIALECT_PDOP_GRADIENTBASE_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

// A forward op's result, or a gradient.
def Pd_Passed : Pd_Operand<"Other", "kAnyDType">;

// The attributes among an op's arguments.
class Pd_AttrsOf<dag args> {
  defvar positions = !filter(i, !range(!size(args)),
                             !isa<Attr>(!getdagarg<Constraint>(args, i)));
  dag attrs = !dag(ins, !foreach(i, positions, !getdagarg<Constraint>(args, i)),
                   !foreach(i, positions, !getdagname(args, i)));
}

// Gives each of `reads` that has no type that of the forward op's operand of
// the same name, or else Pd_Passed.
class Pd_Reads<dag reads, dag args> {
  defvar known = !foreach(i, !range(!size(args)), !getdagname(args, i));
  defvar names = !foreach(i, !range(!size(reads)), !getdagname(reads, i));
  dag operands = !dag(ins,
      !foreach(name, names,
          !if(!initialized(!getdagarg<Constraint>(reads, name)),
              !getdagarg<Constraint>(reads, name),
              !if(!empty(!filter(other, known, !eq(other, name))),
                  !cast<Constraint>(Pd_Passed),
                  !getdagarg<Constraint>(args, name)))),
      names);
}

// `reads` names operands and results of `forward` and, with a suffix, gradients
// of its results. `gives` names gradients of its operands. The suffix is `_grad`
// or, for gradients of gradient ops, `_grad2` and `_grad3`. The op has the
// attributes of `forward`, and is decomposed through its gradient rule.
class Pd_GradOp<Pd_Op forward, dag reads,
                dag gives = (outs Pd_OptionalResult:$x_grad), dag extra = (ins),
                string mnemonic = forward.opName # "_grad">
    : Pd_Op<mnemonic,
            !con(Pd_Reads<reads, forward.arguments>.operands,
                 Pd_AttrsOf<forward.arguments>.attrs, extra),
            gives, ["Decomposed", "IsGradient"]> {
  let summary = "The gradient of " # forward.opName;
  let rule = "inferGradients(call)";
}

class Pd_Gives<list<string> names> {
  dag results = !dag(outs, !listsplat(Pd_OptionalResult, !size(names)), names);
}

class Pd_GradOfInputOp<Pd_Op forward> : Pd_GradOp<forward, (ins $x, $out_grad)>;
class Pd_GradOfOutputOp<Pd_Op forward>
    : Pd_GradOp<forward, (ins $out, $out_grad)>;
class Pd_GradOfPairOp<Pd_Op forward>
    : Pd_GradOp<forward, (ins $x, $y, $out_grad),
                Pd_Gives<["x_grad", "y_grad"]>.results>;

class Pd_DoubleGradOp<Pd_Op forward, dag reads, list<string> gives>
    : Pd_GradOp<forward, reads, Pd_Gives<gives>.results, (ins),
                !subst("_grad", "_double_grad", forward.opName)>;
class Pd_TripleGradOp<Pd_Op forward, dag reads, list<string> gives>
    : Pd_GradOp<forward, reads, Pd_Gives<gives>.results, (ins),
                !subst("_double_", "_triple_", forward.opName)>;

defvar Pd_MaybePassed = Optional<Pd_Passed>;
defvar Pd_ReduceAll = (ins Pd_Bool<"false">:$reduce_all);

class Pd_DoubleGradOfInputOp<Pd_Op forward>
    : Pd_DoubleGradOp<forward, (ins $x, $out_grad, $x_grad_grad2),
                      ["x_grad2", "out_grad_grad2"]>;
class Pd_DoubleGradOfOutputOp<Pd_Op forward>
    : Pd_DoubleGradOp<forward, (ins $out, $out_grad, $x_grad_grad2),
                      ["out_grad2", "out_grad_grad2"]>;
class Pd_TripleGradOfInputOp<Pd_Op forward>
    : Pd_TripleGradOp<forward,
        (ins $x, Pd_MaybePassed:$out_grad, Pd_MaybePassed:$x_grad_grad2,
             Pd_MaybePassed:$x_grad2_grad3, Pd_MaybePassed:$out_grad_grad2_grad3),
        ["x_grad3", "out_grad_grad3", "x_grad_grad2_grad3"]>;
class Pd_TripleGradOfOutputOp<Pd_Op forward>
    : Pd_TripleGradOp<forward,
        (ins $out, $out_grad, $x_grad_grad2, Pd_MaybePassed:$out_grad2_grad3,
             Pd_MaybePassed:$out_grad_grad2_grad3),
        ["out_grad3", "out_grad_grad3", "x_grad_grad2_grad3"]>;

#endif // PIRC_DIALECT_PDOP_GRADIENTBASE_TD
