// The tables and accessors that ODS generates for every family. The headers
// are the vocabulary of the rules that ODS records spell out.

#include "pirc/Meta/Attention.h"
#include "pirc/Meta/ConvSum.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/Matmul.h"
#include "pirc/Meta/Norm.h"
#include "pirc/Meta/Resize.h"
#include "pirc/Meta/Training.h"
#include "pirc/Meta/Window.h"
#include "pirc/Support/Elements.h"

#include "pirc/Meta/Schemas.cpp.inc"
