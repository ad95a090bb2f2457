// Turns a graph's edges, as lines of FROM TO, into a line for each node with
// the nodes that lead to it and those that it leads to: NODE<TAB><FROM <FROM >TO >TO
//
//     motley run ./examples/adjacency-list -i edges.txt

#include <string>

#include "motley.h"

namespace {

motley_bytes view(const std::string &text) {
    return motley_view(text.data(), text.size());
}

void emit_neighbour(motley_output *out, motley_bytes node, char direction, motley_bytes neighbour) {
    static std::string value;
    motley_emit(out, node, view(value.assign(1, direction).append(neighbour.data, neighbour.size)));
}

void split_edge(motley_bytes line, motley_output *out) {
    motley_words words = motley_words_of(line);
    motley_bytes from{};
    motley_bytes to{};
    if (!motley_next_word(&words, &from) || !motley_next_word(&words, &to)) {
        motley_fail(out, "an edge needs two nodes");
    }
    emit_neighbour(out, from, '>', to);
    emit_neighbour(out, to, '<', from);
}

void list_neighbours(motley_bytes node, motley_values *neighbours, motley_output *out) {
    std::string list;
    for (motley_bytes neighbour{}; motley_next_value(neighbours, &neighbour);) {
        list.append(list.empty() ? "" : " ").append(neighbour.data, neighbour.size);
    }
    motley_emit(out, node, view(list));
}

} // namespace

int main() {
    motley_job job{};
    job.map = split_edge;
    job.reduce = list_neighbours;
    job.sort_values = true;
    return motley_main(&job);
}
