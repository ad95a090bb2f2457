//! Turns a Zig program into a Motley job: motley.h, with slices and errors.
//!
//! Nothing here allocates per record. In return, the bytes that a job is given
//! are valid only until the call or loop step that received them ends.
//! Standard output carries the job's records, so print with `std.debug.print`.

const std = @import("std");

const c = @cImport({
    @cUndef("__wasm_simd128__"); // Zig cannot translate its intrinsics
    @cDefine("MOTLEY_KEEP_STDOUT", ""); // nor link its stand-ins for libc
    @cInclude("motley.h");
});

/// The functions of one map/reduce program. An error from any of them fails the job.
pub const Job = struct {
    /// For each line, without its line end.
    map: ?*const fn (line: []const u8, out: Output) anyerror!void = null,
    /// For each row, in place of `map`.
    map_row: ?*const fn (row: Row, out: Output) anyerror!void = null,
    /// Once, at the end of each map task.
    after_map: ?*const fn (out: Output) anyerror!void = null,
    /// Sees any share of a key's values; the reducer sees what it emits.
    combine: Reducer = .none,
    /// For each key. A job with no reducer is map-only.
    reduce: Reducer = .none,

    /// lines, csv, tsv, jsonl or whole, unless --format says otherwise.
    format: ?[:0]const u8 = null,
    /// The fields that `map_row` wants.
    columns: [:null]const ?[*:0]const u8 = &.{},
    /// One key order across all output parts.
    sorted: bool = false,
    /// Each key's values in byte order, not input order.
    sort_values: bool = false,
    /// Keys are ordered as numbers.
    numeric: bool = false,
    /// Keys are ordered from the greatest down.
    reverse: bool = false,
    /// Keys that agree in this many tab-separated fields go to one reducer.
    partition_fields: u32 = 0,
};

pub const Reducer = union(enum) {
    none,
    /// Such as "sum" or "top:10".
    builtin: [:0]const u8,
    function: *const fn (key: []const u8, values: Values, out: Output) anyerror!void,
};

/// Collects what a job emits. Each method copies its arguments.
pub const Output = struct {
    raw: [*c]c.motley_output,

    /// Emits a record that prints as key<TAB>value.
    pub fn emit(out: Output, key: []const u8, value: []const u8) void {
        c.motley_emit(out.raw, view(key), view(value));
    }

    /// Emits a record with no value, which prints as the key alone.
    pub fn emitKey(out: Output, key: []const u8) void {
        c.motley_emit_key(out.raw, view(key));
    }

    /// Emits a record whose value is `n`, in decimal.
    pub inline fn emitInt(out: Output, key: []const u8, n: i64) void {
        c.motley_emit_int(out.raw, view(key), n);
    }

    /// Adds `n` to the counter called `name`, whose total the job's summary shows.
    pub fn count(out: Output, name: [:0]const u8, n: i64) void {
        c.motley_count(out.raw, name, n);
    }

    /// Fails the job with a message. The current line or key is shown too.
    pub fn fail(out: Output, comptime format: []const u8, arguments: anytype) noreturn {
        c.motley_blame_(out.raw);
        std.debug.print(format ++ "\n", arguments);
        std.process.exit(1);
    }
};

/// The fields of one input row, without quotes or escapes.
pub const Row = struct {
    raw: [*c]const c.motley_row,

    /// Returns the field in the declared column called `name`.
    pub fn get(row: Row, name: [:0]const u8) []const u8 {
        return slice(c.motley_get(row.raw, name));
    }

    /// Returns the field in the declared column with this index, counting from 0.
    pub fn at(row: Row, index: usize) []const u8 {
        return slice(c.motley_at(row.raw, index));
    }
};

/// Streams the values of one key. They can be read once; those left unread are skipped.
pub const Values = struct {
    raw: [*c]c.motley_values,

    /// Returns the next value. A record that has none gives an empty one.
    pub fn next(values: Values) ?[]const u8 {
        var value: c.motley_bytes = undefined;
        return if (c.motley_next_value(values.raw, &value)) slice(value) else null;
    }

    /// Returns the next value as an integer. A value that is not one fails the job.
    pub fn nextInt(values: Values) ?i64 {
        var n: i64 = undefined;
        return if (c.motley_next_int(values.raw, &n)) n else null;
    }
};

/// Walks the words of `text`: the runs of bytes between ASCII white space. It is
/// the header's scanner on Zig's own vectors. For fields, `std.mem.splitScalar` is as fast.
pub fn words(text: []const u8) Words {
    return .{ .text = text };
}

