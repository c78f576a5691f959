# Shows Doxygen a header's opening comment as the file's description, and its indented lines as code.
1s|^//|/// @file\n//|
1,/^#pragma once/ {
  s|^//   |///       |
  s|^//$|///|M
  s|^// |/// |M
}
