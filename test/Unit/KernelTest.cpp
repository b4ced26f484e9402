#include "Files.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Meta/Steps.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Random.h"

#include <sys/mman.h>

using namespace pirc;

TEST(Registry, EveryOpHasAKernelForEveryDTypeThatItTakes) {
  for (const OpSchema *op : builtinSchemas()) {
    EXPECT_EQ(builtinKernels().kernelsOf(*op).empty(),
              op->has(OpFlag::Decomposed))
        << op->name;
    auto data = std::ranges::find(op->operands, Role::Data, &OperandSpec::role);
    if (op->has(OpFlag::Decomposed) || data == op->operands.end())
      continue;
    // Quantisation is done in f32.
    if (data->dtypes.overlaps(kFloat) && op->step != StepKind::RoundToU8)
      for (DType dtype : kFloat.members())
        EXPECT_TRUE(data->dtypes.contains(dtype))
            << message(op->name, " refuses ", dtype);
    for (DType taken : data->dtypes.members()) {
      // Complex arithmetic is decomposed, and Ops/completeness.py wants a test
      // of each.
      if (kComplex.contains(taken) && !op->has(OpFlag::MovesData))
        continue;
      DType dtype = taken;
      while (dtype != DType::None &&
             !builtinKernels().find(*op, Backend::Cpu, dtype))
        dtype = widerType(dtype);
      EXPECT_NE(dtype, DType::None) << message(op->name, " in ", taken);
    }
  }
}

TEST(Registry, RefusesADuplicateKey) {
  KernelRegistry registry;
  const OpSchema *op = builtinSchemas().front();
  registry.add({op, Backend::Cpu, kFloat});
  registry.add({op, Backend::Simd, kFloat});
  EXPECT_THROW(registry.add({op, Backend::Cpu, {DType::F32}}), Error);
}

