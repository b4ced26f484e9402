#ifndef SQUAREDRELU_H
#define SQUAREDRELU_H

#include "pirc/Compiler.h"

void registerSquaredRelu();

#endif // SQUAREDRELU_H
