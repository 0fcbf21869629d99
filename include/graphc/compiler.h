/* The compiler's C API: ONNX bytes in, module bytes out. Link with -lgraphc.
 *
 * No function throws or aborts, and any of them may be called from several
 * threads at once. Only tuning needs a Vulkan driver. */
#ifndef GRAPHC_COMPILER_H
#define GRAPHC_COMPILER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GRAPHC_COMPILER_API __attribute__((visibility("default")))

/* Zeros give the defaults. Each list ends with a null pointer, or is null. */
typedef struct graphc_compile_options {
  /* sizeof(graphc_compile_options), which lets later versions add fields. */
  size_t size;
  /* "portable", or a target as JSON: an entry of `graphc devices --json`. The
   * default is "portable" alone. */
  const char *const *targets;
  /* Such as "batch=1..32", as for `graphc compile --dim`. */
  const char *const *dims;
  /* Such as "image=1x3x224x224", as for `graphc compile --shape`. */
  const char *const *shapes;
  /* The folder of the model's external data, which is refused without it. */
  const char *data_folder;
  /* Not zero for the f16 policy. */
  int f16;
  /* Not zero for one kernel an operation. */
  int no_fusion;
  /* Not zero to tune the first target's kernels on a Vulkan device. The default
   * targets are then that device's own and "portable". */
  int tune;
  /* That device, as for `--device`. Null stands for the best GPU. */
  const char *tune_device;
  /* As `--tune-seconds`, but 0 stands for no limit. */
  double tune_seconds;
} graphc_compile_options;

/* A module, or the reason why there is none. */
typedef struct graphc_compilation graphc_compilation;

/* `options` may be null, and `onnx` is not read after the call. The result is
 * null only if memory ran out, which the other functions then report. */
GRAPHC_COMPILER_API graphc_compilation *
graphc_compile_onnx(const void *onnx, size_t size,
                    const graphc_compile_options *options);

/* The message of a failure, or null after success. */
GRAPHC_COMPILER_API const char *
graphc_compilation_error(const graphc_compilation *compilation);

/* The contents of a .gcm file, or null after a failure. They last as long as
 * `compilation`. */
GRAPHC_COMPILER_API const void *
graphc_compilation_module(const graphc_compilation *compilation, size_t *size);

GRAPHC_COMPILER_API void
graphc_compilation_destroy(graphc_compilation *compilation);

#ifdef __cplusplus
}
#endif

#endif
