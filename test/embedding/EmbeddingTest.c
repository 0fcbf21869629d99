/* Uses the C API on a device of its own and inside a host's frames.
 * Usage: EmbeddingTest MODULE DEVICE, with the module of test_embedding.py. */
#include "Host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kColumns = 3, kMaxRows = 8, kFrames = 3, kSlotBytes = 112 };

static int refused(graphc_status status, const char *reason) {
  return status != GRAPHC_OK && strstr(graphc_last_error(), reason) != NULL;
}

static void fill(float *x, int64_t rows, float first) {
  for (int i = 0; i < rows * kColumns; ++i)
    x[i] = first + (float)i;
}

/* y = x * (1, 2, 3) + the sums of x's columns. */
static void checkResult(const float *x, const float *y, int64_t rows) {
  for (int i = 0; i < rows * kColumns; ++i) {
    float want = x[i] * (float)(i % kColumns + 1);
    for (int row = 0; row < rows; ++row)
      want += x[row * kColumns + i % kColumns];
    REQUIRE(y[i] == want);
  }
}

static void testDescription(const graphc_module *module) {
  size_t count;
  const graphc_port *x = graphc_module_inputs(module, &count);
  REQUIRE(count == 1 && strcmp(x->name, "x") == 0);
  REQUIRE(x->type.dtype == GRAPHC_F32 && x->type.rank == 2);
  REQUIRE(x->type.shape[0] == -1 && x->type.shape[1] == kColumns);
  REQUIRE(x->at_upper_bounds.shape[0] == kMaxRows);
  const graphc_port *y = graphc_module_outputs(module, &count);
  REQUIRE(count == 1 && strcmp(y->name, "y") == 0);
  REQUIRE(graphc_buffer_size(&y->at_upper_bounds) == 96);
  REQUIRE(graphc_module_needed_features(module) ==
          GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS);
  /* The host enables less than this, so it must get the portable plan. */
  REQUIRE(graphc_module_wanted_features(module) &
          GRAPHC_FEATURE_SHADER_FLOAT16);
}

static void testOwnDevice(const graphc_device *device,
                          const graphc_module *module) {
  graphc_program *program;
  REQUIRE(
      refused(graphc_program_create(device, module, 0, &program), "frames"));
  REQUIRE(refused(graphc_program_create(device, NULL, 1, &program),
                  "module is null"));
  REQUIRE(graphc_program_create(device, module, 1, &program) == GRAPHC_OK);

  float x[(kMaxRows + 1) * kColumns];
  int64_t shape[] = {5, kColumns};
  graphc_host_tensor input = {{GRAPHC_F32, 2, shape}, x}, output;
  fill(x, kMaxRows + 1, -4);
  REQUIRE(graphc_program_run(program, &input, 1, &output, 1) == GRAPHC_OK);
  REQUIRE(output.type.rank == 2 && output.type.shape[0] == 5);
  checkResult(x, output.data, 5);

  REQUIRE(refused(graphc_program_run(program, &input, 1, &output, 2), "[y]"));
  shape[0] = kMaxRows + 1;
  REQUIRE(refused(graphc_program_run(program, &input, 1, &output, 1), "1..8"));
  input.type.dtype = 99;
  REQUIRE(refused(graphc_program_run(program, &input, 1, &output, 1), "99"));
  graphc_program_destroy(program);
}

static void testRefusedRecordings(graphc_program *program,
                                  VkCommandBuffer commands,
                                  graphc_buffer_tensor in,
                                  graphc_buffer_tensor out) {
#define RECORD(frame, output)                                                  \
  graphc_program_record(program, commands, frame, &in, 1, &(output), 1)
  graphc_buffer_tensor small = out, shifted = out, absent = out;
  small.size = graphc_buffer_size(&out.type) - 1;
  shifted.offset += 4;
  absent.buffer = VK_NULL_HANDLE;
  REQUIRE(refused(RECORD(kFrames, out), "frames_in_flight"));
  REQUIRE(refused(RECORD(0, in), "overlaps"));
  REQUIRE(refused(RECORD(0, small), "output \"y\" needs"));
  REQUIRE(refused(RECORD(0, shifted), "multiple of 16"));
  REQUIRE(refused(RECORD(0, absent), "has no buffer"));
#undef RECORD
}

