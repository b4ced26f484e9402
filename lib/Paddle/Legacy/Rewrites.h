// The translations of old ops that changed more than their names.

#ifndef PIRC_LIB_PADDLE_LEGACY_REWRITES_H
#define PIRC_LIB_PADDLE_LEGACY_REWRITES_H

#include "Draft.h"

namespace pirc::paddle::legacy::rewrite {

// RewriteMath.cpp
void elementwise(Draft &op);
void scale(Draft &op);
void pow(Draft &op);
void relu6(Draft &op);
void softRelu(Draft &op);
void swish(Draft &op);
void hardSwish(Draft &op);
void reduce(Draft &op);
void reduceSum(Draft &op);
void mul(Draft &op);
void fc(Draft &op);
void matmul(Draft &op);
void dot(Draft &op);
void matrixRank(Draft &op);
void batchNorm(Draft &op);
void rnn(Draft &op);
void quantizeLinear(Draft &op);

// RewriteTensors.cpp
void identity(Draft &op);
void assertion(Draft &op);
void fillConstant(Draft &op);
void fillBatchSizeLike(Draft &op);
void assignValue(Draft &op);
void range(Draft &op);
void flatten(Draft &op);
void split(Draft &op);
void slice(Draft &op);
void stridedSlice(Draft &op);
void setValue(Draft &op);
void crop(Draft &op);
void expandAs(Draft &op);
void lookupTable(Draft &op);
void oneHot(Draft &op);
void oneHotV2(Draft &op);
void repeatInterleave(Draft &op);
void triangle(Draft &op);
void unique(Draft &op);
void join(Draft &op);
void arrayWrite(Draft &op);
void arrayRead(Draft &op);
void arrayLength(Draft &op);
void arrayToTensor(Draft &op);

// RewriteImages.cpp
void interpolate(Draft &op);
void pad2d(Draft &op);
void pool3d(Draft &op);
void multiclassNms(Draft &op);

// RewriteRetired.cpp
void cosSim(Draft &op);
void gruUnit(Draft &op);
void padConstantLike(Draft &op);
void spaceToDepth(Draft &op);
void densityPriorBox(Draft &op);

} // namespace pirc::paddle::legacy::rewrite

#endif // PIRC_LIB_PADDLE_LEGACY_REWRITES_H
