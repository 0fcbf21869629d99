// Stands for post-processing: turns the network's tensor into pixels.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "Pass.glsl"

void main() {
  uvec2 at = gl_GlobalInvocationID.xy;
  if (at.x >= width || at.y >= height)
    return;

  vec4 colour = vec4(1);
  for (uint channel = 0; channel < 3; ++channel)
    colour[channel] = planes.values[(channel * height + at.y) * width + at.x];
  pixels.values[at.y * width + at.x] = packUnorm4x8(colour);
}
