/* Compiles and runs y = 2x + 1 through both C APIs. Usage: program MODEL */
#include <graphc/compiler.h>
#include <graphc/runtime.h>

#include <stdio.h>
#include <string.h>

#define CHECK(condition)                                                       \
  if (!(condition))                                                            \
  return printf("line %d: %s\n", __LINE__, graphc_last_error()), 1

int main(int argc, char **argv) {
  static char onnx[4096];
  CHECK(argc == 2 && freopen(argv[1], "rb", stdin));
  size_t size = fread(onnx, 1, sizeof onnx, stdin), count;

  graphc_compilation *compilation = graphc_compile_onnx(onnx, size, NULL);
  CHECK(graphc_compilation_error(compilation));
  graphc_compilation_destroy(compilation);
  const char *dims[] = {"n=1..8", NULL}, *targets[] = {"portable", NULL};
  graphc_compile_options options = {sizeof options, targets, dims};
  compilation = graphc_compile_onnx(onnx, size, &options);
  const void *bytes = graphc_compilation_module(compilation, &size);

  graphc_module *module;
  CHECK(graphc_module_open(argv[1], &module) == GRAPHC_INVALID_MODULE);
  CHECK(graphc_module_from_memory(bytes, size, &module) == GRAPHC_OK);
  const graphc_port *port = graphc_module_inputs(module, &count);
  CHECK(count == 1 && !strcmp(port->name, "x") && port->type.shape[0] == -1);
  CHECK(graphc_buffer_size(&port->at_upper_bounds) == 32);
  CHECK(graphc_module_needed_features(module) ==
        GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS);

  graphc_device *device;
  graphc_program *program;
  CHECK(graphc_device_open(NULL, &device) == GRAPHC_OK);
  CHECK(graphc_program_create(device, module, 1, &program) == GRAPHC_OK);
  int64_t shape[] = {3};
  float x[] = {0, 1, -2}, y[] = {1, 3, -3};
  graphc_host_tensor input = {{GRAPHC_F32, 1, shape}, x}, output;
  graphc_tensor_type type;
  CHECK(!graphc_program_output_types(program, &input.type, 1, &type, 1));
  CHECK(type.dtype == GRAPHC_F32 && type.rank == 1 && type.shape[0] == 3);
  CHECK(graphc_program_run(program, &input, 1, &output, 1) == GRAPHC_OK);
  CHECK(!memcmp(output.data, y, sizeof y));
  shape[0] = 9;
  CHECK(graphc_program_run(program, &input, 1, &output, 1) ==
        GRAPHC_INVALID_ARGUMENT);

  graphc_device_destroy(device);
  graphc_module_destroy(module);
  graphc_program_destroy(program);
  graphc_compilation_destroy(compilation);
  return puts("passed") < 0;
}
