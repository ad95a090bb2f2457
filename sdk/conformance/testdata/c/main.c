// The conformance guest in C, which is also C++. See ../../conformance_test.go.

#include "motley.h"

#ifdef __cplusplus
void print_chatter();
#else
static void print_chatter(void) {
    puts("chatter");
}
#endif

static const char *mapper;
static int64_t lines;

static bool is(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static void map_line(motley_bytes line, motley_output *out) {
    motley_bytes piece;
    if (is(mapper, "echo")) {
        motley_emit_key(out, line);
    } else if (is(mapper, "words")) {
        for (motley_words words = motley_words_of(line); motley_next_word(&words, &piece);) {
            motley_emit_int(out, piece, 1);
        }
    } else if (is(mapper, "fields")) {
        motley_fields fields = motley_fields_of(line, ',');
        for (int64_t index = 0; motley_next_field(&fields, &piece); index++) {
            motley_emit_int(out, piece, index);
        }
    } else if (is(mapper, "pairs") && motley_field(line, ',', 0, &piece)) {
        motley_bytes value;
        if (motley_field(line, ',', 1, &value)) {
            motley_emit(out, piece, value);
        } else {
            motley_emit_key(out, piece);
        }
    } else if (is(mapper, "tally")) {
        lines++;
        motley_count(out, "bytes", (int64_t)line.size);
        motley_count(out, "debt", -2);
    } else if (is(mapper, "print")) {
        print_chatter();
        motley_emit_key(out, line);
    } else {
        motley_fail(out, "%s", "Refused");
    }
}

static void map_row(const motley_row *row, motley_output *out) {
    char name[] = "content"; // not the literal that was declared
    motley_emit(out, motley_get(row, is(mapper, "rows") ? name : "colour"), motley_at(row, 0));
}

static void emit_lines(motley_output *out) {
    motley_emit_int(out, motley_string("lines"), lines);
}

static void list(motley_bytes key, motley_values *values, motley_output *out) {
    int64_t count = 0;
    for (motley_bytes value; motley_next_value(values, &value); count++) {
        motley_emit(out, key, value);
    }
    motley_emit_int(out, key, -count);
}

static void first(motley_bytes key, motley_values *values, motley_output *out) {
    motley_bytes value;
    if (motley_next_value(values, &value)) {
        motley_emit(out, key, value);
    }
}

static void keys(motley_bytes key, motley_values *values, motley_output *out) {
    (void)values;
    motley_emit_key(out, key);
}

static void total(motley_bytes key, motley_values *values, motley_output *out) {
    int64_t sum = 0;
    for (int64_t n = 0; motley_next_int(values, &n);) {
        sum += n;
    }
    motley_emit_int(out, key, sum);
}

static void choose_reducer(const char *name, motley_reducer **own, const char **builtin) {
    if (is(name, "list")) {
        *own = list;
    } else if (is(name, "first")) {
        *own = first;
    } else if (is(name, "keys")) {
        *own = keys;
    } else if (is(name, "total")) {
        *own = total;
    } else if (!is(name, "none")) {
        *builtin = name;
    }
}

static void set_property(motley_job *job, const char *property) {
    if (is(property, "sorted")) {
        job->sorted = true;
    } else if (is(property, "sort-values")) {
        job->sort_values = true;
    } else if (is(property, "numeric")) {
        job->numeric = true;
    } else if (is(property, "reverse")) {
        job->reverse = true;
    } else if (is(property, "partition-fields")) {
        job->partition_fields = 1;
    } else {
        job->format = property;
    }
}

int main(int argc, char **argv) {
    static const char *const columns[] = {"name", "content", NULL};
    static motley_job job;
    mapper = argv[1];
    if (is(mapper, "rows") || is(mapper, "undeclared")) {
        job.columns = columns;
        job.map_row = map_row;
    } else if (!is(mapper, "after")) {
        job.map = map_line;
    }
    if (is(mapper, "tally") || is(mapper, "after")) {
        job.after_map = emit_lines;
    }
    choose_reducer(argv[2], &job.combine, &job.builtin_combine);
    choose_reducer(argv[3], &job.reduce, &job.builtin_reduce);
    for (int i = 4; i < argc; i++) {
        set_property(&job, argv[i]);
    }
    return motley_main(&job);
}
