// Turns a C or C++ program into a Motley job. This header is the whole SDK.
//
//     int main(void) {
//         const motley_job job = {.map = count_words, .builtin_reduce = "sum"};
//         return motley_main(&job);
//     }
//
// Nothing here allocates per record. In return, the bytes that a job is given
// are valid only until the call or loop step that received them ends.
//
// Standard output carries the job's records, so whatever the program prints
// goes to standard error. Names that end in an underscore are private.

#ifndef MOTLEY_H
#define MOTLEY_H

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wasi/api.h>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

// In WebAssembly a call costs more than the work that is done for one word.
#define MOTLEY_HOT_ static inline __attribute__((always_inline))
#define MOTLEY_COLD_ static __attribute__((noinline, unused))

// ---- Types ----

// A view of bytes, which may be of any value and do not end in a NUL.
typedef struct {
    const char *data;
    size_t size;
} motley_bytes;

// Collects what a job emits.
typedef struct motley_output motley_output;

// The fields of one input row, without quotes or escapes.
typedef struct motley_row motley_row;

// Streams the values of one key. They can be read once; those left unread are skipped.
typedef struct motley_values motley_values;

typedef void motley_reducer(motley_bytes key, motley_values *values, motley_output *out);

// The functions and properties of one map/reduce program. Leave out what you do not need.
typedef struct {
    const char *format;         // lines, csv, tsv, jsonl or whole, unless --format says otherwise
    const char *const *columns; // the fields that map_row wants, and then NULL

    void (*map)(motley_bytes line, motley_output *out);         // for each line, without its line end
    void (*map_row)(const motley_row *row, motley_output *out); // for each row, in place of map
    void (*after_map)(motley_output *out);                      // once, at the end of each map task

    motley_reducer *combine;     // sees any share of a key's values; the reducer sees what it emits
    const char *builtin_combine; // in place of combine
    motley_reducer *reduce;      // for each key; a job with no reducer is map-only
    const char *builtin_reduce;  // in place of reduce, such as "sum" or "top:10"; it combines by itself

    bool sorted;               // one key order across all output parts
    bool sort_values;          // each key's values in byte order, not input order
    bool numeric;              // keys are ordered as numbers
    bool reverse;              // keys are ordered from the greatest down
    uint32_t partition_fields; // keys that agree in this many tab-separated fields go to one reducer
} motley_job;

// The guest protocol. A batch is a header (kind, size) and records; a record
// is a header (key size, size) and a line.
typedef struct {
    uint32_t tag, size;
} motley_header_;

enum { MOTLEY_RECORDS_ = 1, MOTLEY_COUNTERS_ = 2, MOTLEY_END_ = 3 };

// Stands for the key size of a record that repeats the last key.
static const uint32_t MOTLEY_SAME_KEY_ = 0xFFFFFFFF;

enum {
    MOTLEY_HEADER_SIZE_ = 8,
    MOTLEY_BATCH_SIZE_ = 128 * 1024, // stays in the processor's cache on its way to the host
    MOTLEY_LANES_ = 16,              // the bytes that one instruction can test or copy
    MOTLEY_WINDOW_ = 64,
    MOTLEY_QUOTED_SIZE_ = 200,
};

typedef struct {
    char *data;
    size_t size, capacity;
} motley_buffer_;

typedef struct {
    char *name;
    int64_t total;
} motley_counter_;

struct motley_output {
    motley_buffer_ batch; // a batch header, then records
    motley_buffer_ input; // the host's last batch, with MOTLEY_LANES_ spare bytes after it
    motley_counter_ *counters;
    size_t counter_count;
    const char *step; // with the subject, what a failure is blamed on
    motley_bytes subject;
};

struct motley_row {
    const motley_output *out;
    const char *const *columns;
    motley_bytes *fields;
    size_t count;
};

struct motley_values {
    motley_output *out;
    size_t at;
    bool first; // the next record is the one that carried the key
};

// ---- Bytes ----

