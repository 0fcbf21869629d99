/* Uses the C API on a program that waits for the device.
 * Usage: WaitingTest MODULE DEVICE, where MODULE is NonZero of f32[5]. */
#include "Host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  REQUIRE(argc == 3);
  graphc_module *module;
  graphc_device *device;
  graphc_program *program;
  REQUIRE(graphc_module_open(argv[1], &module) == GRAPHC_OK);
  REQUIRE(graphc_device_open(argv[2], &device) == GRAPHC_OK);
  Host host = openHost(graphc_device_name(device), 256);
  graphc_device_destroy(device);
  REQUIRE(graphc_device_adopt(&host.vulkan, &device) == GRAPHC_OK);
  REQUIRE(graphc_program_create(device, module, 1, &program) == GRAPHC_OK);

  float x[5] = {0};
  graphc_host_tensor input = {{GRAPHC_F32, 1, (int64_t[]){5}}, x}, output;
  REQUIRE(graphc_program_output_types(program, &input.type, 1, &output.type,
                                      1) == GRAPHC_OK);
  REQUIRE(output.type.shape[0] == 1 && output.type.shape[1] == -1);
  for (int count = 0; count < 5; ++count) {
    REQUIRE(graphc_program_run(program, &input, 1, &output, 1) == GRAPHC_OK);
    REQUIRE(output.type.shape[1] == count);
    for (int i = 0; i < count; ++i)
      REQUIRE(((const int64_t *)output.data)[i] == 5 - count + i);
    x[4 - count] = 1;
  }

  graphc_buffer_tensor in = {input.type, host.buffer, 0, 32},
                       out = {output.type, host.buffer, 32, 64};
  REQUIRE(graphc_program_record(program, beginCommands(&host), 0, &in, 1, &out,
                                1) == GRAPHC_UNSUPPORTED);
  REQUIRE(strstr(graphc_last_error(),
                 "\"y\" (NonZero) makes the program wait") != NULL);

  graphc_program_destroy(program);
  graphc_device_destroy(device);
  graphc_module_destroy(module);
  closeHost(&host);
  return 0;
}