pub const Words = struct {
    text: []const u8,
    scanned: usize = 0,
    /// A bit for each place in the last window where a word starts or ends.
    edges: u64 = 0,
    after_space: u64 = 1,

    const lanes = 16;
    const window = 64;
    const Chunk = @Vector(lanes, u8);

    pub inline fn next(self: *Words) ?[]const u8 {
        const start = self.nextEdge() orelse return null;
        return self.text[start..self.nextEdge().?];
    }

    inline fn nextEdge(self: *Words) ?usize {
        while (self.edges == 0) : (self.scanned += window) {
            if (self.scanned > self.text.len) return null;
            const spaces = windowSpaces(self.text, self.scanned);
            self.edges = spaces ^ (spaces << 1 | self.after_space);
            self.after_space = spaces >> (window - 1);
        }
        defer self.edges &= self.edges - 1;
        return self.scanned - window + @ctz(self.edges);
    }

    /// Has a bit for each of the 64 bytes from `text[at]` that is white space or past the end.
    inline fn windowSpaces(text: []const u8, at: usize) u64 {
        var spaces = std.math.shl(u64, std.math.maxInt(u64), text.len - at);
        if (text.len < lanes) return spaces | c.motley_spaces_(text[at..].ptr, text.len - at);
        inline for (.{ 0, lanes, 2 * lanes, 3 * lanes }) |lane| {
            // A load that would pass the end is moved back, and its bits forward.
            const from = @min(at + lane, text.len - lanes);
            spaces |= chunkSpaces(text[from..][0..lanes].*) >> @truncate(at + lane - from) << lane;
        }
        return spaces;
    }

    inline fn chunkSpaces(bytes: Chunk) u64 {
        const controls = bytes -% @as(Chunk, @splat('\t')) <= @as(Chunk, @splat('\r' - '\t'));
        return @as(u16, @bitCast(controls | (bytes == @as(Chunk, @splat(' ')))));
    }
};

/// Runs the part of `job` that the host asks for, and returns the status for `main` to return.
pub fn run(job: Job) u8 {
    running = job;
    return @intCast(c.motley_main(&.{
        .format = if (job.format) |name| name.ptr else null,
        .columns = @ptrCast(job.columns.ptr),
        .map = if (job.map != null) callMap else null,
        .map_row = if (job.map_row != null) callMapRow else null,
        .after_map = if (job.after_map != null) callAfterMap else null,
        .combine = if (job.combine == .function) callCombine else null,
        .builtin_combine = if (job.combine == .builtin) job.combine.builtin.ptr else null,
        .reduce = if (job.reduce == .function) callReduce else null,
        .builtin_reduce = if (job.reduce == .builtin) job.reduce.builtin.ptr else null,
        .sorted = job.sorted,
        .sort_values = job.sort_values,
        .numeric = job.numeric,
        .reverse = job.reverse,
        .partition_fields = job.partition_fields,
    }));
}

/// The header's callbacks carry no context, and a program runs one job.
var running: Job = .{};

fn callMap(line: c.motley_bytes, out: [*c]c.motley_output) callconv(.c) void {
    check(out, running.map.?(slice(line), .{ .raw = out }));
}

fn callMapRow(row: [*c]const c.motley_row, out: [*c]c.motley_output) callconv(.c) void {
    check(out, running.map_row.?(.{ .raw = row }, .{ .raw = out }));
}

fn callAfterMap(out: [*c]c.motley_output) callconv(.c) void {
    check(out, running.after_map.?(.{ .raw = out }));
}

fn callCombine(key: c.motley_bytes, values: [*c]c.motley_values, out: [*c]c.motley_output) callconv(.c) void {
    check(out, running.combine.function(slice(key), .{ .raw = values }, .{ .raw = out }));
}

fn callReduce(key: c.motley_bytes, values: [*c]c.motley_values, out: [*c]c.motley_output) callconv(.c) void {
    check(out, running.reduce.function(slice(key), .{ .raw = values }, .{ .raw = out }));
}

inline fn check(out: [*c]c.motley_output, result: anyerror!void) void {
    result catch |err| Output.fail(.{ .raw = out }, "{s}", .{@errorName(err)});
}

inline fn view(bytes: []const u8) c.motley_bytes {
    return .{ .data = bytes.ptr, .size = bytes.len };
}

inline fn slice(bytes: c.motley_bytes) []const u8 {
    return bytes.data[0..bytes.size];
}
