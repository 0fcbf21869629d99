/* Preloaded for the sanitizers. The Vulkan loader unloads drivers before the
 * search for leaks, which would then miss their globals and find no name for
 * their code. */
int dlclose(void *library) {
  (void)library;
  return 0;
}