/// A tensor that ends, or starts, at a page which may not be touched.
static Tensor guarded(DType dtype, const Dims &shape, bool atEnd) {
  Tensor tensor{{dtype, shape}};
  size_t page = getpagesize(), room = roundUp(tensor.numBytes(), page);
  auto *base = static_cast<char *>(mmap(nullptr, room + 2 * page, PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(base + page, room, PROT_READ | PROT_WRITE);
  tensor.owner = {base, [=](void *) { munmap(base, room + 2 * page); }};
  tensor.data = base + page + (atEnd ? room - tensor.numBytes() : 0);
  for (int64_t i = 0; i < tensor.numElements(); ++i)
    store(tensor, i,
          (uniformAt(shape.size(), i) - 0.5) * (sizeOf(dtype) == 1 ? 255 : 1));
  return tensor;
}

using Attributes = std::map<std::string_view, AttrValue>;

static const OpSchema &schemaNamed(std::string_view name) {
  std::vector schemas = builtinSchemas();
  return **std::ranges::find(schemas, name, &OpSchema::name);
}

static std::vector<AttrValue> attrsOf(const OpSchema &op,
                                      const Attributes &settings) {
  std::vector<AttrValue> attrs;
  for (const AttrSpec &spec : op.attrs)
    attrs.push_back(spec.name == "data_format"     ? AttrValue("NHWC")
                    : settings.contains(spec.name) ? settings.at(spec.name)
                                                   : spec.makeDefault());
  return attrs;
}

/// Runs the op's Highway kernel between guard pages, beside its portable one.
/// Each list of operands takes `listed` of the shapes.
static void compare(std::string_view name, const std::vector<Dims> &shapes,
                    const Attributes &settings = {}, Dims list = {},
                    int listed = 0, std::vector<Step> steps = {},
                    Algorithm algorithm = Algorithm::Direct) {
  const OpSchema &op = schemaNamed(name);
  std::vector<AttrValue> attrs = attrsOf(op, settings);
  for (auto [dtype, atEnd] : {std::pair(DType::F32, false),
                              {DType::F32, true},
                              {DType::BF16, false},
                              {DType::BF16, true}}) {
    std::vector<Tensor> held, wide;
    std::vector<int32_t> groups;
    size_t next = 0;
    for (const OperandSpec &spec : op.operands) {
      bool isList = spec.role == Role::Shape && spec.arity == Arity::One;
      groups.push_back(
          spec.arity == Arity::List ? listed : isList || next < shapes.size());
      for (int i = 0; i < groups.back(); ++i) {
        held.push_back(
            isList ? Tensor::borrow({DType::I64, {list.size()}, list.begin()})
                   : guarded(isData(spec.role) ? dtype : DType::F32,
                             shapes[next++], atEnd));
        wide.push_back(isList ? held.back()
                              : convertTensor(held.back(), DType::F32));
      }
    }
    for (; next < shapes.size(); ++next)
      wide.push_back(convertTensor(
          held.emplace_back(guarded(dtype, shapes[next], atEnd)), DType::F32));
    std::vector<TensorView> operands(wide.begin(), wide.end()),
        results(op.results.size());
    ThreadPool threads(2);
    KernelContext context(threads);
    Call call{&op, attrs, groups, operands, results, &context, steps};
    Tensor want = evaluate(builtinKernels(), call).front(),
           got = guarded(dtype, want.shape, atEnd);
    std::ranges::copy(held, operands.begin());
    results[0] = got;
    const KernelDef &kernel = *builtinKernels().find(op, Backend::Simd, dtype);
    call.algorithm = algorithm;
    ASSERT_FALSE(kernel.declines(call));
    kernel.create(call)->run(call);
    EXPECT_TRUE(test::isClose(convertTensor(got, DType::F32), want,
                              dtype == DType::F32 ? 1e-4 : 1e-2))
        << message(name, " of ", operands[0]);
  }
}

TEST(SimdKernels, StayWithinTheirTensors) {
  using List = std::vector<int64_t>;
  for (int64_t c : {1, 2, 3, 8, 13, 33, 70}) {
    Dims image{2, 5, 19, c};
    for (int64_t size : {1, 3, 5}) {
      for (int64_t stride : {1, 2}) {
        Attributes window{{"strides", List(2, stride)},
                          {"paddings", List(2, size / 2)}};
        Dims result{2, 4 / stride + 1, 18 / stride + 1, c};
        compare("fused_conv2d", {image, {c, c, size, size}, {c}, result},
                window);
        if (stride == 1 && size > 1)
          compare("fused_conv2d", {image, {c, c, size, size}, {c}, result, {c}},
                  window, {}, 0, {{StepKind::ElementwisePrelu, 0, 1}},
                  Algorithm::Winograd);
        compare("pool2d", {image}, window, {size, size});
        window["groups"] = c;
        compare("fused_conv2d", {image, {c, 1, size, size}, {c}, result},
                window);
      }
    }
    compare("fused_conv2d_sum",
            {{2, 4, 18, c},
             {2, 2, 6, c},
             {2, 4, 18, 2},
             {3, 3, c, c},
             {2, 3, 3, c, c},
             {3, 3, c, 2},
             {c},
             {2, 4, 18, c}},
            {{"scales", List{1, 1, 2, 3, 1, 1}}, {"paddings", List(2, 1)}}, {},
            3);
    compare("fused_attention",
            {{2, 7, 3, c}, {2, c, 3, c}, {2, c, 3, c}, {7, c}},
            {{"layout", "BSHD"}});
    compare("fused_add_layer_norm", {{3, c}, {c}, {c}, {c}});
    compare("fused_matmul", {{7, c}, {c, c}, {c}, {7, c}}, {}, {}, 0,
            {{StepKind::Gelu}});
    // The last operand is the step's.
    compare("fused_matmul", {{7, c}, {c, c}, {c}, {7, c}, {c}}, {}, {}, 0,
            {{StepKind::ElementwisePrelu, 0, 1}});
    compare("matmul", {{2, 7, c}, {2, c, c}}, {{"transpose_y", true}});
    compare("multiply", {image, {c}});
    compare("hardswish", {image});
    compare("softmax", {image});
    compare("max", {{3, c + 16}}, {}, {1});
    compare("softmax", {image}, {{"axis", int64_t{1}}});
    compare("sum", {image}, {}, {3});
    compare("group_norm", {image, {c}, {c}}, {{"groups", c}});
    compare("bicubic_interp", {image}, {{"scale", std::vector(2, 1.5)}});
    compare("fused_conv2d", {{2, 5, 19, 2 * c}, {2 * c, c, 3, 3}},
            {{"groups", int64_t{2}}});
    compare("matmul", {{2, 1, c}, {2, c, c}}, {{"transpose_y", c % 2 == 0}});
    compare("fused_attention", {{2, 1, 3, c}, {2, c, 3, c}, {2, c, 3, c}},
            {{"layout", "BSHD"}});
    compare("mean", {image}, {}, {1, 2});
    compare("layer_norm", {{3, c}, {c}, {c}});
    compare("nearest_interp", {image}, {{"scale", std::vector(2, 1.5)}});
    compare("bilinear_interp", {image}, {{"scale", std::vector(2, 1.5)}});
  }
}

/// `shapes` are those of the levels and the weights.
static void compareIntegers(std::string_view name,
                            const std::array<Dims, 2> &shapes, int64_t channels,
                            const Attributes &settings) {
  const OpSchema &op = schemaNamed(name);
  std::vector<AttrValue> attrs = attrsOf(op, settings);
  for (bool atEnd : {false, true}) {
    std::vector held{guarded(DType::U8, shapes[0], atEnd),
                     guarded(DType::I8, shapes[1], atEnd),
                     guarded(DType::F32, {channels}, atEnd),
                     guarded(DType::U8, {channels}, atEnd)};
    std::vector<int32_t> groups(op.operands.size());
    std::fill_n(groups.begin(), held.size(), 1);
    std::vector<TensorView> operands(held.begin(), held.end()), results(1);
    ThreadPool threads(2);
    KernelContext context(threads);
    Call call{&op, attrs, groups, operands, results, &context};
    Tensor want = evaluate(builtinKernels(), call).front(),
           got = guarded(DType::F32, want.shape, atEnd);
    results[0] = got;
    builtinKernels()
        .find(op, Backend::Simd, DType::F32)
        ->create(call)
        ->run(call);
    EXPECT_TRUE(test::isClose(got, want, 1e-6))
        << message(name, " of ", operands[0]);
  }
}

TEST(SimdKernels, IntegerOnesStayWithinTheirTensors) {
  for (int64_t c : {1, 2, 3, 8, 13, 33, 70}) {
    Dims image{2, 5, 19, c};
    compareIntegers("quantized_matmul", {{{7, c}, {c, c}}}, c, {});
    for (int64_t size : {1, 3, 5})
      for (int64_t stride : {1, 2})
        for (int64_t groups : {int64_t{1}, c})
          compareIntegers("quantized_conv2d",
                          {{image, {c, c / groups, size, size}}}, c,
                          {{"strides", std::vector(2, stride)},
                           {"paddings", std::vector(2, size / 2)},
                           {"groups", groups}});
  }
}
