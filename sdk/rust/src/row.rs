use std::ops::Range;

use crate::protocol::{parse_header, HEADER_SIZE};

/// The fields of one input row, without quotes or escapes.
pub struct Row<'a> {
    pub(crate) columns: &'a [&'a str],
    pub(crate) batch: &'a [u8],
    pub(crate) fields: &'a [Range<usize>],
}

impl<'a> Row<'a> {
    /// Returns the field in the column called `name`.
    ///
    /// # Panics
    ///
    /// If the job did not declare that column.
    #[inline]
    pub fn get(&self, name: &str) -> &'a [u8] {
        match self.columns.iter().position(|column| *column == name) {
            Some(index) => self.at(index),
            None => panic!("the job did not declare the column {name:?}"),
        }
    }

    /// Returns the field in the declared column with this index, counting from 0.
    #[inline]
    pub fn at(&self, index: usize) -> &'a [u8] {
        &self.batch[self.fields[index].clone()]
    }
}

/// Sets `fields` to those of the row at `batch[at]`, and returns where the row ends.
#[inline]
pub(crate) fn locate_fields(batch: &[u8], mut at: usize, fields: &mut [Range<usize>]) -> usize {
    for field in fields {
        let start = at + HEADER_SIZE;
        at = start + parse_header(&batch[at..]).1;
        *field = start..at;
    }
    at
}
