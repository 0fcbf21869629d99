/* Prints what a module makes of (1, 2, 3). Usage: run MODULE */
#include <graphc/runtime.h>

#include <stdio.h>

int main(int argc, char **argv) {
  const float x[] = {1, 2, 3};
  const int64_t shape[] = {3};
  graphc_host_tensor input = {{GRAPHC_F32, 1, shape}, x}, output;
  graphc_module *module;
  graphc_device *device;
  graphc_program *program;
  if (argc != 2)
    return 2;
  if (graphc_module_open(argv[1], &module) ||
      graphc_device_open(NULL, &device) ||
      graphc_program_create(device, module, 1, &program) ||
      graphc_program_run(program, &input, 1, &output, 1)) {
    fprintf(stderr, "%s\n", graphc_last_error());
    return 1;
  }
  const float *y = output.data;
  printf("%g %g %g\n", y[0], y[1], y[2]);
  graphc_program_destroy(program);
  graphc_device_destroy(device);
  graphc_module_destroy(module);
  return 0;
}
