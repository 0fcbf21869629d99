/* Compiles a small model. Usage: compile MODEL MODULE */
#include <graphc/compiler.h>

#include <stdio.h>

int main(int argc, char **argv) {
  static char onnx[4096];
  if (argc != 3 || !freopen(argv[1], "rb", stdin) ||
      !freopen(argv[2], "wb", stdout))
    return 2;
  size_t size = fread(onnx, 1, sizeof onnx, stdin);
  graphc_compilation *result = graphc_compile_onnx(onnx, size, NULL);
  const void *module = graphc_compilation_module(result, &size);
  if (!module) {
    fprintf(stderr, "%s\n", graphc_compilation_error(result));
    return 1;
  }
  fwrite(module, 1, size, stdout);
  graphc_compilation_destroy(result);
  return 0;
}
