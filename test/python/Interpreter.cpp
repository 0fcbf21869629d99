// Python, linked with the build's sanitizers. Another interpreter lacks their
// runtime, and so cannot load an extension that is built with them.
#include <Python.h>

int main(int count, char **arguments) { return Py_BytesMain(count, arguments); }
