// What both passes share. Each has one invocation for each pixel.
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 8, local_size_y = 8) in;

// A tensor of f32[1, 3, height, width].
layout(buffer_reference, std430) buffer Planes { float values[]; };
// RGBA, a byte each.
layout(buffer_reference, std430) buffer Pixels { uint values[]; };

// PassArguments in Gpu.h.
layout(push_constant) uniform Arguments {
  Planes planes;
  Pixels pixels;
  uint width;
  uint height;
};
