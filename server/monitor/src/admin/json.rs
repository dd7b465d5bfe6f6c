//! JSON laid out as Apache's is, because scripts grep for `"key" : value`.

use std::io::{Result, Write};

use serde::Serializer as _;
use serde_json::{Serializer, Value, ser::Formatter};

pub fn object(fields: impl Iterator<Item = (String, Value)>) -> Vec<u8> {
    let mut json = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut json, Layout { depth: 0, is_empty: true });
    serializer.collect_map(fields).expect("values with string keys can be written to memory");
    json
}

/// Objects take a line for each field, and arrays stay on their line.
struct Layout {
    depth: usize,
    is_empty: bool,
}

impl Formatter for Layout {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        out.write_all(b"{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        write!(out, "{}\n{}", if first { "" } else { "," }, "  ".repeat(self.depth))
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b" : ")
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, _: &mut W) -> Result<()> {
        self.is_empty = false;
        Ok(())
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        self.depth -= 1;
        if self.is_empty { out.write_all(b" }") } else { write!(out, "\n{}}}", "  ".repeat(self.depth)) }
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        out.write_all(if first { b" " } else { b", " })
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b" ]")
    }
}
