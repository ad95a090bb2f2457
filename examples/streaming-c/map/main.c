// The mapper of a word count for Hadoop Streaming or Motley: prints WORD<TAB>1 for each word.
//
//     cc -O2 -o map main.c

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_SIZE = 32 * 1024 };

static uint8_t input[BLOCK_SIZE];
static char output[3 * BLOCK_SIZE];

// What each byte prints. A table spares the loop a branch that would be mispredicted at every word.
static struct expansion {
    char text[4];
    uint32_t is_word;
} expansions[256];

int main(void) {
    for (int byte = 0; byte < 256; byte++) {
        const int is_space = byte == ' ' || (byte >= '\t' && byte <= '\r');
        expansions[byte] = is_space ? (struct expansion){"\t1\n", 0} : (struct expansion){{(char)byte}, 1};
    }
    uint32_t in_word = 0;
    for (size_t size; (size = fread(input, 1, sizeof input, stdin)) > 0;) {
        size_t used = 0;
        for (size_t i = 0; i < size; i++) {
            const struct expansion *next = &expansions[input[i]];
            const uint32_t is_word = next->is_word;
            memcpy(&output[used], next->text, sizeof next->text);
            // One byte for a letter, three for the space that ends a word, and none for another.
            used += is_word + 3 * (in_word & ~is_word);
            in_word = is_word;
        }
        fwrite(output, 1, used, stdout);
    }
    if (in_word) {
        fputs("\t1\n", stdout);
    }
    return fflush(stdout) != 0 || ferror(stdin) || ferror(stdout);
}
