# Shows Doxygen a C header's comments: the first is the file's, and one that follows code is that code's.
1s|^/\*|/** @file\n *|
s|^\( *\)/\* |\1/** |
s|\([;,] *\)/\* |\1/**< |
