#ifndef PIRC_SUPPORT_FUNCTIONREF_H
#define PIRC_SUPPORT_FUNCTIONREF_H

#include <type_traits>
#include <utility>

namespace pirc {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed, and so never allocates. The run-time layers
/// include no LLVM header, which rules out `llvm::function_ref`.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
public:
  template <class Callable>
    requires std::is_invocable_r_v<Result, const Callable &, Args...>
  FunctionRef(const Callable &callable)
      : callable(&callable), invoke([](const void *self, Args... args) {
          return static_cast<Result>((*static_cast<const Callable *>(self))(
              std::forward<Args>(args)...));
        }) {}

  Result operator()(Args... args) const {
    return invoke(callable, std::forward<Args>(args)...);
  }

private:
  const void *callable;
  Result (*invoke)(const void *, Args...);
};

} // namespace pirc

#endif // PIRC_SUPPORT_FUNCTIONREF_H