MOTLEY_HOT_ motley_bytes motley_view(const char *data, size_t size) {
    const motley_bytes bytes = {data, size};
    return bytes;
}

MOTLEY_HOT_ motley_bytes motley_string(const char *text) {
    return motley_view(text, strlen(text));
}

// Reports whether text is a decimal integer of 64 bits, and if so sets *n.
static inline bool motley_parse_int(motley_bytes text, int64_t *n) {
    const bool negative = text.size > 1 && text.data[0] == '-';
    const bool has_sign = negative || (text.size > 1 && text.data[0] == '+');
    const uint64_t limit = (uint64_t)INT64_MAX + (negative ? 1 : 0);
    uint64_t magnitude = 0;
    for (size_t i = has_sign ? 1 : 0; i < text.size; i++) {
        const uint64_t digit = (uint64_t)(uint8_t)text.data[i] - '0';
        if (digit > 9 || magnitude > INT64_MAX / 10 || magnitude * 10 + digit > limit) {
            return false;
        }
        magnitude = magnitude * 10 + digit;
    }
    *n = (int64_t)(negative ? ~magnitude + 1 : magnitude);
    return text.size > 0;
}

// ---- Failure ----

static inline int motley_quoted_size_(motley_bytes bytes) {
    return bytes.size < MOTLEY_QUOTED_SIZE_ ? (int)bytes.size : (int)MOTLEY_QUOTED_SIZE_;
}

static inline void motley_blame_(const motley_output *out) {
    if (out->step != NULL) {
        fprintf(stderr, "%s \"%.*s\": ", out->step, motley_quoted_size_(out->subject), out->subject.data);
    }
}

// Fails the job, with a message as for printf. The current line or key is shown too.
MOTLEY_COLD_ __attribute__((noreturn, format(printf, 2, 3))) void motley_fail(const motley_output *out,
                                                                              const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    motley_blame_(out);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs("\n", stderr);
    exit(1);
}

