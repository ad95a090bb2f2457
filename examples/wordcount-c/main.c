// Counts how often each word occurs. Words are split at ASCII white space, and keep their case.

#include "motley.h"

static void count_words(motley_bytes line, motley_output *out) {
    motley_words words = motley_words_of(line);
    for (motley_bytes word; motley_next_word(&words, &word);) {
        motley_emit_int(out, word, 1);
    }
}

int main(void) {
    const motley_job job = {.map = count_words, .builtin_reduce = "sum"};
    return motley_main(&job);
}
