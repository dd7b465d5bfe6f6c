//! Reading the log for a member that is catching up.

use zabra_base::{Batch, Zxid};

use super::Log;
use crate::{Disk, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogRead {
    /// The batches that follow the zxid: at least one, unless the log ends there.
    Batches(Vec<Batch>),
    /// The log no longer reaches back that far. The newest snapshot does.
    Purged,
    /// No batch ends at the zxid. The nearest one that ends earlier ends at `before`.
    Unknown { before: Zxid },
}

impl<D: Disk> Log<D> {
    pub fn read(&mut self, after: Zxid, max_bytes: usize) -> Result<LogRead> {
        self.sync()?;
        let Some(index) = self.segment_holding(after) else { return Ok(LogRead::Purged) };
        if after > self.last {
            return Ok(LogRead::Unknown { before: self.last });
        }
        let end = self.end_of(index).unwrap_or(self.last);
        let mut reader = self.segments[index].read_near(&self.dir, after)?;
        while reader.position().after < after {
            let batch = reader.expect_next()?;
            if batch.last > after {
                return Ok(LogRead::Unknown { before: batch.prev });
            }
        }
        let (mut batches, mut bytes) = (Vec::new(), 0);
        while reader.position().after < end {
            let batch = reader.expect_next()?;
            bytes += batch.weight();
            if bytes > max_bytes && !batches.is_empty() {
                break;
            }
            batches.push(batch);
        }
        Ok(LogRead::Batches(batches))
    }
}
