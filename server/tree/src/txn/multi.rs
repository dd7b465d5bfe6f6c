use std::cmp::Ordering;

use zabra_wire::{ErrorCode, List, MultiHeader, Op, OpCode, Record};

use super::{Body, Txn};

impl Txn<'_> {
    /// Applies all items or none. The body is whole either way, since the reply itself is a success.
    pub fn multi(&mut self, ops: List<'_, Op<'_>>, mut body: Body<'_>) -> Result<(), ErrorCode> {
        let start = body.as_ref().map_or(0, |body| body.len());
        self.tree.store.begin(ops.len());
        let result = ops.iter().enumerate().try_for_each(|(index, op)| {
            if let Some(body) = &mut body {
                MultiHeader::success(result_opcode(op)).put(body);
            }
            self.run(op, body.as_deref_mut()).map_err(|error| (index, error))
        });
        if result.is_ok() {
            self.tree.store.commit();
        } else {
            self.tree.store.roll_back();
            self.changes.clear();
        }
        if let Some(body) = body {
            if let Err((failed, error)) = result {
                body.truncate(start);
                (0..ops.len())
                    .for_each(|index| MultiHeader::failure(blame(index.cmp(&failed), error)).put(body));
            }
            MultiHeader::END.put(body);
        }
        result.map_err(|(_, error)| error)
    }
}

fn result_opcode(op: Op<'_>) -> OpCode {
    match op.opcode() {
        OpCode::CreateContainer | OpCode::CreateTtl => OpCode::Create2,
        opcode => opcode,
    }
}

/// The error of an item, by its place relative to the one that failed.
fn blame(place: Ordering, error: ErrorCode) -> Option<ErrorCode> {
    match place {
        Ordering::Less => None,
        Ordering::Equal => Some(error),
        Ordering::Greater => Some(ErrorCode::RuntimeInconsistency),
    }
}
