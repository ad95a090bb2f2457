//! Estimates pi from the share of random points in a square that fall in its circle.
//!
//!     motley run ./examples/monte-carlo --tasks 100

const std = @import("std");
const motley = @import("motley.zig");

const points_per_task = 1_000_000;

fn throwPoints(out: motley.Output) !void {
    // The host gives each task its own random numbers, and the same ones if it runs again.
    var generator = std.Random.DefaultPrng.init(std.crypto.random.int(u64));
    var inside: i64 = 0;
    for (0..points_per_task) |_| {
        const x = generator.random().float(f64);
        const y = generator.random().float(f64);
        inside += @intFromBool(x * x + y * y < 1);
    }
    out.emitInt("pi", inside);
}

fn estimate(key: []const u8, counts: motley.Values, out: motley.Output) !void {
    var inside: f64 = 0;
    var points: f64 = 0;
    while (counts.nextInt()) |count| : (points += points_per_task) inside += @floatFromInt(count);
    var text: [16]u8 = undefined;
    out.emit(key, try std.fmt.bufPrint(&text, "{d:.6}", .{4 * inside / points}));
}

pub fn main() u8 {
    return motley.run(.{ .after_map = throwPoints, .reduce = .{ .function = estimate } });
}
