// What the operators that sample an image share.
#pragma once

#include "lib/onnx/GridSample.h"
#include "lib/onnx/Node.h"

namespace graphc::onnx {

/// The weighted taps of `images`, [N, C, spatial...], around some points, as
/// [points..., taps, C]. `image` says which of the N each point lies in, and
/// `coordinates` has its position along each axis. All have the points' rank.
Tensor weightedTaps(const Tensor &images, const Tensor &image,
                    ArrayRef<Tensor> coordinates, Filter filter, Border border);

Tensor roiAlign(Node &node);

} // namespace graphc::onnx
