// The reducer of a word count for Hadoop Streaming or Motley, and its combiner
// too: adds up sorted lines of WORD<TAB>COUNT.
//
//     cc -O2 -o reduce main.c

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 64 * 1024, MAX_DIGITS = 20 };

typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

// The output ends in the current word, which waits there for its total.
static buffer output;
static size_t word_size;
static uint64_t total;

static _Noreturn void fail(const char *message) {
    fprintf(stderr, "reduce: %s\n", message);
    exit(1);
}

static void make_room(buffer *b, size_t size) {
    if (b->capacity - b->size < size) {
        b->capacity = 2 * b->size + size;
        b->data = realloc(b->data, b->capacity);
        if (b->data == NULL) {
            fail("out of memory");
        }
    }
}

static void flush(void) {
    if (fwrite(output.data, 1, output.size, stdout) < output.size || fflush(stdout) != 0) {
        fail("cannot write");
    }
    output.size = 0;
}

static void end_word(void) {
    if (word_size == 0) {
        return;
    }
    size_t digits = 1;
    for (uint64_t higher = total / 10; higher > 0; higher /= 10) {
        digits++;
    }
    for (size_t i = digits; i > 0; i--, total /= 10) {
        output.data[output.size + i - 1] = (char)('0' + total % 10);
    }
    output.data[output.size + digits] = '\n';
    output.size += digits + 1;
    if (output.size >= BLOCK_SIZE) {
        flush();
    }
}

// Makes the word of line, with its tab, the current one.
static void start_word(const char *line) {
    size_t size = 0;
    while (line[size] != '\t') {
        if (line[size++] == '\n') {
            fail("a line has no tab");
        }
    }
    word_size = size + 1;
    make_room(&output, word_size + MAX_DIGITS + 1);
    memcpy(output.data + output.size, line, word_size);
    output.size += word_size;
}

// The word has no line end in it, so this cannot read past the line's.
static bool has_current_word(const char *line) {
    const char *word = output.data + output.size - word_size;
    size_t same = 0;
    while (same < word_size && line[same] == word[same]) {
        same++;
    }
    return same == word_size && same > 0;
}

static void add_lines(const char *at, const char *end) {
    for (; at < end; at++) {
        if (!has_current_word(at)) {
            end_word();
            start_word(at);
        }
        uint64_t count = 0;
        for (at += word_size; *at != '\n'; at++) {
            if (*at < '0' || *at > '9') {
                fail("a count is not a number");
            }
            count = count * 10 + (uint64_t)(*at - '0');
        }
        total += count;
    }
}

int main(void) {
    buffer input = {NULL, 0, 0};
    make_room(&output, BLOCK_SIZE);
    while (!feof(stdin)) {
        make_room(&input, BLOCK_SIZE + 1);
        input.size += fread(input.data + input.size, 1, BLOCK_SIZE, stdin);
        if (ferror(stdin)) {
            fail("cannot read");
        }
        if (feof(stdin) && input.size > 0 && input.data[input.size - 1] != '\n') {
            input.data[input.size++] = '\n';
        }
        size_t whole = input.size;
        while (whole > 0 && input.data[whole - 1] != '\n') {
            whole--;
        }
        add_lines(input.data, input.data + whole);
        input.size -= whole;
        memmove(input.data, input.data + whole, input.size);
    }
    end_word();
    flush();
    free(input.data);
    return 0;
}
