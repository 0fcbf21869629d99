// A differentiable rasteriser of 2-D Gaussians, in two kernels.
#pragma once

#include <graphc/graphc.hpp>

namespace gc = graphc;

/// The sum of all splats, as an image [height, width, 3]. A row of `splats` is
/// (x, y, a, b, c, red, green, blue). At (dx, dy) pixels from its centre, with
/// q = a dx² + 2 b dx dy + c dy², it adds max(exp(-q / 2) - exp(-9 / 2), 0)
/// times its colour, and so fades to nothing at three standard deviations.
gc::Tensor rasterize(gc::Tensor splats, std::int64_t height,
                     std::int64_t width);
