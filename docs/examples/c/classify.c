/* Draws a disc, and asks docs/examples/shapes what it is.  usage: classify
 * MODEL */

#include "pirc/pirc.h"

#include <stdio.h>
#include <stdlib.h>

enum { Side = 32, Classes = 4 };

static void check(PircError *error) {
  if (!error)
    return;
  fprintf(stderr, "refused: %s\n", pircErrorMessage(error));
  pircErrorFree(error);
  exit(1);
}

int main(int argc, char **argv) {
  float image[Side][Side], scores[Classes];
  for (int y = 0; y < Side; ++y)
    for (int x = 0; x < Side; ++x)
      image[y][x] = (x - 16) * (x - 16) + (y - 16) * (y - 16) < 64 ? 1 : 0;

  const char *options[] = {"threads", "2", NULL};
  PircModel *model;
  PircSession *session;
  check(pircModelLoad(argc > 1 ? argv[1] : "", options, &model));
  check(pircSessionCreate(model, &session));

  int64_t imageShape[] = {1, 1, Side, Side}, scoresShape[] = {1, Classes};
  DLTensor input = {image,      {kDLCPU, 0}, 4, {kDLFloat, 32, 1},
                    imageShape, NULL,        0};
  DLTensor output = {scores,      {kDLCPU, 0}, 2, {kDLFloat, 32, 1},
                     scoresShape, NULL,        0};
  check(pircSessionRunInto(session, &input, 1, &output, 1));
  printf("a disc, with a probability of %.1f\n", scores[0]);

  pircSessionFree(session);
  pircModelFree(model);
}
