#include "Screen.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stb/stb_image_write.h>

#ifdef HAS_SDL
#include <SDL.h>
#endif

namespace {

/// Keeps a frame every few seconds.
class Files : public Screen {
public:
  explicit Files(std::string folder) : folder(std::move(folder)) {}

  bool show(const graphc::Array &pixels, const std::string &) override {
    auto now = std::chrono::steady_clock::now();
    if (now < next)
      return true;
    next = now + std::chrono::seconds(2);
    char name[32];
    std::snprintf(name, sizeof name, "/frame-%04d.png", written++);
    writePng(folder + name, pixels);
    return true;
  }

private:
  std::string folder;
  std::chrono::steady_clock::time_point next;
  int written = 0;
};

#ifdef HAS_SDL
class Window : public Screen {
public:
  /// Without a display, SDL complains or takes a driver that shows nothing.
  static bool hasDisplay() {
    return (std::getenv("DISPLAY") || std::getenv("WAYLAND_DISPLAY") ||
            std::getenv("SDL_VIDEODRIVER")) &&
           SDL_Init(SDL_INIT_VIDEO) == 0 &&
           SDL_GetCurrentVideoDriver() != std::string("offscreen");
  }
  ~Window() override { SDL_Quit(); }

  bool show(const graphc::Array &pixels, const std::string &title) override {
    int height = int(pixels.shape()[0]), width = int(pixels.shape()[1]);
    if (!window)
      window =
          SDL_CreateWindow("", SDL_WINDOWPOS_UNDEFINED, SDL_WINDOWPOS_UNDEFINED,
                           width, height, SDL_WINDOW_RESIZABLE);
    std::unique_ptr<SDL_Surface, decltype(&SDL_FreeSurface)> frame(
        SDL_CreateRGBSurfaceWithFormatFrom(const_cast<void *>(pixels.bytes()),
                                           width, height, 24, 3 * width,
                                           SDL_PIXELFORMAT_RGB24),
        SDL_FreeSurface);
    if (!window || !frame ||
        SDL_BlitScaled(frame.get(), nullptr, SDL_GetWindowSurface(window),
                       nullptr) != 0 ||
        SDL_UpdateWindowSurface(window) != 0)
      throw std::runtime_error(std::string("cannot draw into a window: ") +
                               SDL_GetError());
    SDL_SetWindowTitle(window, title.c_str());
    for (SDL_Event event; SDL_PollEvent(&event);)
      if (event.type == SDL_QUIT)
        return false;
    return true;
  }

private:
  SDL_Window *window = nullptr;
};
#endif

} // namespace

std::unique_ptr<Screen> Screen::open([[maybe_unused]] bool wantsWindow,
                                     const std::string &folder) {
#ifdef HAS_SDL
  if (wantsWindow && Window::hasDisplay()) {
    std::printf("showing a window (%s)\n", SDL_GetCurrentVideoDriver());
    return std::make_unique<Window>();
  }
  SDL_Quit();
#endif
  std::printf("writing frames to %s\n", folder.c_str());
  return std::make_unique<Files>(folder);
}

void writePng(const std::string &path, const graphc::Array &pixels) {
  if (!stbi_write_png(path.c_str(), int(pixels.shape()[1]),
                      int(pixels.shape()[0]), 3, pixels.bytes(), 0))
    throw std::runtime_error("cannot write " + path);
}