static VkCommandBuffer recordFrame(const Host *host, graphc_program *program,
                                   uint32_t frame, int64_t rows) {
  int64_t shape[] = {rows, kColumns};
  graphc_buffer_tensor in = {{GRAPHC_F32, 2, shape},
                             host->buffer,
                             (uint64_t)2 * frame * kSlotBytes,
                             kSlotBytes};
  graphc_buffer_tensor out = {
      {0}, host->buffer, in.offset + kSlotBytes, kSlotBytes};
  REQUIRE(graphc_program_output_types(program, &in.type, 1, &out.type, 1) ==
          GRAPHC_OK);
  fill((float *)(host->bytes + in.offset), rows, (float)(frame * 10 + rows));

  VkCommandBuffer commands = beginCommands(host);
  REQUIRE(graphc_program_record(program, commands, frame, &in, 1, &out, 1) ==
          GRAPHC_OK);
  testRefusedRecordings(program, commands, in, out);
  VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                             VK_ACCESS_SHADER_WRITE_BIT,
                             VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0,
                       NULL);
  REQUIRE(vkEndCommandBuffer(commands) == VK_SUCCESS);
  return commands;
}

/* All frames are recorded before any runs, so they must not share parameters.
 */
static void testFrames(const Host *host, graphc_program *program,
                       const int64_t rows[kFrames]) {
  VkCommandBuffer commands[kFrames];
  for (uint32_t frame = 0; frame < kFrames; ++frame)
    commands[frame] = recordFrame(host, program, frame, rows[frame]);
  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = kFrames,
                         .pCommandBuffers = commands};
  REQUIRE(vkQueueSubmit(host->vulkan.queue, 1, &submit, NULL) == VK_SUCCESS);
  REQUIRE(vkQueueWaitIdle(host->vulkan.queue) == VK_SUCCESS);
  for (size_t frame = 0; frame < kFrames; ++frame) {
    const char *slot = host->bytes + 2 * frame * kSlotBytes;
    checkResult((const float *)slot, (const float *)(slot + kSlotBytes),
                rows[frame]);
  }
}

static void testHostDevice(const char *name, const graphc_module *module) {
  Host host = openHost(name, (VkDeviceSize)2 * kFrames * kSlotBytes);
  graphc_device *device;
  graphc_host_device lacking = host.vulkan;
  lacking.enabled_features = 0;
  REQUIRE(
      refused(graphc_device_adopt(&lacking, &device), "bufferDeviceAddress"));
  lacking.size = 0;
  REQUIRE(refused(graphc_device_adopt(&lacking, &device), "host->size"));
  /* A later header's struct serves, unless its new field is set. */
  struct {
    graphc_host_device known;
    uint64_t added;
  } later = {host.vulkan, 1};
  later.known.size = sizeof later;
  REQUIRE(refused(graphc_device_adopt(&later.known, &device), "newer"));
  later.added = 0;
  REQUIRE(graphc_device_adopt(&later.known, &device) == GRAPHC_OK);
  graphc_program *program;
  REQUIRE(graphc_program_create(device, module, kFrames, &program) ==
          GRAPHC_OK);
  graphc_device_destroy(device);

  REQUIRE(costlyCalls > 0);
  costlyCalls = 0;
  testFrames(&host, program, (int64_t[]){1, kMaxRows, 5});
  testFrames(&host, program, (int64_t[]){7, 2, 5});
  REQUIRE(costlyCalls == 0);
  graphc_program_destroy(program);
  closeHost(&host);
}

int main(int argc, char **argv) {
  REQUIRE(argc == 3);
  static char bytes[1 << 20];
  FILE *file = fopen(argv[1], "rb");
  REQUIRE(file != NULL);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);

  graphc_module *fromFile, *fromMemory;
  REQUIRE(graphc_module_from_memory(bytes, size - 1, &fromMemory) ==
          GRAPHC_INVALID_MODULE);
  REQUIRE(fromMemory == NULL);
  REQUIRE(graphc_module_from_memory(bytes, size, &fromMemory) == GRAPHC_OK);
  REQUIRE(graphc_module_open(argv[1], &fromFile) == GRAPHC_OK);
  testDescription(fromFile);

  graphc_device *device;
  REQUIRE(graphc_device_open("abacus", &device) == GRAPHC_UNSUPPORTED);
  REQUIRE(graphc_device_open(argv[2], &device) == GRAPHC_OK);
  testOwnDevice(device, fromFile);
  testHostDevice(graphc_device_name(device), fromMemory);

  graphc_device_destroy(device);
  graphc_module_destroy(fromFile);
  graphc_module_destroy(fromMemory);
  puts("passed");
  return 0;
}
