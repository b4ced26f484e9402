#include "pirc/Compiler.h"

int main(int argc, char **argv) { return pirc::optMain(argc, argv); }
