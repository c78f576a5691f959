#include "media/image/font.hpp"

// The assembler copies the file in, which takes no time; an array of 750,000 numbers would.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "opgraft_font_file:\n"
    ".incbin \"" OPGRAFT_FONT_FILE
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const unsigned char opgraft_font_file[];

const unsigned char* opgraft::image::font_file() { return opgraft_font_file; }
