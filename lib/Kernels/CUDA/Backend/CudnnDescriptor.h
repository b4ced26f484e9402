// An object of cuDNN's graph interface.

#ifndef PIRC_LIB_KERNELS_CUDA_BACKEND_CUDNNDESCRIPTOR_H
#define PIRC_LIB_KERNELS_CUDA_BACKEND_CUDNNDESCRIPTOR_H

#include "Backend.h"

#include <cudnn.h>

namespace pirc::cuda {

inline void verify(cudnnStatus_t status) {
  require(status == CUDNN_STATUS_SUCCESS,
          "cuDNN: ", cudnnGetErrorString(status));
}

template <class T>
constexpr cudnnBackendAttributeType_t tagOf() {
  return std::is_same_v<T, int64_t>           ? CUDNN_TYPE_INT64
         : std::is_same_v<T, char>            ? CUDNN_TYPE_CHAR
         : std::is_same_v<T, bool>            ? CUDNN_TYPE_BOOLEAN
         : std::is_same_v<T, float>           ? CUDNN_TYPE_FLOAT
         : std::is_same_v<T, double>          ? CUDNN_TYPE_DOUBLE
         : std::is_same_v<T, void *>          ? CUDNN_TYPE_VOID_PTR
         : std::is_same_v<T, cudnnHandle_t>   ? CUDNN_TYPE_HANDLE
         : std::is_same_v<T, cudnnDataType_t> ? CUDNN_TYPE_DATA_TYPE
         : std::is_same_v<T, cudnnConvolutionMode_t>
             ? CUDNN_TYPE_CONVOLUTION_MODE
         : std::is_same_v<T, cudnnPointwiseMode_t>  ? CUDNN_TYPE_POINTWISE_MODE
         : std::is_same_v<T, cudnnNanPropagation_t> ? CUDNN_TYPE_NAN_PROPOGATION
         : std::is_same_v<T, cudnnBackendHeurMode_t> ? CUDNN_TYPE_HEUR_MODE
         : std::is_same_v<T, cudnnBackendNumericalNote_t>
             ? CUDNN_TYPE_NUMERICAL_NOTE
         : std::is_same_v<T, cudnnBackendBehaviorNote_t>
             ? CUDNN_TYPE_BEHAVIOR_NOTE
             : throw "cuDNN has no attribute of this type";
}

/// Copies share the object, which keeps alive those that it refers to.
class Descriptor {
public:
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t created = nullptr;
    verify(cudnnBackendCreateDescriptor(type, &created));
    object = {created, cudnnBackendDestroyDescriptor};
  }

  cudnnBackendDescriptor_t get() const { return object.get(); }

  template <class T>
  Descriptor &setList(Name name, std::span<const T> values) {
    constexpr cudnnBackendAttributeType_t kTag = tagOf<T>();
    verify(cudnnBackendSetAttribute(get(), name, kTag, std::ssize(values),
                                    static_cast<const void *>(values.data())));
    return *this;
  }
  template <class T>
  Descriptor &set(Name name, const T &value) {
    return setList<T>(name, {&value, 1});
  }
  Descriptor &set(Name name, const Descriptor &other) {
    return set(name, std::vector{other});
  }
  Descriptor &set(Name name, const std::vector<Descriptor> &others) {
    parts.insert(parts.end(), others.begin(), others.end());
    verify(cudnnBackendSetAttribute(
        get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(others),
        static_cast<const void *>(handlesOf(others).data())));
    return *this;
  }

  /// False if cuDNN does not support what was set.
  bool tryToFinalize() const {
    return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS;
  }
  Descriptor finalized() const {
    verify(cudnnBackendFinalize(get()));
    return *this;
  }

  template <class T>
  std::vector<T> list(Name name, int64_t most) const {
    constexpr cudnnBackendAttributeType_t kTag = tagOf<T>();
    std::vector<T> values(most);
    verify(cudnnBackendGetAttribute(get(), name, kTag, most, &most,
                                    values.data()));
    values.resize(std::min<size_t>(most, values.size()));
    return values;
  }
  /// Empty if the object has none.
  std::string text(Name name) const {
    int64_t size = 0;
    if (cudnnBackendGetAttribute(get(), name, CUDNN_TYPE_CHAR, 0, &size,
                                 nullptr) != CUDNN_STATUS_SUCCESS)
      return "";
    std::vector<char> letters = list<char>(name, size);
    return {letters.begin(), letters.end()};
  }
  /// False if cuDNN cannot read it.
  bool trySetting(Name name, const std::string &text) const {
    return cudnnBackendSetAttribute(get(), name, CUDNN_TYPE_CHAR,
                                    std::ssize(text),
                                    text.data()) == CUDNN_STATUS_SUCCESS;
  }
  std::vector<Descriptor> children(Name name, cudnnBackendDescriptorType_t type,
                                   int64_t most) const {
    std::vector<Descriptor> found;
    found.reserve(most);
    for (int64_t i = 0; i < most; ++i)
      found.emplace_back(type).parts = {*this};
    verify(cudnnBackendGetAttribute(
        get(), name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, &most,
        static_cast<void *>(handlesOf(found).data())));
    found.erase(found.begin() + std::min(most, std::ssize(found)), found.end());
    return found;
  }

private:
  static std::vector<cudnnBackendDescriptor_t>
  handlesOf(const std::vector<Descriptor> &descriptors) {
    std::vector<cudnnBackendDescriptor_t> handles(descriptors.size());
    std::ranges::transform(descriptors, handles.begin(), &Descriptor::get);
    return handles;
  }

  std::vector<Descriptor> parts;
  std::shared_ptr<void> object;
};

} // namespace pirc::cuda

#endif // PIRC_LIB_KERNELS_CUDA_BACKEND_CUDNNDESCRIPTOR_H
