#include "Backend.h"

#include <cublasLt.h>

using namespace pirc;
using namespace pirc::cuda;

static void verify(cublasStatus_t status) {
  require(status == CUBLAS_STATUS_SUCCESS,
          "cuBLASLt: ", cublasLtGetStatusString(status));
}

static cudaDataType typeOf(DType dtype) {
  return dtype == DType::F16    ? CUDA_R_16F
         : dtype == DType::BF16 ? CUDA_R_16BF
         : dtype == DType::F32  ? CUDA_R_32F
                                : CUDA_R_64F;
}

/// Sets an attribute. `value` must have the width that the attribute has.
template <class Setter, class Object, class Name, class Value>
static void set(Setter setter, const std::shared_ptr<Object> &object, Name name,
                const Value &value) {
  verify(setter(object.get(), name, static_cast<const void *>(&value),
                sizeof(Value)));
}

namespace {

struct Product final : gpu::Routine {
  void run(std::span<void *const> buffers, void *workspace) const override {
    static constexpr std::array kFloats{0.0F, 1.0F};
    static constexpr std::array kDoubles{0.0, 1.0};
    auto scalar = [&](bool one) {
      return problem.dtype == DType::F64
                 ? static_cast<const void *>(&kDoubles[one])
                 : &kFloats[one];
    };
    if (problem.hasBias)
      set(cublasLtMatmulDescSetAttribute, operation,
          CUBLASLT_MATMUL_DESC_BIAS_POINTER, buffers[3]);
    verify(cublasLtMatmul(
        handle, operation.get(), scalar(true), buffers[0], a.get(), buffers[1],
        b.get(), scalar(problem.hasC), buffers[problem.hasC ? 2 : 4], d.get(),
        buffers[4], d.get(), &algorithm, workspace, workspaceBytes, stream));
  }

  gpu::Gemm problem;
  cublasLtHandle_t handle;
  cudaStream_t stream;
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a, b, d;
  cublasLtMatmulAlgo_t algorithm;
};

class CublasLt final : public Cublas {
public:
  CublasLt(cudaStream_t stream, Search search)
      : handle(own(verify, cublasLtDestroy, cublasLtCreate)), stream(stream),
        search(search) {}

  Candidates find(const gpu::Gemm &p) override {
    if (std::max({p.m, p.n, p.k, p.batch}) > INT32_MAX)
      return {};
    Product product{};
    product.problem = p;
    product.handle = handle.get();
    product.stream = stream;
    product.operation = describe(p);
    product.a = layOut(p, p.a, p.m, p.k);
    product.b = layOut(p, p.b, p.k, p.n);
    product.d = layOut(p, {false, p.m, p.m * p.n}, p.m, p.n);

    // What NVIDIA recommends for Hopper.
    constexpr uint64_t kWorkspace = 32 << 20;
    auto preference = own(verify, cublasLtMatmulPreferenceDestroy,
                          cublasLtMatmulPreferenceCreate);
    set(cublasLtMatmulPreferenceSetAttribute, preference,
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspace);
    // Split sums meet in f32, never in the result's dtype.
    set(cublasLtMatmulPreferenceSetAttribute, preference,
        CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (auto name : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                      CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
      set(cublasLtMatmulPreferenceSetAttribute, preference, name, uint32_t{16});

    std::vector<cublasLtMatmulHeuristicResult_t> results(search.most);
    int count = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle.get(), product.operation.get(), product.a.get(), product.b.get(),
        product.d.get(), product.d.get(), preference.get(), int(results.size()),
        results.data(), &count);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED ||
        status == CUBLAS_STATUS_INVALID_VALUE)
      return {};
    verify(status);

    Candidates candidates;
    for (const cublasLtMatmulHeuristicResult_t &result :
         std::span(results).first(count)) {
      product.algorithm = result.algo;
      product.workspaceBytes = result.workspaceSize;
      if (result.state == CUBLAS_STATUS_SUCCESS)
        candidates.push_back(std::make_shared<Product>(product));
    }
    return candidates;
  }

private:
  std::shared_ptr<cublasLtMatmulDescOpaque_t>
  describe(const gpu::Gemm &p) const {
    cublasComputeType_t compute = p.dtype == DType::F64 ? CUBLAS_COMPUTE_64F
                                  : p.dtype == DType::F32 && search.allowsTf32
                                      ? CUBLAS_COMPUTE_32F_FAST_TF32
                                      : CUBLAS_COMPUTE_32F;
    auto operation =
        own(verify, cublasLtMatmulDescDestroy, cublasLtMatmulDescCreate,
            compute, typeOf(computeType(p.dtype)));
    uint32_t epilogue =
        (p.hasBias ? CUBLASLT_EPILOGUE_BIAS : 0) |
        (p.activation == gpu::Gemm::Relu ? CUBLASLT_EPILOGUE_RELU : 0) |
        (p.activation == gpu::Gemm::GeluTanh ? CUBLASLT_EPILOGUE_GELU : 0);
    set(cublasLtMatmulDescSetAttribute, operation,
        CUBLASLT_MATMUL_DESC_EPILOGUE,
        epilogue ? epilogue : uint32_t{CUBLASLT_EPILOGUE_DEFAULT});
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA,
        p.a.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSB,
        p.b.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    // The heuristics read the bias's alignment from its address.
    if (p.hasBias)
      set(cublasLtMatmulDescSetAttribute, operation,
          CUBLASLT_MATMUL_DESC_BIAS_POINTER, uintptr_t{16});
    return operation;
  }

  /// `rows` and `columns` are those after the operand is transposed.
  static std::shared_ptr<cublasLtMatrixLayoutOpaque_t>
  layOut(const gpu::Gemm &p, const gpu::Gemm::Operand &operand, int64_t rows,
         int64_t columns) {
    if (operand.isTransposed)
      std::swap(rows, columns);
    auto layout =
        own(verify, cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutCreate,
            typeOf(p.dtype), rows, columns, operand.leading);
    if (p.batch > 1) {
      set(cublasLtMatrixLayoutSetAttribute, layout,
          CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t(p.batch));
      set(cublasLtMatrixLayoutSetAttribute, layout,
          CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, operand.batchStride);
    }
    return layout;
  }

  std::shared_ptr<cublasLtContext> handle;
  cudaStream_t stream;
  Search search;
};

} // namespace

std::unique_ptr<Cublas> Cublas::create(cudaStream_t stream, Search search) {
  return std::make_unique<CublasLt>(stream, search);
}
