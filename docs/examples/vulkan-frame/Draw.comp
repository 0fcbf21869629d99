// Stands for a renderer: draws rings over a chequered floor, as a tensor.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "Pass.glsl"

void main() {
  uvec2 at = gl_GlobalInvocationID.xy;
  if (at.x >= width || at.y >= height)
    return;

  vec3 colour = vec3(vec2(at) / vec2(width, height), 0.75);
  if ((at.x / 12 + at.y / 12) % 2 == 0)
    colour *= 0.5;
  ivec2 offset = ivec2(at) - ivec2(width, height) / 2;
  int ring = (offset.x * offset.x + offset.y * offset.y) / 200;
  if (ring < 7 && ring % 2 == 0)
    colour = vec3(0.9, 0.6, 0.1);

  for (uint channel = 0; channel < 3; ++channel)
    planes.values[(channel * height + at.y) * width + at.x] = colour[channel];
}
