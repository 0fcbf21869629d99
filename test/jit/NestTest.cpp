// What may pass into and out of a function under jit.
#include "test/jit/Fixture.h"

namespace {

struct Layer {
  Tensor weight, bias;
  int power = 1;

  template <typename F>
  void visit(F &&f) {
    f("weight", weight), f("bias", bias), f("power", power);
  }
};

TEST_F(Jit, MapsAndStructsPassThrough) {
  using Layers = std::map<std::string, Layer>;
  int traces = 0;
  auto function = gc::jit([&](Layers layers, Tensor gain) {
    ++traces;
    for (auto &[name, layer] : layers)
      layer.weight = layer.weight * gain * layer.power * int(name.size());
    return layers;
  });
  Tensor x = counting({2}, 1);
  Layers result = function(Layers{{"a", {x, {}, 2}}, {"bc", {x, x, 3}}}, 10);
  expectValues(gc::read(result["a"].weight), {2}, {20, 40});
  expectValues(gc::read(result["bc"].weight), {2}, {60, 120});
  expectValues(gc::read(result["bc"].bias), {2}, {1, 2});
  EXPECT_FALSE(result["a"].bias.isDefined());
  EXPECT_EQ(result["bc"].power, 3);

  function(result, 5);
  EXPECT_EQ(traces, 1);
  // Another key, another plain member, and the bias in the other layer.
  function(Layers{{"b", {x, {}, 2}}, {"bc", {x, x, 3}}}, 10);
  function(Layers{{"a", {x, {}, 1}}, {"bc", {x, x, 3}}}, 10);
  function(Layers{{"a", {x, x, 2}}, {"bc", {x, {}, 3}}}, 10);
  EXPECT_EQ(traces, 4);
}

TEST_F(Jit, TracesAreFoundByTheCallersStructure) {
  gc::Traces traces;
  int calls = 0;
  auto function = [&](gc::Flat given) {
    ++calls;
    Tensor scaled = given.tensors[0] * int(given.structure.size());
    return gc::Flat{{scaled}, given.structure + "!"};
  };
  for (std::string key : {"a", "bc", "a"}) {
    gc::Flat result = traces.call({{counting({1}, 3)}, key}, function);
    EXPECT_EQ(result.structure, key + "!");
    expectValues(gc::read(result.tensors[0]), {1}, {3.0 * double(key.size())});
  }
  EXPECT_EQ(calls, 2);
}

} // namespace
