#include "Rasterizer.h"

namespace {

const std::string kCommon = R"(
#extension GL_EXT_scalar_block_layout : require

struct Splat { vec2 center; vec3 conic; vec3 color; };
layout(scalar, binding = 0) readonly buffer Splats { Splat splats[]; };
layout(push_constant) uniform Size { int width, height; };

const float kReach = 3, kEdge = exp(-kReach * kReach / 2);

float gaussian(vec3 conic, vec2 d) {
  return exp(-dot(conic, vec3(d.x * d.x, 2 * d.x * d.y, d.y * d.y)) / 2);
}

// Half the size of the box outside which a splat adds nothing.
vec2 reach(vec3 conic) {
  return kReach * sqrt(conic.zx / (conic.x * conic.z - conic.y * conic.y));
}
)";

// A workgroup draws a tile. Its threads test a batch of splats, one each, and
// list those that touch the tile; then each adds up that list for its pixel.
const std::string kForward = kCommon + R"(
const int kTile = 16, kBatch = kTile * kTile;
layout(local_size_x = kTile, local_size_y = kTile) in;
layout(scalar, binding = 1) writeonly buffer Image { vec3 image[]; };

shared Splat listed[kBatch];
shared uint total;

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  vec2 middle = (gl_WorkGroupID.xy + 0.5) * kTile;
  bool isInside = pixel.x < width && pixel.y < height;
  vec3 color = vec3(0);
  uint done = 0;
  if (gl_LocalInvocationIndex == 0)
    total = 0;
  barrier();

  for (uint first = 0; first < splats.length(); first += kBatch) {
    uint own = first + gl_LocalInvocationIndex;
    if (own < splats.length()) {
      Splat splat = splats[own];
      if (all(lessThan(abs(splat.center - middle), reach(splat.conic) + kTile / 2)))
        listed[atomicAdd(total, 1) - done] = splat;
    }
    barrier();
    uint count = total - done;
    for (uint i = 0; isInside && i < count; ++i) {
      float g = gaussian(listed[i].conic, pixel + 0.5 - listed[i].center);
      color += listed[i].color * max(g - kEdge, 0);
    }
    done += count;
    barrier();
  }
  if (isInside)
    image[pixel.y * width + pixel.x] = color;
}
)";

// A row of threads walks over one splat's box and gathers its gradient, so no
// two rows write to the same place.
constexpr std::int64_t kLanes = 16;
const std::string kBackward = kCommon + R"(
const int kRows = 8, kFields = 8;
layout(local_size_x = LANES, local_size_y = kRows) in;
layout(scalar, binding = 1) readonly buffer Slopes { vec3 slopes[]; };
layout(binding = 2) writeonly buffer Gradients { float gradients[][kFields]; };

shared float parts[kRows][LANES][kFields];

void main() {
  uint lane = gl_LocalInvocationID.x, row = gl_LocalInvocationID.y;
  uint own = gl_GlobalInvocationID.y;
  Splat sum = Splat(vec2(0), vec3(0), vec3(0));
  if (own < splats.length()) {
    Splat splat = splats[own];
    vec2 size = vec2(width, height), box = reach(splat.conic);
    ivec2 low = ivec2(clamp(splat.center - box + 0.5, vec2(0), size));
    ivec2 span = ivec2(clamp(splat.center + box + 0.5, vec2(0), size)) - low;
    for (int i = int(lane); i < span.x * span.y; i += LANES) {
      ivec2 pixel = low + ivec2(i % span.x, i / span.x);
      vec2 d = pixel + 0.5 - splat.center;
      float g = gaussian(splat.conic, d);
      if (g <= kEdge)
        continue;
      vec3 slope = slopes[pixel.y * width + pixel.x];
      float byQ = -g / 2 * dot(slope, splat.color);
      sum.center -= 2 * byQ * (splat.conic.xy * d.x + splat.conic.yz * d.y);
      sum.conic += byQ * vec3(d.x * d.x, 2 * d.x * d.y, d.y * d.y);
      sum.color += (g - kEdge) * slope;
    }
  }
  parts[row][lane] = float[](sum.center.x, sum.center.y, sum.conic.x, sum.conic.y,
                             sum.conic.z, sum.color.r, sum.color.g, sum.color.b);
  barrier();
  if (own >= splats.length() || lane >= kFields)
    return;
  float field = 0;
  for (int other = 0; other < LANES; ++other)
    field += parts[row][other][lane];
  gradients[own][lane] = field;
}
)";

} // namespace

gc::Tensor rasterize(gc::Tensor splats, std::int64_t height,
                     std::int64_t width) {
  using Tensors = std::vector<gc::Tensor>;
  static const auto forward = gc::Kernel::fromGlsl(kForward, "rasterize");
  static const auto backward = gc::Kernel::fromGlsl(
      kBackward, "rasterize_backward", {{"LANES", std::to_string(kLanes)}});

  gc::Launch launch;
  launch.outputs = {{{height, width, 3}}};
  launch.grid = {width, height};
  launch.constants = {{"width", width}, {"height", height}};
  launch.backward = [size = launch.constants](Tensors inputs, Tensors,
                                              Tensors slopes) {
    const gc::Shape &shape = inputs[0].shape();
    return backward({inputs[0], slopes[0]},
                    {{{shape}}, {kLanes, shape[0]}, size});
  };
  return forward({std::move(splats)}, launch)[0];
}
