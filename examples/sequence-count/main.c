// Counts each sequence of three words in a line.
//
//     motley run ./examples/sequence-count -i book.txt

#include "motley.h"

enum { LENGTH = 3 };

static char *key;
static size_t key_capacity;

static void count_sequences(motley_bytes line, motley_output *out) {
    if (line.size > key_capacity) {
        key_capacity = line.size;
        key = realloc(key, key_capacity);
        if (key == NULL) {
            motley_fail(out, "out of memory");
        }
    }
    // The words are copied with single blanks between them, so that every sequence is a piece of the copy.
    size_t starts[LENGTH] = {0};
    size_t size = 0;
    size_t count = 0;
    motley_words words = motley_words_of(line);
    for (motley_bytes word; motley_next_word(&words, &word);) {
        if (count > 0) {
            key[size++] = ' ';
        }
        starts[count++ % LENGTH] = size;
        memcpy(key + size, word.data, word.size);
        size += word.size;
        if (count >= LENGTH) {
            const size_t start = starts[count % LENGTH];
            motley_emit_int(out, motley_view(key + start, size - start), 1);
        }
    }
}

int main(void) {
    const motley_job job = {.map = count_sequences, .builtin_reduce = "sum"};
    return motley_main(&job);
}
