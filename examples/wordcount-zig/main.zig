//! Counts how often each word occurs. Words are split at ASCII white space, and keep their case.

const motley = @import("motley.zig");

fn countWords(line: []const u8, out: motley.Output) !void {
    var words = motley.words(line);
    while (words.next()) |word| out.emitInt(word, 1);
}

pub fn main() u8 {
    return motley.run(.{ .map = countWords, .reduce = .{ .builtin = "sum" } });
}
