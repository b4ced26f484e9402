#include "pirc/Meta/Matmul.h"

#include "Primitive.h"
#include "pirc/Meta/LinearOps.h"

using namespace pirc;
using namespace pirc::onednn;

/// oneDNN broadcasts a size of 1, where the geometry has a stride of 0.
static Desc describeOperand(DType dtype, Dims shape, Dims strides, int64_t rows,
                            int64_t columns) {
  shape.append(Dims{rows, columns});
  for (int64_t axis = shape.size() - 3, extent = rows * columns; axis >= 0;
       --axis) {
    shape[axis] = strides[axis] == 0 ? 1 : shape[axis];
    strides[axis] = extent;
    extent *= shape[axis];
  }
  return describe(dtype, shape, strides);
}

namespace {
template <class Op>
class Matmul final : public Primitive {
public:
  explicit Matmul(const Call &call) {
    // The packed form has the problem's rank, which must not vary with x.
    if (isOneProduct(Op(call)))
      pack(call);
  }

private:
  /// A batch times one matrix is a single product with more rows.
  static bool isOneProduct(const Op &op) {
    return op.y.rank() <= 2 && (!op.transposeX || op.x.rank() <= 2);
  }

  Epilogue epilogueOf(const Call &call) const override {
    return Epilogue::of(Op(call));
  }

  Problem problemOf(const Call &call) const override {
    Op op(call);
    MatmulGeometry product = MatmulGeometry::of(op);
    if (isOneProduct(op)) {
      product.m *= product.batch.product();
      product.xStrides = product.xStrides.dropFront(product.batch.size());
      product.yStrides = product.yStrides.dropFront(product.batch.size());
      product.batch = {};
    }
    Dims result = product.batch, bias = Dims::filled(result.size() + 1, 1);
    result.append(Dims{product.m, product.n});
    bias.append(product.n);
    Epilogue epilogue = epilogueOf(call);
    return {describeOperand(op.x.dtype, product.batch, product.xStrides,
                            product.m, product.k),
            describeOperand(op.y.dtype, product.batch, product.yStrides,
                            product.k, product.n),
            epilogue.bias ? describe(DType::F32, bias, rowMajorStrides(bias))
                          : Desc(),
            product.outputShape,
            result,
            rowMajorStrides(result),
            product.outputShape.size() - 1,
            epilogue};
  }

  dnnl::primitive_desc
  create(const Call &, const Problem &problem, const Desc &result,
         const dnnl::primitive_attr &attributes) const override {
    return dnnl::matmul::primitive_desc(engine(), problem.source,
                                        problem.weights, problem.bias, result,
                                        attributes, /*allow_empty=*/true);
  }
};
} // namespace

template <class Op>
static void addMatmul(KernelRegistry &registry) {
  registry.add({&Op::kSchema, Backend::OneDnn, kDTypes,
                createKernel<Matmul<Op>>, Layout::Any, checkEpilogue,
                checkIsa});
}

void onednn::addMatmulKernels(KernelRegistry &registry) {
  addMatmul<ops::Matmul>(registry);
  addMatmul<ops::FusedMatmul>(registry);
}
