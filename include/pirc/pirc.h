/* pirc's C interface. Tensors are DLPack's, dense and row-major.
 *
 * A function that can fail returns null, or an error that the caller frees.
 * Threads may share a model; a session is for one thread at a time. */

#ifndef PIRC_PIRC_H
#define PIRC_PIRC_H

#include "dlpack/dlpack.h"
#include "pirc/Support/Export.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct PircError PircError;
typedef struct PircModel PircModel;
typedef struct PircSession PircSession;

PIRC_API const char *pircErrorMessage(const PircError *error);
PIRC_API void pircErrorFree(PircError *error);

/* `options` is null, or pairs of names and values that end with a null:
 *   const char *options[] = {"device", "cuda", "precision", "f16", NULL};
 * The names are device, precision, threads, opt-level, weights, memory-limit
 * (in bytes), and tf32, tune, cuda-graphs and cpu-fallback (0 or 1). The name
 * shape may come once for each input, and replaces its declared shape:
 * "x=-1x3x32x-1". For 16 bits there are amp-level (O1 or O2), and amp-white and
 * amp-black, which list ops or layers: "softmax,/Head/Conv2D_1". */
PIRC_API PircError *pircModelLoad(const char *path, const char *const *options,
                                  PircModel **model);
/* The program is in any format. `weights`, a .pdiparams, may be empty. Neither
 * is needed once this returns. */
PIRC_API PircError *
pircModelLoadFromMemory(const void *program, size_t programSize,
                        const void *weights, size_t weightsSize,
                        const char *const *options, PircModel **model);
/* Its sessions keep working. */
PIRC_API void pircModelFree(PircModel *model);

/* An input or an output. Sizes that may vary are -1. */
typedef struct {
  const char *name;
  DLDataType dtype;
  int32_t rank;
  const int64_t *shape;
} PircSpec;

/* The lists belong to the model. */
PIRC_API const PircSpec *pircModelInputs(const PircModel *model, size_t *count);
PIRC_API const PircSpec *pircModelOutputs(const PircModel *model,
                                          size_t *count);

PIRC_API PircError *pircSessionCreate(const PircModel *model,
                                      PircSession **session);
PIRC_API void pircSessionFree(PircSession *session);

/* Inputs and outputs are in the model's order. Inputs are only read, on the
 * host or on the model's GPU. Each output is the caller's to delete, and is on
 * `outputDevice`: kDLCPU, or kDLCUDA for a GPU model. */
PIRC_API PircError *pircSessionRun(PircSession *session, const DLTensor *inputs,
                                   size_t inputCount,
                                   DLManagedTensorVersioned **outputs,
                                   size_t outputCount,
                                   DLDeviceType outputDevice);
/* Copies the results into the caller's buffers. Each has the output's dtype and
 * rank, and at least its number of elements; its shape is then overwritten. If
 * one does not fit, none is written. */
PIRC_API PircError *pircSessionRunInto(PircSession *session,
                                       const DLTensor *inputs,
                                       size_t inputCount, DLTensor *outputs,
                                       size_t outputCount);

#ifdef __cplusplus
}
#endif

#endif /* PIRC_PIRC_H */
