//! Shows that a run without a difference has tried enough.

use std::{collections::BTreeMap, fmt};

use anyhow::{Result, ensure};
use zabra_wire::{ErrorCode, OpCode, OpResult, Request, Response, Write, Xid};

use crate::transcript::Exchange;

#[derive(Default)]
pub struct Coverage {
    pub operations: u64,
    succeeded: u64,
    events: u64,
    opcodes: BTreeMap<OpCode, u64>,
    errors: BTreeMap<ErrorCode, u64>,
}

impl Coverage {
    pub fn count(&mut self, exchange: &Exchange<'_>) -> Result<()> {
        if exchange.header.xid == Xid::NOTIFICATION {
            self.events += 1;
            return Ok(());
        }
        let mut opcodes = Vec::from_iter(exchange.request.map(|request| request.opcode()));
        if let Some(Request::Write(Write::Multi(ops))) = exchange.request {
            opcodes.extend(ops.iter().map(|op| op.opcode()).filter(|opcode| *opcode == OpCode::Check));
        }
        opcodes.into_iter().for_each(|opcode| *self.opcodes.entry(opcode).or_default() += 1);

        let item_error = match exchange.response()? {
            Some(Response::Multi(results)) => results.iter().find_map(|result| match result {
                OpResult::Failed(error) => Some(*error),
                _ => None,
            }),
            _ => None,
        };
        match exchange.header.error.or(item_error) {
            Some(error) => *self.errors.entry(error).or_default() += 1,
            None => self.succeeded += 1,
        }
        self.operations += 1;
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let all = (i8::MIN..=i8::MAX).filter_map(|code| OpCode::from_code(code.into()));
        let missing: Vec<_> = all.filter(|opcode| !self.opcodes.contains_key(opcode)).collect();
        ensure!(missing.is_empty(), "the run never sent {missing:?}");
        ensure!(2 * self.succeeded >= self.operations, "fewer than half of the operations succeeded");
        ensure!(self.events > 0, "no watch fired");
        Ok(())
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operations, succeeded, events, opcodes, errors } = self;
        writeln!(
            f,
            "no difference in {operations} operations, of which {succeeded} succeeded, and {events} watch events"
        )?;
        write!(f, "requests: {opcodes:?}\nerrors: {errors:?}")
    }
}
