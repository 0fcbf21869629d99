#include "Viewer.h"

#include <chrono>
#include <cmath>
#include <cstdio>

bool Mailbox::isEmpty() {
  std::lock_guard lock(mutex);
  return !held;
}

void Mailbox::put(Snapshot snapshot) {
  std::lock_guard lock(mutex);
  held = std::move(snapshot);
}

std::optional<Snapshot> Mailbox::take() {
  std::lock_guard lock(mutex);
  if (!held || !held->results.ready())
    return std::nullopt;
  return std::exchange(held, std::nullopt);
}

Viewer::Viewer(const gc::Array &pixels, const gc::Device &device)
    : photo(gc::tensor(pixels, device)), image(gc::zerosLike(photo)) {
  // So that no frame waits for the compiler.
  gc::eval(image);
  compose();
}

gc::Array Viewer::compose() const {
  return gc::read(gc::astype(
      gc::concatenate({photo, image, 4 * gc::abs(image - photo)}, 1) * 255 +
          0.5,
      gc::DType::U8));
}

gc::Array Viewer::draw(Mailbox &mailbox) {
  auto start = std::chrono::steady_clock::now();
  if (std::optional<Snapshot> snapshot = mailbox.take()) {
    auto [drawn, loss] = snapshot->results.get();
    image = gc::tensor(drawn, photo.device());
    char text[80];
    std::snprintf(text, sizeof text, "step %lld, %lld splats, %.2f dB",
                  static_cast<long long>(snapshot->step),
                  static_cast<long long>(snapshot->splats),
                  -10 * std::log10(loss.item<double>()));
    title = text;
  }
  gc::Array pixels = compose();
  std::chrono::duration<double, std::milli> spent =
      std::chrono::steady_clock::now() - start;
  milliseconds.push_back(spent.count());
  return pixels;
}