// Zig cannot translate motley_fail, so the SDK's own code fails with this.
MOTLEY_COLD_ __attribute__((noreturn)) void motley_stop_(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

// ---- Memory and streams ----

static inline void *motley_resize_(void *memory, size_t size) {
    void *resized = realloc(memory, size);
    if (resized == NULL) {
        motley_stop_("out of memory");
    }
    return resized;
}

static inline void motley_grow_(motley_buffer_ *buffer, size_t capacity) {
    if (buffer->capacity < capacity) {
        buffer->data = (char *)motley_resize_(buffer->data, capacity);
        buffer->capacity = capacity;
    }
}

static inline void motley_write_(const char *data, size_t size) {
    for (size_t done = 0, n = 0; done < size; done += n) {
        const __wasi_ciovec_t rest = {(const uint8_t *)data + done, size - done};
        if (__wasi_fd_write(STDOUT_FILENO, &rest, 1, &n) != 0) {
            motley_stop_("cannot write the output");
        }
    }
}

// Returns how much it read, which is less than size only at the end of the input.
static inline size_t motley_read_(char *data, size_t size) {
    size_t done = 0;
    for (ssize_t n = 1; done < size && n > 0; done += (size_t)n) {
        n = read(STDIN_FILENO, data + done, size - done);
        if (n < 0) {
            motley_stop_("cannot read the input");
        }
    }
    return done;
}

#ifndef MOTLEY_KEEP_STDOUT
// These stand in for libc's, through which printf and std::cout write. They
// are weak so that several files may include the header.
// NOLINTBEGIN(misc-definitions-in-headers)
__attribute__((weak)) ssize_t writev(int fd, const struct iovec *parts, int count) {
    size_t written = 0;
    const int error = __wasi_fd_write(fd == STDOUT_FILENO ? STDERR_FILENO : fd, (const __wasi_ciovec_t *)parts,
                                      (size_t)count, &written);
    if (error != 0) {
        errno = error;
        return -1;
    }
    return (ssize_t)written;
}

__attribute__((weak)) ssize_t write(int fd, const void *data, size_t size) {
    const struct iovec part = {(void *)data, size};
    return writev(fd, &part, 1);
}
// NOLINTEND(misc-definitions-in-headers)
#endif

MOTLEY_HOT_ motley_header_ motley_get_header_(const char *at) {
    motley_header_ header;
    __builtin_memcpy(&header, at, MOTLEY_HEADER_SIZE_);
    return header;
}

MOTLEY_HOT_ void motley_put_header_(char *at, size_t tag, size_t size) {
    const uint64_t header = (uint64_t)tag | (uint64_t)size << 32;
    __builtin_memcpy(at, &header, MOTLEY_HEADER_SIZE_);
}

static inline void motley_send_(motley_output *out, size_t kind) {
    motley_put_header_(out->batch.data, kind, out->batch.size - MOTLEY_HEADER_SIZE_);
    motley_write_(out->batch.data, out->batch.size);
    out->batch.size = MOTLEY_HEADER_SIZE_;
}

MOTLEY_COLD_ void motley_flush_(motley_output *out) {
    if (out->batch.size > MOTLEY_HEADER_SIZE_) {
        motley_send_(out, MOTLEY_RECORDS_);
    }
}

// Reads the host's next batch, and reports whether there was one.
MOTLEY_COLD_ bool motley_fill_(motley_output *out) {
    // Flushing first lets the host blame a bad record on the right input.
    motley_flush_(out);
    motley_header_ header = {0, 0};
    const size_t header_size = motley_read_((char *)&header, MOTLEY_HEADER_SIZE_);
    if (header_size == 0) {
        return false;
    }
    motley_grow_(&out->input, (size_t)header.size + MOTLEY_LANES_);
    out->input.size = motley_read_(out->input.data, header.size);
    if (header_size < MOTLEY_HEADER_SIZE_ || out->input.size < header.size) {
        motley_stop_("the input ends inside a batch");
    }
    return true;
}

// ---- Output. Each function copies its arguments. ----

// Appends a record's header, and returns the space for its line.
MOTLEY_HOT_ char *motley_reserve_(motley_output *out, size_t key_size, size_t size) {
    const size_t record_size = MOTLEY_HEADER_SIZE_ + size;
    if (out->batch.capacity - out->batch.size < record_size) {
        motley_flush_(out);
        motley_grow_(&out->batch, MOTLEY_HEADER_SIZE_ + record_size);
    }
    char *record = out->batch.data + out->batch.size;
    out->batch.size += record_size;
    motley_put_header_(record, key_size, size);
    return record + MOTLEY_HEADER_SIZE_;
}

// Emits a record that prints as key<TAB>value.
static inline void motley_emit(motley_output *out, motley_bytes key, motley_bytes value) {
    char *line = motley_reserve_(out, key.size, key.size + 1 + value.size);
    memcpy(line, key.data, key.size);
    line[key.size] = '\t';
    memcpy(line + key.size + 1, value.data, value.size);
}

// Emits a record with no value, which prints as the key alone.
static inline void motley_emit_key(motley_output *out, motley_bytes key) {
    memcpy(motley_reserve_(out, key.size, key.size), key.data, key.size);
}

MOTLEY_COLD_ void motley_emit_any_int_(motley_output *out, const char *key, size_t key_size, int64_t n) {
    char text[20];
    size_t start = sizeof text;
    uint64_t rest = n < 0 ? ~(uint64_t)n + 1 : (uint64_t)n;
    do {
        text[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest != 0);
    if (n < 0) {
        text[--start] = '-';
    }
    motley_emit(out, motley_view(key, key_size), motley_view(&text[start], sizeof text - start));
}

// Emits a record whose value is n, in decimal.
MOTLEY_HOT_ void motley_emit_int(motley_output *out, motley_bytes key, int64_t n) {
    const size_t used = out->batch.size;
    const size_t offset = (uintptr_t)key.data - (uintptr_t)out->input.data;
    const bool has_room = used + MOTLEY_HEADER_SIZE_ + MOTLEY_LANES_ + 2 <= MOTLEY_BATCH_SIZE_;
    if (!has_room || (uint64_t)n > 9 || key.size > MOTLEY_LANES_ || offset >= out->input.size) {
        motley_emit_any_int_(out, key.data, key.size, n);
        return;
    }
    // A short piece of the input with one digit, as in counting, takes three stores.
    char *line = out->batch.data + used + MOTLEY_HEADER_SIZE_;
    const uint16_t value = (uint16_t)('\t' | ('0' + n) << 8);
    __builtin_memcpy(line, out->input.data + offset, MOTLEY_LANES_);
    __builtin_memcpy(line + key.size, &value, 2);
    motley_put_header_(line - MOTLEY_HEADER_SIZE_, key.size, key.size + 2);
    out->batch.size = used + MOTLEY_HEADER_SIZE_ + key.size + 2;
}

// Adds n to the counter called name, whose total the job's summary shows.
static inline void motley_count(motley_output *out, const char *name, int64_t n) {
    for (size_t i = 0; i < out->counter_count; i++) {
        if (strcmp(out->counters[i].name, name) == 0) {
            out->counters[i].total += n;
            return;
        }
    }
    const size_t name_size = strlen(name) + 1;
    const motley_counter_ counter = {(char *)memcpy(motley_resize_(NULL, name_size), name, name_size), n};
    out->counters = (motley_counter_ *)motley_resize_(out->counters, (out->counter_count + 1) * sizeof counter);
    out->counters[out->counter_count++] = counter;
}

// ---- Rows ----

// Returns the field in the declared column with this index, counting from 0.
MOTLEY_HOT_ motley_bytes motley_at(const motley_row *row, size_t index) {
    if (index >= row->count) {
        motley_blame_(row->out);
        motley_stop_("the job did not declare that many columns");
    }
    return row->fields[index];
}

// Returns the field in the declared column called name.
static inline motley_bytes motley_get(const motley_row *row, const char *name) {
    for (size_t i = 0; i < row->count; i++) {
        // The linker merges equal literals, so their text seldom needs comparing.
        if (row->columns[i] == name) {
            return row->fields[i];
        }
    }
    for (size_t i = 0; i < row->count; i++) {
        if (strcmp(row->columns[i], name) == 0) {
            return row->fields[i];
        }
    }
    motley_blame_(row->out);
    fprintf(stderr, "the job did not declare the column \"%s\"\n", name);
    exit(1);
}

// ---- Values ----

// Reports whether any record is left, and if so makes it the one at values->at.
MOTLEY_HOT_ bool motley_has_record_(motley_values *values) {
    while (values->at == values->out->input.size) {
        if (!motley_fill_(values->out)) {
            return false;
        }
        values->at = 0;
    }
    return true;
}

// Sets *value to the key's next value, or returns false after the last. A
// record that has none gives an empty one.
MOTLEY_HOT_ bool motley_next_value(motley_values *values, motley_bytes *value) {
    if (!motley_has_record_(values)) {
        return false;
    }
    const char *record = values->out->input.data + values->at;
    const motley_header_ header = motley_get_header_(record);
    if (header.tag != MOTLEY_SAME_KEY_ && !values->first) {
        return false;
    }
    const size_t key_size = values->first ? header.tag : 0;
    const size_t start = key_size < header.size ? key_size + 1 : key_size;
    *value = motley_view(record + MOTLEY_HEADER_SIZE_ + start, header.size - start);
    values->at += (size_t)header.size + MOTLEY_HEADER_SIZE_;
    values->first = false;
    return true;
}

// Is motley_next_value for integers. A value that is not one fails the job.
static inline bool motley_next_int(motley_values *values, int64_t *n) {
    motley_bytes value;
    if (!motley_next_value(values, &value)) {
        return false;
    }
    if (!motley_parse_int(value, n)) {
        motley_blame_(values->out);
        fprintf(stderr, "value \"%.*s\" is not a 64-bit integer\n", motley_quoted_size_(value), value.data);
        exit(1);
    }
    return true;
}

// ---- Scanners ----

// Has a bit for each of the size bytes from text that is white space.
static inline uint64_t motley_spaces_(const char *text, size_t size) {
    uint64_t bits = 0;
    for (size_t i = size; i > 0; i--) {
        const char byte = text[i - 1];
        bits = bits << 1 | (byte == ' ' || (byte >= '\t' && byte <= '\r') ? 1U : 0U);
    }
    return bits;
}

MOTLEY_HOT_ uint64_t motley_lane_spaces_(const char *text) {
#ifdef __wasm_simd128__
    const v128_t bytes = wasm_v128_load(text);
    const v128_t controls = wasm_u8x16_le(wasm_i8x16_sub(bytes, wasm_i8x16_splat('\t')), wasm_i8x16_splat('\r' - '\t'));
    return wasm_i8x16_bitmask(wasm_v128_or(controls, wasm_i8x16_eq(bytes, wasm_i8x16_splat(' '))));
#else
    return motley_spaces_(text, MOTLEY_LANES_);
#endif
}

// Has a bit for each of the 64 bytes from text.data[at] that is white space or past the end.
MOTLEY_HOT_ uint64_t motley_window_spaces_(motley_bytes text, size_t at) {
    const size_t rest = text.size - at;
    uint64_t spaces = rest < MOTLEY_WINDOW_ ? ~(uint64_t)0 << rest : 0;
    if (text.size < MOTLEY_LANES_) {
        return spaces | motley_spaces_(text.data + at, rest);
    }
    // A load that would pass the end is moved back, and its bits forward.
    const size_t last = text.size - MOTLEY_LANES_;
    for (size_t lane = 0; lane < MOTLEY_WINDOW_; lane += MOTLEY_LANES_) {
        const size_t from = at + lane < last ? at + lane : last;
        spaces |= motley_lane_spaces_(text.data + from) >> (at + lane - from) % MOTLEY_WINDOW_ << lane;
    }
    return spaces;
}

// Walks the words of a text: the runs of bytes between ASCII white space
// (space, tab, LF, VT, FF and CR).
typedef struct {
    motley_bytes text;
    size_t scanned;
    uint64_t edges; // a bit for each place in the last window where a word starts or ends
    uint64_t after_space;
} motley_words;

MOTLEY_HOT_ motley_words motley_words_of(motley_bytes text) {
    const motley_words words = {text, 0, 0, 1};
    return words;
}

MOTLEY_HOT_ bool motley_next_edge_(motley_words *words, size_t *edge) {
    while (words->edges == 0) {
        if (words->scanned > words->text.size) {
            return false;
        }
        const uint64_t spaces = motley_window_spaces_(words->text, words->scanned);
        words->edges = spaces ^ (spaces << 1 | words->after_space);
        words->after_space = spaces >> (MOTLEY_WINDOW_ - 1);
        words->scanned += MOTLEY_WINDOW_;
    }
    *edge = words->scanned - MOTLEY_WINDOW_ + (size_t)__builtin_ctzll(words->edges);
    words->edges &= words->edges - 1;
    return true;
}

// Sets *word to the next word, or returns false after the last.
MOTLEY_HOT_ bool motley_next_word(motley_words *words, motley_bytes *word) {
    size_t start = 0;
    size_t end = 0;
    if (!motley_next_edge_(words, &start) || !motley_next_edge_(words, &end)) {
        return false;
    }
    *word = motley_view(words->text.data + start, end - start);
    return true;
}

// Walks the fields of a line. Empty ones count, so n separators make n+1
// fields. Quotes have no meaning.
typedef struct {
    motley_bytes line;
    size_t at;
    char separator;
} motley_fields;

MOTLEY_HOT_ motley_fields motley_fields_of(motley_bytes line, char separator) {
    const motley_fields fields = {line, 0, separator};
    return fields;
}

MOTLEY_HOT_ size_t motley_field_end_(motley_bytes line, size_t at, char separator) {
#ifdef __wasm_simd128__
    for (; at + MOTLEY_LANES_ <= line.size; at += MOTLEY_LANES_) {
        const uint32_t found =
            wasm_i8x16_bitmask(wasm_i8x16_eq(wasm_v128_load(line.data + at), wasm_i8x16_splat(separator)));
        if (found != 0) {
            return at + (size_t)__builtin_ctz(found);
        }
    }
#endif
    while (at < line.size && line.data[at] != separator) {
        at++;
    }
    return at;
}

// Sets *field to the next field, or returns false after the last.
MOTLEY_HOT_ bool motley_next_field(motley_fields *fields, motley_bytes *field) {
    if (fields->at > fields->line.size) {
        return false;
    }
    const size_t end = motley_field_end_(fields->line, fields->at, fields->separator);
    *field = motley_view(fields->line.data + fields->at, end - fields->at);
    fields->at = end + 1;
    return true;
}

// Sets *field to the field of line with this index, counting from 0, if it has that many.
static inline bool motley_field(motley_bytes line, char separator, size_t index, motley_bytes *field) {
    motley_fields fields = motley_fields_of(line, separator);
    motley_bytes next;
    for (size_t i = 0; motley_next_field(&fields, &next); i++) {
        if (i == index) {
            *field = next;
            return true;
        }
    }
    return false;
}

// ---- Phases ----

static inline size_t motley_column_count_(const motley_job *job) {
    size_t count = 0;
    while (job->columns != NULL && job->columns[count] != NULL) {
        count++;
    }
    return count;
}

static inline void motley_property_(motley_output *out, const char *key, const char *value) {
    if (value != NULL) {
        motley_emit(out, motley_string(key), motley_string(value));
    }
}

static inline void motley_switch_(motley_output *out, const char *key, bool on) {
    if (on) {
        motley_property_(out, key, "true");
    }
}

static inline void motley_describe_reducer_(motley_output *out, const char *key, bool own, const char *builtin) {
    if (own && builtin != NULL) {
        motley_stop_("the job has both a function and a built-in for one step");
    }
    motley_property_(out, key, builtin);
    if (own) {
        motley_property_(out, key, "guest");
    }
}

static inline void motley_describe_(const motley_job *job, motley_output *out) {
    const size_t column_count = motley_column_count_(job);
    if (job->map == NULL && job->map_row == NULL && job->after_map == NULL) {
        motley_stop_("the job has no map function");
    }
    if (job->map_row == NULL ? column_count > 0 : column_count == 0 || job->map != NULL) {
        motley_stop_("a job has either map, or map_row and columns");
    }
    motley_describe_reducer_(out, "combine", job->combine != NULL, job->builtin_combine);
    motley_describe_reducer_(out, "reduce", job->reduce != NULL, job->builtin_reduce);
    motley_property_(out, "format", job->format);
    for (size_t i = 0; i < column_count; i++) {
        motley_property_(out, "column", job->columns[i]);
    }
    motley_switch_(out, "sorted", job->sorted);
    motley_switch_(out, "sort-values", job->sort_values);
    motley_switch_(out, "numeric", job->numeric);
    motley_switch_(out, "reverse", job->reverse);
    if (job->partition_fields > 0) {
        motley_emit_int(out, motley_string("partition-fields"), job->partition_fields);
    }
}

// Returns the line of the input's record at *at, and moves *at past it.
MOTLEY_HOT_ motley_bytes motley_take_line_(const motley_output *out, size_t *at) {
    const char *record = out->input.data + *at;
    const size_t size = motley_get_header_(record).size;
    *at += MOTLEY_HEADER_SIZE_ + size;
    return motley_view(record + MOTLEY_HEADER_SIZE_, size);
}

static inline void motley_map_lines_(const motley_job *job, motley_output *out) {
    out->step = "map of";
    while (motley_fill_(out)) {
        if (job->map == NULL) {
            motley_stop_("the job has input but no map function");
        }
        for (size_t at = 0; at < out->input.size;) {
            out->subject = motley_take_line_(out, &at);
            job->map(out->subject, out);
        }
    }
}

static inline void motley_map_rows_(const motley_job *job, size_t count, motley_output *out) {
    motley_bytes *fields = (motley_bytes *)motley_resize_(NULL, count * sizeof(motley_bytes));
    const motley_row row = {out, job->columns, fields, count};
    out->step = "map of the row that starts";
    while (motley_fill_(out)) {
        for (size_t at = 0; at < out->input.size;) {
            for (size_t i = 0; i < count; i++) {
                fields[i] = motley_take_line_(out, &at);
            }
            out->subject = fields[0];
            job->map_row(&row, out);
        }
    }
    free(fields);
}

static inline void motley_map_(const motley_job *job, motley_output *out) {
    const size_t column_count = motley_column_count_(job);
    if (job->map_row != NULL && column_count > 0) {
        motley_map_rows_(job, column_count, out);
    } else {
        motley_map_lines_(job, out);
    }
    out->step = NULL;
    if (job->after_map != NULL) {
        job->after_map(out);
    }
}

static inline void motley_reduce_(motley_reducer *reduce, const char *step, motley_output *out) {
    if (reduce == NULL) {
        motley_stop_("the job has no function for this phase");
    }
    motley_values values = {out, 0, false};
    motley_buffer_ key = {NULL, 0, 0};
    motley_grow_(&key, MOTLEY_LANES_);
    out->step = step;
    while (motley_has_record_(&values)) {
        // The key is copied because its values may outlast the batch.
        const char *record = out->input.data + values.at;
        key.size = motley_get_header_(record).tag;
        motley_grow_(&key, key.size);
        memcpy(key.data, record + MOTLEY_HEADER_SIZE_, key.size);
        out->subject = motley_view(key.data, key.size);
        values.first = true;
        reduce(out->subject, &values, out);
        for (motley_bytes unread; motley_next_value(&values, &unread);) {
        }
    }
    out->step = NULL;
    free(key.data);
}

static inline void motley_close_(motley_output *out) {
    motley_flush_(out);
    for (size_t i = 0; i < out->counter_count; i++) {
        motley_emit_int(out, motley_string(out->counters[i].name), out->counters[i].total);
        motley_send_(out, MOTLEY_COUNTERS_);
        free(out->counters[i].name);
    }
    motley_send_(out, MOTLEY_END_);
    free(out->counters);
    free(out->input.data);
    free(out->batch.data);
}

// Runs the part of job that the host asks for, and returns the status for main to return.
static inline int motley_main(const motley_job *job) {
    const char *phase = getenv("MOTLEY_PHASE");
    if (phase == NULL) {
        fputs("This is a Motley SDK job, not a plain filter. Run it as: motley run JOB -i INPUT\n", stderr);
        return 2;
    }
    motley_output out = {{NULL, MOTLEY_HEADER_SIZE_, 0}, {NULL, 0, 0}, NULL, 0, NULL, {NULL, 0}};
    motley_grow_(&out.batch, MOTLEY_BATCH_SIZE_);
    motley_grow_(&out.input, MOTLEY_BATCH_SIZE_);
    motley_write_("MOTLEY\0\1", MOTLEY_HEADER_SIZE_);
    if (strcmp(phase, "describe") == 0) {
        motley_describe_(job, &out);
    } else if (strcmp(phase, "map") == 0) {
        motley_map_(job, &out);
    } else if (strcmp(phase, "combine") == 0) {
        motley_reduce_(job->combine, "combine of key", &out);
    } else if (strcmp(phase, "reduce") == 0) {
        motley_reduce_(job->reduce, "reduce of key", &out);
    } else {
        motley_stop_("unknown phase");
    }
    motley_close_(&out);
    return 0;
}

#endif
