// Where the viewer's frames go: a window, or else PNG files.
#pragma once

#include <graphc/array.hpp>

class Screen {
public:
  /// A window if there is a display, unless `wantsWindow` is false. Files go
  /// into `folder`.
  static std::unique_ptr<Screen> open(bool wantsWindow,
                                      const std::string &folder);
  virtual ~Screen() = default;

  /// `pixels` is u8 [height, width, 3]. Returns false if the user has closed
  /// the window.
  virtual bool show(const graphc::Array &pixels, const std::string &title) = 0;
};

void writePng(const std::string &path, const graphc::Array &pixels);
