// sweep MODEL FOLDER COUNT: runs one `Model` on x0.npy, x1.npy, ... of the
// folder, writes y0.npy, y1.npy, ..., and prints how often it compiled.
#include <graphc/graphc.hpp>

#include <iostream>

namespace gc = graphc;

int main(int argc, char **argv) try {
  if (argc != 4)
    return 2;
  gc::Model model = gc::Model::load(argv[1]);
  for (int i = 0, count = std::stoi(argv[3]); i < count; ++i) {
    auto path = [&](const char *name) {
      return std::string(argv[2]) + name + std::to_string(i) + ".npy";
    };
    gc::Tensor x = gc::tensor(gc::loadNpy(path("/x")));
    gc::saveNpy(path("/y"), gc::read(model({x})[0]));
  }
  std::cout << gc::stats().compiles << "\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
