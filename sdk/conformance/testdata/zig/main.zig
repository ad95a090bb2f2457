//! The conformance guest in Zig. See ../../conformance_test.go.

const std = @import("std");
const motley = @import("motley.zig");

const Mapper = enum { echo, words, fields, pairs, tally, after, print, fail, rows, undeclared };
const Property = enum { sorted, @"sort-values", numeric, reverse, @"partition-fields", format };

var mapper: Mapper = .echo;
var lines: i64 = 0;

fn mapLine(line: []const u8, out: motley.Output) !void {
    var fields = std.mem.splitScalar(u8, line, ',');
    switch (mapper) {
        .echo => out.emitKey(line),
        .words => {
            var words = motley.words(line);
            while (words.next()) |word| out.emitInt(word, 1);
        },
        .fields => {
            var index: i64 = 0;
            while (fields.next()) |field| : (index += 1) out.emitInt(field, index);
        },
        .pairs => {
            const key = fields.first();
            if (fields.next()) |value| out.emit(key, value) else out.emitKey(key);
        },
        .tally => {
            lines += 1;
            out.count("bytes", line.len);
            out.count("debt", -2);
        },
        .print => {
            try std.fs.File.stdout().writeAll("chatter\n");
            out.emitKey(line);
        },
        else => return error.Refused,
    }
}

fn mapRow(row: motley.Row, out: motley.Output) !void {
    out.emit(row.get(if (mapper == .rows) "content" else "colour"), row.at(0));
}

fn emitLines(out: motley.Output) !void {
    out.emitInt("lines", lines);
}

fn list(key: []const u8, values: motley.Values, out: motley.Output) !void {
    var count: i64 = 0;
    while (values.next()) |value| : (count += 1) out.emit(key, value);
    out.emitInt(key, -count);
}

fn first(key: []const u8, values: motley.Values, out: motley.Output) !void {
    out.emit(key, values.next() orelse return error.NoValue);
}

fn keys(key: []const u8, _: motley.Values, out: motley.Output) !void {
    out.emitKey(key);
}

fn total(key: []const u8, values: motley.Values, out: motley.Output) !void {
    var sum: i64 = 0;
    while (values.nextInt()) |n| sum += n;
    out.emitInt(key, sum);
}

fn reducer(name: [:0]const u8) motley.Reducer {
    const own = std.meta.stringToEnum(enum { none, list, first, keys, total }, name);
    return switch (own orelse return .{ .builtin = name }) {
        .none => .none,
        .list => .{ .function = list },
        .first => .{ .function = first },
        .keys => .{ .function = keys },
        .total => .{ .function = total },
    };
}

pub fn main() !u8 {
    const args = try std.process.argsAlloc(std.heap.c_allocator);
    mapper = std.meta.stringToEnum(Mapper, args[1]) orelse return error.UnknownMapper;
    var job: motley.Job = .{ .combine = reducer(args[2]), .reduce = reducer(args[3]) };
    switch (mapper) {
        .after => {},
        .rows, .undeclared => {
            job.columns = &.{ "name", "content" };
            job.map_row = mapRow;
        },
        else => job.map = mapLine,
    }
    if (mapper == .tally or mapper == .after) job.after_map = emitLines;
    for (args[4..]) |property| switch (std.meta.stringToEnum(Property, property) orelse .format) {
        .sorted => job.sorted = true,
        .@"sort-values" => job.sort_values = true,
        .numeric => job.numeric = true,
        .reverse => job.reverse = true,
        .@"partition-fields" => job.partition_fields = 1,
        .format => job.format = property,
    };
    return motley.run(job);
}
