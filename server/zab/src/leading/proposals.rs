//! Gives entries their zxids.

use bytes::Bytes;
use zabra_base::{Batch, BatchKind, Epoch, WallTime, Zxid};

use crate::context::Context;

/// The epoch has no zxids left.
pub struct CounterEnded;

pub fn propose(
    cx: &mut Context,
    epoch: Epoch,
    time: WallTime,
    kind: BatchKind,
    payload: Bytes,
    count: u32,
) -> Result<(), CounterEnded> {
    let prev = cx.log.last();
    let last = prev.max(Zxid::new(epoch, 0)).checked_add(count);
    let last = last.filter(|last| last.counter() <= cx.settings.limits.last_counter).ok_or(CounterEnded)?;
    cx.append(Batch { prev, last, committed: cx.log.committed(), time, kind, payload });
    Ok(())
}
