#include "SquaredRelu.h"

int main(int argc, char **argv) {
  registerSquaredRelu();
  return pirc::optMain(argc, argv);
}
