#include "base/locate.hpp"
#include "bindings.hpp"
#include "opgraft/error.hpp"
#include "opgraft/operator_library.hpp"

NB_MODULE(_core, module) {
  using namespace opgraft;
  using namespace opgraft::python;

  // PyTorch keeps registered operators, and with them our objects, until after the interpreter has shut down.
  nb::set_leak_warnings(false);
  module.attr("__version__") = OPGRAFT_VERSION;
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__module__") = "opgraft";

  module.def("install_prefix", [] { return nb::str(nb::handle(nb::cast(install_prefix()))); });
  module.def("library_path", [] { return nb::str(nb::handle(nb::cast(OperatorLibrary::builtin().path()))); });
  bind_operators(module);
  bind_graph(module);
  bind_convert(module);
  bind_detector(module);
  bind_compare(module);
}
