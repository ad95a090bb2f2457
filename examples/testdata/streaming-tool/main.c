// A filter that shows what Hadoop Streaming gives a program. Its argument says how.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LINE = 4096 };

static const char *last_name(const char *variable) {
    const char *value = getenv(variable);
    if (value == NULL) {
        return "unset";
    }
    const char *slash = strrchr(value, '/');
    return slash == NULL ? value : slash + 1;
}

static void show_tabs(char *line) {
    for (char *tab; (tab = strchr(line, '\t')) != NULL;) {
        *tab = '^';
    }
    printf("[%s]\n", line);
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "copy";
    for (char line[MAX_LINE]; fgets(line, sizeof line, stdin) != NULL;) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(mode, "show") == 0) {
            show_tabs(line);
        } else if (strcmp(mode, "variables") == 0) {
            printf("%s %s\t%s %s %s %s\n", last_name("mapreduce_map_input_file"), line, last_name("map_input_file"),
                   last_name("mapreduce_task_ismap"), last_name("my_setting"), last_name("MINE"));
        } else {
            puts(line);
        }
    }
    return 0;
}
