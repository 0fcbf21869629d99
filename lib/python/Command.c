// Only in the wheel's library, which has the objects of tools/graphc too.
int main(int count, char **arguments);

__attribute__((visibility("default"))) int graphc_command(int count,
                                                          char **arguments) {
  return main(count, arguments);
}
