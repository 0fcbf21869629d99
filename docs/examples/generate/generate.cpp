// Continues a prompt with a language model, taking the likeliest token each
// time. The key-value cache never leaves the device.
//
//   python prepare.py distilbert/distilgpt2 "The quick brown fox" FOLDER
//   generate FOLDER 20
#include <graphc/graphc.hpp>

#include <algorithm>
#include <iostream>

namespace gc = graphc;

namespace {

/// Each row of `pieces` has the bytes of a token, and then zeros.
void print(const gc::Array &pieces, std::int64_t token) {
  std::int64_t width = pieces.shape()[1];
  // Some models have more rows of logits than there are tokens.
  if (token >= pieces.shape()[0])
    return;
  const std::uint8_t *first = pieces.data<std::uint8_t>() + token * width;
  std::cout << std::string(first, std::find(first, first + width, 0))
            << std::flush;
}

void generate(const std::string &folder, std::int64_t count) {
  gc::Array prompt = gc::loadNpy(folder + "/prompt.npy");
  gc::Array pieces = gc::loadNpy(folder + "/pieces.npy");
  for (std::int64_t token : prompt.toVector<std::int64_t>())
    print(pieces, token);

  // One program reads the prompt, and with this range one makes all the rest.
  gc::ModelOptions options;
  options.dims["past"] = {1, prompt.size() + count};
  gc::Model model = gc::Model::load(folder + "/model.onnx", options);

  // The inputs are the tokens and the cache, and the outputs are the logits and
  // the longer cache, so each step's outputs are nearly the next one's inputs.
  std::vector<gc::Tensor> state(model.inputs().size(),
                                gc::tensor(gc::loadNpy(folder + "/empty.npy")));
  state[0] = gc::tensor(prompt);
  for (std::int64_t i = 0; i < count; ++i) {
    state = model(std::move(state));
    state[0] = gc::argmax(std::move(state[0]), -1);
    print(pieces, gc::read(state[0]).item<std::int64_t>());
  }
  std::cout << "\n";
  gc::Stats stats = gc::stats();
  std::cerr << stats.readbacks << " tensors read, " << stats.compiles
            << " programs compiled\n";
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 3) {
    std::cerr << "Usage: generate FOLDER COUNT\n";
    return 2;
  }
  generate(argv[1], std::stoll(argv[2]));
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
