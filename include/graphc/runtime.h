/* graphc's runtime: runs compiled modules on a Vulkan device of its own, or
 * records them into a host application's command buffer.
 *
 * Modules and devices may be used by several threads at once, and a program by
 * one at a time. Objects may be destroyed in any order, and destroying null
 * does nothing. Tensors are dense, row-major and in the module's order. */
#ifndef GRAPHC_RUNTIME_H
#define GRAPHC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#define GRAPHC_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum graphc_status {
  GRAPHC_OK,
  /** A wrong pointer, count, type, shape or buffer. */
  GRAPHC_INVALID_ARGUMENT,
  /** A missing, cut, damaged, foreign or newer module. */
  GRAPHC_INVALID_MODULE,
  /** No driver, no such device, no plan that the device can run, or a program
   * that cannot be recorded. */
  GRAPHC_UNSUPPORTED,
  GRAPHC_OUT_OF_MEMORY,
  GRAPHC_DEVICE_FAILURE
} graphc_status;

/** Why the calling thread's last failed call failed. The text lasts until its
 * next failure. */
GRAPHC_API const char *graphc_last_error(void);

enum {
  GRAPHC_BOOL, /**< One byte, 0 or 1. */
  GRAPHC_I8,
  GRAPHC_I16,
  GRAPHC_I32,
  GRAPHC_I64,
  GRAPHC_U8,
  GRAPHC_U16,
  GRAPHC_U32,
  GRAPHC_U64,
  GRAPHC_F16,
  GRAPHC_BF16,
  GRAPHC_F32,
  GRAPHC_F64
};
/** One of the values above. */
typedef uint32_t graphc_dtype;

typedef struct graphc_tensor_type {
  graphc_dtype dtype;
  uint32_t rank;
  const int64_t *shape;
} graphc_tensor_type;

/** The size that a buffer for `type` must have: that of the elements, rounded
 * up to a multiple of 16. It is 0 for a type that is empty or not valid. */
GRAPHC_API uint64_t graphc_buffer_size(const graphc_tensor_type *type);

/* Modules */

typedef struct graphc_module graphc_module;

GRAPHC_API graphc_status graphc_module_open(const char *path,
                                            graphc_module **module);
/** `data` is not copied. It must last until the module is destroyed. */
GRAPHC_API graphc_status graphc_module_from_memory(const void *data,
                                                   size_t size,
                                                   graphc_module **module);
GRAPHC_API void graphc_module_destroy(graphc_module *module);

/** An input or an output. */
typedef struct graphc_port {
  const char *name;
  /** Extents that vary from call to call are -1. */
  graphc_tensor_type type;
  /** The type when every range of extents is at its upper end. */
  graphc_tensor_type at_upper_bounds;
} graphc_port;

/** These give arrays that last as long as the module. */
GRAPHC_API const graphc_port *graphc_module_inputs(const graphc_module *module,
                                                   size_t *count);
GRAPHC_API const graphc_port *graphc_module_outputs(const graphc_module *module,
                                                    size_t *count);

/** Vulkan features, each named after the member that enables it. */
enum {
  GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS = 1 << 0,
  GRAPHC_FEATURE_SHADER_FLOAT16 = 1 << 1,
  GRAPHC_FEATURE_SHADER_FLOAT64 = 1 << 2,
  GRAPHC_FEATURE_SHADER_INT64 = 1 << 3,
  /** With shaderInt8. */
  GRAPHC_FEATURE_STORAGE_BUFFER_8BIT_ACCESS = 1 << 4,
  /** With shaderInt16. */
  GRAPHC_FEATURE_STORAGE_BUFFER_16BIT_ACCESS = 1 << 5,
  /** With computeFullSubgroups; before Vulkan 1.3, with its extension. */
  GRAPHC_FEATURE_SUBGROUP_SIZE_CONTROL = 1 << 6,
  /** With VK_KHR_cooperative_matrix, vulkanMemoryModel and
   * vulkanMemoryModelDeviceScope. */
  GRAPHC_FEATURE_COOPERATIVE_MATRIX = 1 << 7
};
/** A union of the bits above. */
typedef uint32_t graphc_features;

/** The features of the module's least demanding plan. */
GRAPHC_API graphc_features
graphc_module_needed_features(const graphc_module *module);
/** The features that any of its plans can use. */
GRAPHC_API graphc_features
graphc_module_wanted_features(const graphc_module *module);

/* Devices */

