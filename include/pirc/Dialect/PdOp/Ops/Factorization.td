// Factorisations of each matrix of a batch, and the equations that they solve.

#ifndef PIRC_DIALECT_PDOP_OPS_FACTORIZATION_TD
#define PIRC_DIALECT_PDOP_OPS_FACTORIZATION_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

class Pd_FactorizationOp<string mnemonic, dag attrs = (ins),
                         dag rets = (outs Pd_Result:$out)>
    : Pd_Op<mnemonic, !con((ins Pd_Float:$x), attrs), rets> {
  let amp = "Black";
  let workPerElement = "4.0 * x.shape.back() * x.shape.back() * x.shape.back()";
}

def Pd_CholeskyOp
    : Pd_FactorizationOp<"cholesky", (ins Pd_Bool<"false">:$upper)> {
  let summary = "The triangular factor of each positive definite matrix";
  let rule = "out = {x.dtype, squareShape(x)}";
  let workPerElement = "double(x.shape.back())";
}

def Pd_QrOp : Pd_FactorizationOp<"qr",
    (ins Pd_Choice<["reduced", "complete", "r"]>:$mode),
    (outs Pd_Result:$q, Pd_Result:$r)> {
  let summary = "The orthogonal and the upper triangular factor of each matrix";
  let description = [{
    The signs are LAPACK's. In the mode `r`, `q` is empty.
  }];
  let workPerElement = "4.0 * x.shape.back()";
}

def Pd_SlogdetOp : Pd_FactorizationOp<"slogdet"> {
  let summary = "The results of slogdet_v2, stacked";
}

def Pd_SlogdetV2Op : Pd_FactorizationOp<"slogdet_v2", (ins),
    (outs Pd_Result:$sign, Pd_Result:$logdet)> {
  let summary = "The sign of each determinant, and the logarithm of its size";
}

def Pd_DetOp : Pd_FactorizationOp<"det"> {
  let summary = "The determinant of each matrix";
  let rule = "out = {x.dtype, squareShape(x).dropBack(2)}";
}

def Pd_LuOp : Pd_FactorizationOp<"lu", (ins Pd_Bool<"true">:$pivot),
    (outs Pd_Result:$out, Pd_Result:$pivots, Pd_Result:$infos)> {
  let summary = "The lower and the upper triangular factor, in one matrix";
  let description = [{
    As in LAPACK, row i was swapped with row `pivots[i]`, and `infos` is the
    first row with a pivot of zero, or 0. Both count from 1.
  }];
  let workPerElement = "2.0 * x.shape.back()";
}

def Pd_LuUnpackOp : Pd_FactorizationOp<"lu_unpack",
    (ins Pd_Index:$y, Pd_Bool<"true">:$unpack_ludata,
         Pd_Bool<"true">:$unpack_pivots),
    (outs Pd_Result:$pmat, Pd_Result:$l, Pd_Result:$u)> {
  let summary = "The permutation and the two factors that `lu` gave";
  let description = [{
    All three are given, whatever `unpack_ludata` and `unpack_pivots` say.
  }];
  let workPerElement = "double(x.shape.back())";
}

def Pd_SvdOp : Pd_FactorizationOp<"svd", (ins Pd_Bool<"false">:$full_matrices),
    (outs Pd_Result:$u, Pd_Result:$s, Pd_Result:$vh)> {
  let summary = "The singular values, from the largest down, and their vectors";
  let description = [{
    The largest element of each column of `u` that has a value is positive.
  }];
  let workPerElement = "32.0 * (x.shape.back() + 1) * (x.shape.back() + 1)";
}

def Pd_EighOp : Pd_FactorizationOp<"eigh", (ins Pd_Choice<["L", "U"]>:$UPLO),
    (outs Pd_Result:$out_w, Pd_Result:$out_v)> {
  let summary = "The rising eigenvalues of a symmetric matrix, and their vectors";
  let description = [{
    Only one triangle is read. The largest element of each vector is positive.
  }];
  let rule = [{
    outV = {x.dtype, squareShape(x)};
    outW = {x.dtype, outV.shape.dropBack(1)};
  }];
  let workPerElement = "32.0 * x.shape.back() * x.shape.back()";
}

def Pd_EigOp : Pd_FactorizationOp<"eig", (ins),
    (outs Pd_Result:$out_w, Pd_Result:$out_v)> {
  let summary = "The complex eigenvalues of a real matrix, and their vectors";
  let description = [{
    The values fall by their real, and then by their imaginary parts. Each
    vector has the length 1, and its largest element is real and positive.
  }];
  let rule = [{
    outV = {complexType(x.dtype), squareShape(x)};
    outW = {outV.dtype, outV.shape.dropBack(1)};
  }];
  let workPerElement = "64.0 * x.shape.back() * x.shape.back()";
}

