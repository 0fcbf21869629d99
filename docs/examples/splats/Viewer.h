// Shows the training without ever waiting for it.
#pragma once

#include <graphc/graphc.hpp>

#include <mutex>
#include <optional>

namespace gc = graphc;

/// What one step drew, on its way from the trainer's device.
struct Snapshot {
  /// The image and its mean squared error.
  gc::Future<std::array<gc::Array, 2>> results;
  std::int64_t step, splats;
};

/// Holds one snapshot, so only images that will be shown are copied.
class Mailbox {
public:
  bool isEmpty();
  void put(Snapshot snapshot);
  /// Nothing until the snapshot has arrived.
  std::optional<Snapshot> take();

private:
  std::mutex mutex;
  std::optional<Snapshot> held;
};

class Viewer {
public:
  Viewer(const gc::Array &photo, const gc::Device &device);

  /// The photograph, the newest image and four times their difference, side by
  /// side as u8 [height, 3 * width, 3].
  gc::Array draw(Mailbox &mailbox);

  /// Of the newest image.
  std::string title = "starting";
  /// How long each call of `draw` took.
  std::vector<double> milliseconds;

private:
  gc::Array compose() const;

  gc::Tensor photo, image;
};
