#include "pirc-run/RunMain.h"

int main(int argc, char **argv) { return pirc::runMain(argc, argv); }
