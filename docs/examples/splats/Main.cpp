// Fits 2-D Gaussian splats to a photograph, on a thread and a device of their
// own, while this thread shows the picture. docs/kernels.md describes it.
#include "Fitter.h"
#include "Screen.h"
#include "Viewer.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <filesystem>
#include <future>
#include <getopt.h>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

constexpr const char *kUsage = R"(usage: splats PHOTO [OPTION]...
  --size N        shrink the photograph's longer side to N pixels (512)
  --steps N       train for N steps (2000)
  --first N       start with N splats (1000)
  --last N        end with N splats (16000)
  --out FOLDER    where final.png goes, and frames without a window (splats-out)
  --no-window     write frames even if there is a display
  --share-device  let the viewer use the trainer's device
  --device NAME   an index or a part of a name from `graphc devices`
)";

struct Options {
  std::string photo, out = "splats-out", device;
  int size = 512, steps = 2000, first = 1000, last = 16000;
  int window = true, sharesDevice = false;
};

std::optional<Options> parse(int argc, char **argv) {
  Options o;
  int *counts[] = {&o.size, &o.steps, &o.first, &o.last};
  const option all[] = {{"size", required_argument, nullptr, 'n'},
                        {"steps", required_argument, nullptr, 'n'},
                        {"first", required_argument, nullptr, 'n'},
                        {"last", required_argument, nullptr, 'n'},
                        {"out", required_argument, nullptr, 'o'},
                        {"device", required_argument, nullptr, 'd'},
                        {"no-window", no_argument, &o.window, false},
                        {"share-device", no_argument, &o.sharesDevice, true},
                        {}};
  for (int index = 0, kind;
       (kind = getopt_long(argc, argv, "", all, &index)) != -1;) {
    std::istringstream text(kind == 'n' ? optarg : "");
    if (kind == '?' || (kind == 'n' && (!(text >> *counts[index]) ||
                                        !text.eof() || *counts[index] < 1)))
      return std::nullopt;
    if (kind == 'o' || kind == 'd')
      (kind == 'o' ? o.out : o.device) = optarg;
  }
  if (optind != argc - 1)
    return std::nullopt;
  o.photo = argv[optind];
  return o;
}

/// f32 [height, width, 3], from 0 to 1.
gc::Array loadPhoto(const std::string &path, int size) {
  int width = 0, height = 0;
  std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> file(
      stbi_load(path.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!file)
    throw std::runtime_error(path + ": " + stbi_failure_reason());
  double scale = std::min(1.0, double(size) / std::max(width, height));
  int columns = std::max(1, int(std::lround(width * scale)));
  int rows = std::max(1, int(std::lround(height * scale)));
  std::vector<stbi_uc> bytes(size_t(3) * rows * columns);
  stbir_resize_uint8(file.get(), width, height, 0, bytes.data(), columns, rows,
                     0, 3);
  std::vector<float> values(bytes.begin(), bytes.end());
  for (float &value : values)
    value /= 255;
  return {values.data(), gc::DType::F32, {rows, columns, 3}};
}

/// The count grows by equal factors, in the first half of the run.
std::int64_t splatsAt(int step, const Options &options) {
  constexpr int kGrowths = 10;
  auto stage = std::int64_t{step} * 2 * kGrowths / options.steps;
  if (stage == 0 || stage >= kGrowths)
    return stage == 0 ? options.first : options.last;
  double count = options.first * std::pow(double(options.last) / options.first,
                                          double(stage) / kGrowths);
  // A program that has seen only multiples of 8 is compiled for those alone.
  return std::int64_t(count) / 8 * 8;
}

void train(const gc::Array &photo, const gc::Device &device,
           const Options &options, Mailbox &mailbox,
           const std::atomic<bool> &stop) {
  gc::DeviceScope scope(device);
  Fitter fitter(gc::tensor(photo), options.first); // The device opens here.
  gc::Schedule rate = gc::schedules::cosine(1, options.steps, 0.05);
  std::uint64_t compiles = 0;
  Clock::time_point start;
  // The last quarter is timed, when the splats have long stopped growing.
  int step = 0, timedFrom = options.steps * 3 / 4;
  for (; step < options.steps && !stop; ++step) {
    fitter.growTo(splatsAt(step, options));
    if (step == timedFrom) {
      device.synchronize();
      start = Clock::now();
    }
    std::uint64_t before = device.stats().compiles;
    fitter.step(rate(step));
    // Either is one submit, and neither waits for the step.
    if (mailbox.isEmpty() || step + 1 == options.steps)
      mailbox.put(
          {gc::readAsync(fitter.image, fitter.loss), step + 1, fitter.count()});
    else
      gc::eval(fitter.image, fitter.loss);
    compiles += device.stats().compiles - before;
  }
  device.synchronize();
  std::chrono::duration<double, std::milli> spent = Clock::now() - start;
  if (step == options.steps)
    std::cout << "trainer on " << device.name() << ": "
              << spent.count() / (step - timedFrom) << " ms a step, compiled "
              << compiles << " times\n";
}

void reportFrames(std::vector<double> times, bool sharesDevice) {
  std::sort(times.begin(), times.end());
  std::cout << "viewer on " << (sharesDevice ? "the trainer's" : "its own")
            << " device: " << times.size() << " frames, median "
            << times[times.size() / 2] << " ms, 99th percentile "
            << times[times.size() * 99 / 100] << " ms, worst " << times.back()
            << " ms\n";
}

void run(const Options &options) {
  gc::Array photo = loadPhoto(options.photo, options.size);
  std::filesystem::create_directories(options.out);
  gc::Device trainer = gc::Device::create(options.device);
  Viewer viewer(photo, options.sharesDevice
                           ? trainer
                           : gc::Device::create(options.device));
  std::unique_ptr<Screen> screen = Screen::open(options.window, options.out);

  Mailbox mailbox;
  std::atomic<bool> stop = false;
  std::future<void> training = std::async(std::launch::async, [&] {
    train(photo, trainer, options, mailbox, stop);
  });
  try {
    constexpr std::chrono::microseconds kFrame(1'000'000 / 60);
    for (Clock::time_point next; !stop;) {
      next = Clock::now() + kFrame;
      gc::Array pixels = viewer.draw(mailbox);
      stop = !screen->show(pixels, viewer.title) ||
             training.wait_until(next) == std::future_status::ready;
    }
  } catch (...) {
    stop = true;
    throw;
  }
  training.get();
  writePng(options.out + "/final.png", viewer.draw(mailbox));
  reportFrames(viewer.milliseconds, options.sharesDevice);
  std::cout << viewer.title << "\n";
}

} // namespace

int main(int argc, char **argv) {
  std::optional<Options> options = parse(argc, argv);
  if (!options) {
    std::cerr << kUsage;
    return 2;
  }
  std::cout << std::fixed << std::setprecision(2);
  try {
    run(*options);
  } catch (const std::exception &error) {
    std::cerr << "splats: " << error.what() << "\n";
    return 1;
  }
}
