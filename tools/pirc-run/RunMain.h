#ifndef PIRC_TOOLS_PIRC_RUN_RUNMAIN_H
#define PIRC_TOOLS_PIRC_RUN_RUNMAIN_H

namespace pirc {

/// As in pirc/Compiler.h, for a tool that links only the runtime.
int runMain(int argc, char **argv);

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_RUN_RUNMAIN_H