def Pd_TriangularSolveOp : Pd_FactorizationOp<"triangular_solve",
    (ins Pd_Float:$y, Pd_Bool<"true">:$upper, Pd_Bool<"false">:$transpose,
         Pd_Bool<"false">:$unitriangular)> {
  let summary = "Solves x * out = y, reading one triangle of x";
  let rule = "out = {x.dtype, solutionShape(x, y)}";
  let workPerElement = "double(x.shape.back()) * x.shape.back()";
}

let flags = ["Decomposed"] in {
def Pd_SvdvalsOp : Pd_FactorizationOp<"svdvals", (ins), (outs Pd_Result:$s)> {
  let summary = "The singular values, from the largest down";
  let rule = "s = {x.dtype, diagonalShape(x)}";
}

def Pd_EigvalsOp : Pd_FactorizationOp<"eigvals"> {
  let summary = "The eigenvalues that eig gives";
  let rule = "out = {complexType(x.dtype), squareShape(x).dropBack(1)}";
}

def Pd_EigvalshOp : Pd_FactorizationOp<"eigvalsh",
    (ins Pd_Choice<["L", "U"]>:$uplo, Pd_Bool<"false">:$is_test),
    (outs Pd_Result:$eigenvalues, Pd_OptionalResult:$eigenvectors)> {
  let summary = "As eigh";
  let rule = [{
    setOptional(eigenvectors, {x.dtype, squareShape(x)});
    eigenvalues = {x.dtype, squareShape(x).dropBack(1)};
  }];
}

def Pd_SolveOp : Pd_FactorizationOp<"solve", (ins Pd_Float:$y)> {
  let summary = "Solves x * out = y; a singular x is an error";
  let description = [{
    y holds vectors if it has one axis, or the shape of x without its last. With
    unknown sizes, the result's declared rank decides.
  }];
}

def Pd_CholeskySolveOp : Pd_FactorizationOp<"cholesky_solve",
    (ins Pd_Float:$y, Pd_Bool<"false">:$upper)> {
  let summary = "Solves a * out = x, where y is the Cholesky factor of a";
  let rule = "out = {x.dtype, solutionShape(y, x)}";
}

def Pd_LstsqOp : Pd_FactorizationOp<"lstsq",
    (ins Pd_Float:$y, Pd_Scalar:$rcond,
         Pd_Choice<["gels", "gelsy", "gelsd", "gelss"]>:$driver),
    (outs Pd_Result:$solution, Pd_OptionalResult:$residuals,
          Pd_OptionalResult:$rank, Pd_OptionalResult:$singular_values)> {
  let summary = "The shortest solution that brings x * solution nearest to y";
  let description = [{
    Singular values up to `rcond` times the largest count as zero; for a
    negative `rcond`, the dtype's epsilon does. Every `driver` gives all results.
  }];
}

def Pd_MatrixRankOp : Pd_FactorizationOp<"matrix_rank",
    (ins Pd_F32<"0">:$tol, Pd_Bool<"true">:$use_default_tol,
         Pd_Bool<"false">:$hermitian)> {
  let summary = "How many singular values are above a tolerance";
  let description = [{
    The default is the largest, times the longer side and the dtype's epsilon.
  }];
  let rule = "out = {DType::I64, diagonalShape(x).dropBack(1)}";
}

def Pd_MatrixRankTolOp : Pd_FactorizationOp<"matrix_rank_tol",
    (ins Pd_Param:$atol_tensor, Pd_Bool<"true">:$use_default_tol,
         Pd_Bool<"false">:$hermitian)> {
  let summary = "matrix_rank, with tolerances that broadcast";
  let rule = [{
    Dims batch = diagonalShape(x).dropBack(1);
    out = {DType::I64,
           useDefaultTol ? batch : broadcastShapes(batch, atolTensor.shape)};
  }];
}

def Pd_MatrixRankAtolRtolOp : Pd_FactorizationOp<"matrix_rank_atol_rtol",
    (ins Pd_Param:$atol, Optional<Pd_Param>:$rtol, Pd_Bool<"false">:$hermitian)> {
  let summary = "matrix_rank, with an absolute and a relative tolerance";
  let description = [{
    The larger counts. Without `rtol`, an `atol` of 0 stands for the default.
  }];
  let rule = [{
    Dims shape = broadcastShapes(diagonalShape(x).dropBack(1), atol.shape);
    out = {DType::I64, rtol ? broadcastShapes(shape, rtol->shape) : shape};
  }];
}
}

def Pd_LuSolveOp : Pd_Op<"lu_solve",
    (ins Pd_Float:$b, Pd_Float:$lu, Pd_Index:$pivots,
         Pd_Choice<["N", "T", "C"]>:$trans),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "Solves a * out = b, or its transpose, from what `lu` gave for a";
  let rule = "out = {b.dtype, solutionShape(lu, b)}";
}

#endif // PIRC_DIALECT_PDOP_OPS_FACTORIZATION_TD
