// A program that knows nothing of Motley. See ../../ordinary_test.go.

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void check(int ok, const char *step) {
    if (!ok) {
        fprintf(stderr, "%s: %s\n", step, strerror(errno));
        exit(1);
    }
}

static long long milliseconds(clockid_t clock) {
    struct timespec now;
    check(clock_gettime(clock, &now) == 0, "clock");
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void print_file(const char *label, const char *path) {
    char line[1 << 20]; // more than the linker's own idea of a stack
    FILE *file = fopen(path, "r");
    check(file != NULL && fgets(line, sizeof line, file) != NULL && fclose(file) == 0, path);
    printf("%s\t%s\n", label, line);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        printf("argument\t%s\n", argv[i]);
    }
    printf("variable\t%s\n", getenv("GREETING"));
    printf("time\t%lld\n", milliseconds(CLOCK_REALTIME));

    const long long start = milliseconds(CLOCK_MONOTONIC);
    check(usleep(50 * 1000) == 0 && clock() != (clock_t)-1, "sleep");
    printf("slept\t%lld\n", milliseconds(CLOCK_MONOTONIC) - start);

    unsigned long long number = 0;
    check(getentropy(&number, sizeof number) == 0, "getentropy");
    printf("random\t%llu\n", number);

    print_file("side", "side.txt");

    FILE *file = fopen("/tmp/draft", "wx");
    check(file != NULL && fputs("noted", file) >= 0 && fclose(file) == 0, "write /tmp/draft");
    check(rename("/tmp/draft", "/tmp/note") == 0, "rename");
    print_file("tmp", "/tmp/note");
    file = fopen("/tmp/draft", "wx"); // left for another task not to find
    check(file != NULL && fclose(file) == 0 && remove("/tmp/note") == 0, "tidy /tmp");
    return 0;
}
