// Draws a disc, and asks docs/examples/shapes what it is.  usage: classify
// MODEL

#include "pirc/Model.h"

#include <algorithm>
#include <cmath>
#include <iostream>

int main(int argc, char **argv) {
  constexpr int kSide = 32;
  std::vector<float> image;
  for (int y = 0; y < kSide; ++y)
    for (int x = 0; x < kSide; ++x)
      image.push_back(std::hypot(x - 16, y - 16) < 8 ? 1 : 0);

  try {
    pirc::Model model = pirc::Model::load(argc > 1 ? argv[1] : "");
    pirc::Session session = model.session();
    pirc::Tensor scores = session.run(
        {{"image", {pirc::DType::F32, {1, 1, kSide, kSide}, image.data()}}})[0];
    const float *first = scores.as<float>();
    std::array names{"disc", "square", "ring", "cross"};
    std::cout << names.at(
                     std::max_element(first, first + scores.numElements()) -
                     first)
              << '\n';
  } catch (const pirc::Error &error) {
    std::cerr << "refused: " << error.what() << '\n';
    return 1;
  }
}
