#ifndef PIRC_TOOLS_PIRC_RUN_REPORT_H
#define PIRC_TOOLS_PIRC_RUN_REPORT_H

#include "pirc/API/Inspect.h"
#include "pirc/API/Quantize.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/JSON.h"

namespace pirc {

/// What a run has to say, as text or as JSON.
class Report {
public:
  explicit Report(bool asJson) : asJson(asJson) {}

  void addInfo(const internal::ModelInfo &info);
  void addOutputs(llvm::ArrayRef<TensorSpec> specs,
                  llvm::ArrayRef<Tensor> outputs);
  void addBenchmark(std::vector<double> milliseconds);
  void addProfile(llvm::ArrayRef<internal::ProfileEntry> entries);
  /// After `addProfile`.
  void addBound(llvm::ArrayRef<internal::Parallelism> entries, int threads);
  void addPlans(const internal::PlanProfile &plans);
  void addVerification(const internal::Verification &verification);
  void addQuantization(internal::QuantizeReport report);

  void print(llvm::raw_ostream &os);

private:
  bool asJson;
  std::string text;
  llvm::json::Object json;
};

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_RUN_REPORT_H
