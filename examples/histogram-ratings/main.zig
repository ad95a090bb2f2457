//! Counts the ratings of each number of stars, from 1 to 5. A line is one
//! movie: MOVIE:USER_RATING,USER_RATING,...
//!
//!     motley run ./examples/histogram-ratings -i movies.txt

const std = @import("std");
const motley = @import("motley.zig");

/// There are so few keys that a task counts them itself, and emits each once.
var counts: [5]i64 = @splat(0);

fn countRatings(line: []const u8, _: motley.Output) !void {
    var reviews = std.mem.splitScalar(u8, line, ',');
    while (reviews.next()) |review| {
        const mark = std.mem.lastIndexOfScalar(u8, review, '_') orelse return error.NoRating;
        const stars = try std.fmt.parseInt(u8, review[mark + 1 ..], 10);
        if (stars < 1 or stars > counts.len) return error.RatingOutOfRange;
        counts[stars - 1] += 1;
    }
}

fn emitCounts(out: motley.Output) !void {
    for ("12345", counts) |stars, count| out.emitInt(&.{stars}, count);
}

pub fn main() u8 {
    return motley.run(.{ .map = countRatings, .after_map = emitCounts, .reduce = .{ .builtin = "sum" } });
}
