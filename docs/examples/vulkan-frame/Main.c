/* A headless Vulkan application that runs an image network between two compute
 * passes of its own, in one command buffer, and writes the result as a PNG.
 *
 * The network takes and gives f32[1, 3, height, width]; make_model.py writes
 * one. docs/embedding.md has the commands. */
#include "Gpu.h"

#include "Draw.spv.h"
#include "Present.spv.h"

#include <stb/stb_image_write.h>
#include <stdio.h>

enum { kWidth = 150, kHeight = 100, kPixelBytes = 4 };

typedef struct Scene {
  graphc_program *network;
  graphc_tensor_type inputType, outputType;
  VkPipeline draw, present;
  Buffer input, output, pixels;
  /** Of the output, and so of the picture. */
  uint32_t width, height;
} Scene;

static void check(graphc_status status) {
  if (status != GRAPHC_OK)
    fail(graphc_last_error());
}

/* All that is slow happens here, before the first frame. */
static Scene createScene(const Gpu *gpu, const graphc_module *module) {
  static const int64_t shape[] = {1, 3, kHeight, kWidth};
  Scene scene = {.inputType = {GRAPHC_F32, 4, shape}};
  graphc_device *device;
  check(graphc_device_adopt(&gpu->vulkan, &device));
  check(graphc_program_create(device, module, /*frames_in_flight=*/1,
                              &scene.network));
  printf("Running on %s\n", graphc_device_name(device));
  graphc_device_destroy(device); /* The program keeps what it needs. */

  graphc_tensor_type *result = &scene.outputType;
  check(graphc_program_output_types(scene.network, &scene.inputType, 1, result,
                                    1));
  if (result->dtype != GRAPHC_F32 || result->rank != 4 ||
      result->shape[0] != 1 || result->shape[1] != 3 ||
      graphc_buffer_size(result) == 0)
    fail("the network's output must be f32[1, 3, height, width]");
  scene.height = (uint32_t)result->shape[2];
  scene.width = (uint32_t)result->shape[3];

  scene.input = createBuffer(gpu, graphc_buffer_size(&scene.inputType),
                             VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  scene.output = createBuffer(gpu, graphc_buffer_size(result),
                              VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  scene.pixels =
      createBuffer(gpu, (VkDeviceSize)scene.width * scene.height * kPixelBytes,
                   VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                       VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  scene.draw = createPass(gpu, kDrawCode, sizeof kDrawCode);
  scene.present = createPass(gpu, kPresentCode, sizeof kPresentCode);
  return scene;
}

static void destroyScene(const Gpu *gpu, const Scene *scene) {
  graphc_program_destroy(scene->network);
  vkDestroyPipeline(gpu->vulkan.device, scene->draw, NULL);
  vkDestroyPipeline(gpu->vulkan.device, scene->present, NULL);
  destroyBuffer(gpu, &scene->input);
  destroyBuffer(gpu, &scene->output);
  destroyBuffer(gpu, &scene->pixels);
}

/* Puts what compute shaders have written so far before `access` in `stage`. */
static void afterCompute(VkCommandBuffer commands, VkPipelineStageFlags stage,
                         VkAccessFlags access) {
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                             .dstAccessMask = access};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, stage, 0,
                       1, &barrier, 0, NULL, 0, NULL);
}

static void recordFrame(const Gpu *gpu, const Scene *scene,
                        VkCommandBuffer commands) {
  const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  recordPass(gpu, commands, scene->draw,
             (PassArguments){scene->input.address, 0, kWidth, kHeight});
  afterCompute(commands, compute,
               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);

  graphc_buffer_tensor input = {scene->inputType, scene->input.handle, 0,
                                scene->input.size};
  graphc_buffer_tensor output = {scene->outputType, scene->output.handle, 0,
                                 scene->output.size};
  check(graphc_program_record(scene->network, commands, /*frame=*/0, &input, 1,
                              &output, 1));
  afterCompute(commands, compute, VK_ACCESS_SHADER_READ_BIT);

  /* This binds a pipeline and push constants, which graphc has changed. */
  recordPass(gpu, commands, scene->present,
             (PassArguments){scene->output.address, scene->pixels.address,
                             scene->width, scene->height});
  afterCompute(commands, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
}

int main(int argc, char **argv) {
  if (argc != 3)
    fail("usage: vulkan-frame NETWORK.gcm PICTURE.png");

  /* The module comes first, because it says which features to enable. The two
   * passes need device addresses themselves. */
  graphc_module *module;
  check(graphc_module_open(argv[1], &module));
  Gpu gpu = openGpu(graphc_module_wanted_features(module) |
                    GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS);
  Scene scene = createScene(&gpu, module);
  graphc_module_destroy(module);

  VkCommandBuffer commands = beginFrame(&gpu);
  recordFrame(&gpu, &scene, commands);
  submitAndWait(&gpu, commands);

  if (!stbi_write_png(argv[2], (int)scene.width, (int)scene.height, kPixelBytes,
                      scene.pixels.mapped, 0))
    fail("cannot write the picture");
  printf("Wrote %s, %u by %u\n", argv[2], scene.width, scene.height);
  destroyScene(&gpu, &scene);
  closeGpu(&gpu);
  return 0;
}
