#include "base/locate.hpp"
#include "base/options/spelling.hpp"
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
  error.attr("__doc__") = "What opgraft refused or could not do. The message is one line that names the cause.";
  options::set_caller(options::Caller::python);

  module.def("install_prefix", install_prefix,
             "The folder with opgraft's bin, include and lib folders: what CMAKE_PREFIX_PATH should name.");
  module.def(
      "library_path", [] { return OperatorLibrary::builtin().path(); },
      "The shared object that holds the built-in operators.");
  bind_graph(module);
  bind_convert(module);
  bind_quantize(module);
  bind_detector(module);
  bind_compare(module);
  bind_engine(module);
  bind_reports(module);
  bind_operators(module);
}
