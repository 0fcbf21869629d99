// Uses the public APIs as a program would that wants to survive.
//
//   fault-driver SCENARIO PATH [PLAN...]
//
// The scenario runs once for each plan of FaultyVulkan.h. A failed call is
// printed and repeated, and after a loss all starts again on a new device. A
// wrong number ends the program.
#include "test/faults/FaultyVulkan.h"

#include <graphc/graphc.hpp>
#include <graphc/runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace gc = graphc;
using gc::Tensor;
using Floats = std::vector<float>;
using Tensors = std::vector<Tensor>;

namespace {

#define REQUIRE(condition) require(condition, #condition, __LINE__)
void require(bool condition, const char *text, int line) {
  if (condition)
    return;
  std::fprintf(stderr, "line %d: %s does not hold\n", line, text);
  std::_Exit(3);
}

std::string path;
const Floats kInput{1, 0, 3};

struct Lost {};

void notice(const char *message) {
  std::fprintf(stderr, "error: %s\n", message);
  faults::heal();
}

template <typename Work>
bool throwsLoss(Work work) {
  try {
    work();
  } catch (const gc::Error &error) {
    return std::string(error.what()).find("was lost") != std::string::npos;
  }
  return false;
}

/// What `work` gives, at the second try if need be.
template <typename Work>
auto attempt(Work work) {
  gc::Device device;
  try {
    return work();
  } catch (const gc::Error &error) {
    notice(error.what());
  }
  if (!device.isLost())
    return work();
  gc::DeviceScope scope(device);
  REQUIRE(throwsLoss(work));
  REQUIRE(throwsLoss([&] { device.synchronize(); }));
  REQUIRE(throwsLoss([&] { gc::tensor(kInput); }));
  throw Lost();
}

Tensor upload() {
  return attempt([] { return gc::tensor(kInput); });
}

Floats valuesOf(const Tensor &tensor) {
  return attempt([&] { return gc::read(tensor).toVector<float>(); });
}

void reads() {
  Tensor x = upload(), y = x * 2 + 1;
  REQUIRE(valuesOf(y) == Floats({3, 1, 7}));
  attempt([] { gc::Device().trimMemory(); });
  REQUIRE(valuesOf(x * 3 + 2) == Floats({5, 2, 11}));
}

/// Steps that work in place, with their results in flight together.
void futures() {
  auto step = gc::jit([](Tensor x) { return x + 1; });
  Tensor x = upload();
  std::vector<gc::Future<gc::Array>> results;
  for (int i = 0; i < 3; ++i) {
    x = step(std::move(x));
    results.push_back(attempt([&] { return gc::readAsync(x); }));
    results.back().ready();
  }
  for (float i : {2, 1, 3})
    REQUIRE(attempt([&] { return results[i - 1].get().toVector<float>(); }) ==
            Floats({1 + i, i, 3 + i}));
  attempt([] { gc::Device().synchronize(); });
}

/// Uploads and kernels that follow others, with no wait in between.
void uploads() {
  Tensor total = upload() + 1;
  gc::eval(total);
  gc::eval(total = total + upload());
  gc::Future<gc::Array> early = gc::readAsync(total);
  gc::eval(total = total * 2);
  gc::eval(total = total + 1);
  REQUIRE(valuesOf(total) == Floats({7, 3, 15}));
  REQUIRE(early.get().toVector<float>() == Floats({3, 1, 7}));
}

/// Each step halves the weights. One that is lost or taken twice shows.
void training() {
  auto objective = [](gc::Layers net, Tensors) {
    Tensor w = net.state().parameters.at("w");
    return Tensors{gc::sum(w * w)};
  };
  gc::TrainingState state{{{"w", upload()}}};
  gc::Trainer trainer =
      attempt([&] { return gc::Trainer(objective, state, {gc::Sgd()}); });
  state = {};
  for (float loss : {10.0f, 2.5f})
    REQUIRE(valuesOf(attempt([&] { return trainer.step({}, 0.25)[0]; })) ==
            Floats{loss});
  REQUIRE(valuesOf(trainer.state().parameters.at("w")) ==
          Floats({0.25, 0, 0.75}));
}

/// The model multiplies by 2, 3 and 4, and waits to count the nonzero results.
void model() {
  static const gc::Model loaded = gc::Model::load(path);
  Tensor x = upload();
  Tensors outputs = attempt([&] { return loaded({x}); });
  REQUIRE(valuesOf(outputs[0]) == Floats({2, 0, 12}));
  REQUIRE(valuesOf(outputs[1]) == Floats({0, 2}));
}

void tuning() {
  std::filesystem::remove_all(std::getenv("GRAPHC_CACHE_DIR"));
  gc::setTuning(true);
  REQUIRE(valuesOf(gc::sum(upload())) == Floats{4});
}

/// The same model through the C API.
void embedded() {
  graphc_module *module = nullptr;
  graphc_device *device = nullptr;
  graphc_program *program = nullptr;
  std::shared_ptr<void> cleanUp(nullptr, [&](void *) {
    graphc_device_destroy(device);
    graphc_module_destroy(module);
    graphc_program_destroy(program);
  });
  auto call = [](auto function, auto... arguments) {
    if (function(arguments...) == GRAPHC_OK)
      return;
    std::string message = graphc_last_error();
    notice(message.c_str());
    graphc_status again = function(arguments...);
    // Opening again makes another device.
    if (again == GRAPHC_DEVICE_FAILURE &&
        message.find("was lost") != message.npos)
      throw Lost();
    REQUIRE(again == GRAPHC_OK);
  };
  call(graphc_module_open, path.c_str(), &module);
  call(graphc_device_open, "", &device);
  call(graphc_program_create, device, module, 1, &program);
  int64_t extent = 3;
  for (const Floats &x : {kInput, Floats{0, 5, 1}}) {
    graphc_host_tensor input{{GRAPHC_F32, 1, &extent}, x.data()}, outputs[2];
    call(graphc_program_run, program, &input, 1, outputs, 2);
    const auto *y = static_cast<const float *>(outputs[0].data);
    REQUIRE(Floats(y, y + 3) == Floats({2 * x[0], 3 * x[1], 4 * x[2]}));
    REQUIRE(outputs[1].type.shape[1] == 2);
  }
}

void onNewDevice(void (*scenario)()) {
  gc::DeviceScope scope(gc::Device::create());
  scenario();
}

/// Needs a plan that loses the device.
void onDefaultDevice() {
  Tensor old = upload();
  REQUIRE(throwsLoss([&] { gc::read(old + 1); }));
  REQUIRE(old.device().isLost() && !gc::Device().isLost());
  REQUIRE(throwsLoss([&] { return upload() + old; }));
  reads();
}

/// A failure to write is the program's own.
int save(const std::string &kind) try {
  Floats values(50000, 1.5);
  gc::Array array(values.data(), gc::DType::F32, {std::ssize(values)});
  if (kind == "npy")
    gc::saveNpy(path, array);
  else
    gc::saveCheckpoint(path, {.metadata = {{"note", std::string(50000, 'x')}}});
  return 0;
} catch (const gc::Error &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

} // namespace

int main(int argc, char **argv) {
  REQUIRE(argc >= 3);
  std::string name = argv[1];
  path = argv[2];
  if (name == "npy" || name == "checkpoint")
    return save(name);
  const std::map<std::string, void (*)()> scenarios{
      {"reads", reads},    {"futures", futures},   {"training", training},
      {"model", model},    {"embedded", embedded}, {"tuning", tuning},
      {"uploads", uploads}};
  for (int i = 3; i < argc; ++i) {
    std::fprintf(stderr, "plan: %s\n", argv[i]);
    faults::plan(argv[i]);
    try {
      name == "default" ? onDefaultDevice() : onNewDevice(scenarios.at(name));
    } catch (const Lost &) {
      onNewDevice(scenarios.at(name));
    }
    faults::report();
  }
}