typedef struct graphc_device graphc_device;

/** `selector` is an index or a part of a name. Null or "" gives the best GPU,
 * or else a software device. */
GRAPHC_API graphc_status graphc_device_open(const char *selector,
                                            graphc_device **device);

/* Vulkan's handles on a 64-bit system, so that its header is not needed. */
struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkDevice_T;
struct VkQueue_T;
struct VkCommandBuffer_T;
struct VkBuffer_T;
typedef void (*graphc_vulkan_function)(void);

typedef struct graphc_host_device {
  /** sizeof(graphc_host_device), which lets later versions add fields. */
  size_t size;
  graphc_vulkan_function (*get_instance_proc_addr)(struct VkInstance_T *,
                                                   const char *);
  struct VkInstance_T *instance;
  /** The `apiVersion` that the instance was created with: 1.2 or later. */
  uint32_t api_version;
  struct VkPhysicalDevice_T *physical_device;
  struct VkDevice_T *device;
  /** The features that `device` was created with. No others are used. */
  graphc_features enabled_features;
  /** A family that computes, and the one whose command buffers are recorded. */
  uint32_t queue_family;
  /** A queue of that family. Only graphc_device_adopt, graphc_program_create
   * and graphc_program_run submit to it, and no other thread of the host may
   * use it meanwhile. */
  struct VkQueue_T *queue;
} graphc_host_device;

/** The host's objects must outlive the device and its programs. */
GRAPHC_API graphc_status graphc_device_adopt(const graphc_host_device *host,
                                             graphc_device **device);
GRAPHC_API const char *graphc_device_name(const graphc_device *device);
GRAPHC_API void graphc_device_destroy(graphc_device *device);

/* Programs */

typedef struct graphc_program graphc_program;

/** Chooses the best plan, creates its pipelines, allocates its memory and
 * uploads its weights. `frames_in_flight`, from 1 to 1024, is how many
 * recordings may be pending at once. */
GRAPHC_API graphc_status graphc_program_create(const graphc_device *device,
                                               const graphc_module *module,
                                               uint32_t frames_in_flight,
                                               graphc_program **program);
/** The work that was recorded must have finished. */
GRAPHC_API void graphc_program_destroy(graphc_program *program);

/** Fills `outputs` with the types that `inputs` lead to. Their shapes last
 * until the next call of this function on `program`. In a program that waits
 * for the device, an extent that only the run can tell is -1. */
GRAPHC_API graphc_status graphc_program_output_types(
    graphc_program *program, const graphc_tensor_type *inputs,
    size_t input_count, graphc_tensor_type *outputs, size_t output_count);

typedef struct graphc_host_tensor {
  graphc_tensor_type type;
  const void *data;
} graphc_host_tensor;

/** Uploads, runs and reads back, with one submit and one wait, and one more of
 * each whenever a size or a condition is computed on the device. It fills
 * `outputs` with pointers that last until the program's next run. No recording
 * of the program may be pending. */
GRAPHC_API graphc_status graphc_program_run(graphc_program *program,
                                            const graphc_host_tensor *inputs,
                                            size_t input_count,
                                            graphc_host_tensor *outputs,
                                            size_t output_count);

typedef struct graphc_buffer_tensor {
  graphc_tensor_type type;
  /** Created with VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT and
   * VK_BUFFER_USAGE_STORAGE_BUFFER_BIT. It may be null for an empty tensor. */
  struct VkBuffer_T *buffer;
  /** A multiple of 16. */
  uint64_t offset;
  /** The bytes from `offset` on: at least graphc_buffer_size(&type). */
  uint64_t size;
} graphc_buffer_tensor;

/** Records one run. It never submits, waits, allocates device memory or
 * compiles, and records nothing if it fails. A program that waits for the
 * device in mid-run, as `graphc inspect` shows, is refused.
 *
 * `frame` is below `frames_in_flight`, and what was last recorded with it must
 * have finished or been discarded. An output overlaps no other tensor. The host
 * places barriers to and from the compute shader stage for its buffers, submits
 * all of a program's recordings to one queue, and binds its own compute
 * pipeline and push constants again afterwards. */
GRAPHC_API graphc_status graphc_program_record(
    graphc_program *program, struct VkCommandBuffer_T *commands, uint32_t frame,
    const graphc_buffer_tensor *inputs, size_t input_count,
    const graphc_buffer_tensor *outputs, size_t output_count);

#ifdef __cplusplus
}
#endif

#endif
