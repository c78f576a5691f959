"""Sphinx reads the built package without importing it, and so takes the extension's signatures from its stub."""

project = "opgraft"
extensions = ["autoapi.extension"]
default_role = "literal"
autoapi_dirs = ["../../../build/python/opgraft"]
autoapi_file_patterns = ["*.pyi", "*.py"]
autoapi_ignore = ["*/__main__.py"]
autoapi_options = ["members", "undoc-members", "special-members", "imported-members", "show-module-summary"]
autoapi_python_class_content = "both"
