//! The requests of one connection, and what their replies must be.

use std::array;

use anyhow::{Result, bail, ensure};
use zabra_base::Zxid;
use zabra_wire::{
    ANY_VERSION, CreateMode, List, Op, OpCode, OpResult, Reader, Request, Response, Stat, Write,
};

use super::keys::{KEY_COUNT, Keys, VALUE_SIZE};

const SETS_IN_MULTI: usize = 10;
const SEQUENCE_DIGITS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requests {
    Set,
    SetLarge,
    Get,
    /// Nine gets to each set.
    Mixed,
    Create,
    Multi,
    Children,
}

/// Each request follows from its number, so nothing is remembered about those in flight.
pub struct Script<'a> {
    requests: Requests,
    keys: &'a Keys,
    next_request: usize,
    next_reply: usize,
    last_write: Zxid,
    /// The last created path or list of children that passed.
    last_body: Vec<u8>,
}

impl<'a> Script<'a> {
    pub fn new(requests: Requests, keys: &'a Keys, connection: usize) -> Self {
        // Connections start on different keys, and their writes do not fall in step.
        let first = connection * 37;
        Self {
            requests,
            keys,
            next_request: first,
            next_reply: first,
            last_write: Zxid::ZERO,
            last_body: Vec::new(),
        }
    }

    pub fn next(&mut self, send: impl FnOnce(Request)) {
        let (number, keys) = (self.next_request, self.keys);
        self.next_request += 1;
        let set = |number| {
            let (path, value) = self.entry(number);
            Op::SetData { path, data: Some(value), version: ANY_VERSION }
        };
        match self.requests {
            Requests::Get | Requests::Mixed if self.is_get(number) => {
                send(Request::get_data(self.entry(number).0, false))
            }
            Requests::Set | Requests::Get | Requests::Mixed => send(Request::Write(Write::Op(set(number)))),
            Requests::SetLarge => {
                send(Request::set_data(self.entry(number).0, &keys.large_value, ANY_VERSION))
            }
            Requests::Create => {
                let value = &keys.large_value[..VALUE_SIZE];
                send(Request::create(keys.prefix.as_bytes(), value, CreateMode::PersistentSequential));
            }
            Requests::Multi => {
                let sets: [_; SETS_IN_MULTI] = array::from_fn(|index| set(number * SETS_IN_MULTI + index));
                send(Request::Write(Write::Multi(List::new(&sets))));
            }
            Requests::Children => send(Request::get_children(keys.parent.as_bytes(), false)),
        }
    }

    /// Checks the body of the next reply.
    pub fn check(&mut self, body: &[u8]) -> Result<()> {
        let number = self.next_reply;
        self.next_reply += 1;
        match self.requests {
            Requests::Get | Requests::Mixed if self.is_get(number) => {
                let (value, stat): (&[u8], Stat) = Reader::new(body).read()?;
                ensure!(
                    value == self.entry(number).1 && stat.data_length as usize == VALUE_SIZE,
                    "a read is wrong"
                );
                Ok(())
            }
            Requests::Set | Requests::Get | Requests::Mixed => {
                self.check_set(Reader::new(body).read()?, VALUE_SIZE)
            }
            Requests::SetLarge => self.check_set(Reader::new(body).read()?, self.keys.large_value.len()),
            Requests::Create => self.check_create(Reader::new(body).read()?),
            Requests::Multi => self.check_multi(body),
            Requests::Children => self.check_children(body),
        }
    }

    fn is_get(&self, number: usize) -> bool {
        self.requests == Requests::Get || !number.is_multiple_of(10)
    }

    /// The shift keeps a mixed load from reading only keys that it never writes.
    fn entry(&self, number: usize) -> (&'a [u8], &'a [u8]) {
        let (path, value) = &self.keys.entries[(number + number / KEY_COUNT) % KEY_COUNT];
        (path.as_bytes(), value)
    }

    fn check_set(&mut self, stat: Stat, size: usize) -> Result<()> {
        ensure!(
            stat.mzxid > self.last_write,
            "a write at {} followed one at {}",
            stat.mzxid,
            self.last_write
        );
        ensure!(stat.data_length as usize == size, "a write of {size} bytes left {}", stat.data_length);
        self.last_write = stat.mzxid;
        Ok(())
    }

    fn check_create(&mut self, path: &[u8]) -> Result<()> {
        let digits = path.strip_prefix(self.keys.prefix.as_bytes()).unwrap_or_default();
        let is_later = digits.len() == SEQUENCE_DIGITS && path > &self.last_body[..];
        ensure!(is_later, "{} is not a later name in the sequence", path.escape_ascii());
        path.clone_into(&mut self.last_body);
        Ok(())
    }

    fn check_multi(&mut self, body: &[u8]) -> Result<()> {
        let Response::Multi(results) = Response::decode(OpCode::Multi, body)? else {
            bail!("not a multi's reply")
        };
        let stats = || {
            results.iter().filter_map(|result| match result {
                OpResult::Done(_, Response::Stat(stat)) => Some(*stat),
                _ => None,
            })
        };
        match stats().next() {
            Some(first) if stats().filter(|stat| stat.mzxid == first.mzxid).count() == SETS_IN_MULTI => {
                self.check_set(first, VALUE_SIZE)
            }
            _ => bail!("a multi did not take effect as one: {results:?}"),
        }
    }

    fn check_children(&mut self, body: &[u8]) -> Result<()> {
        if body != self.last_body || body.is_empty() {
            let mut names: Vec<_> = Reader::new(body).read::<List<&[u8]>>()?.iter().collect();
            names.sort_unstable();
            let expected =
                self.keys.entries.iter().map(|(path, _)| &path.as_bytes()[self.keys.parent.len() + 1..]);
            ensure!(names.into_iter().eq(expected), "the children are not those that were created");
            body.clone_into(&mut self.last_body);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use zabra_wire::{MultiHeader, Record};

    use super::*;

    fn body<'a>(record: impl Record<'a>) -> Vec<u8> {
        let mut body = Vec::new();
        record.put(&mut body);
        body
    }

    fn stat(mzxid: u64) -> Stat {
        Stat { mzxid: Zxid::from_bits(mzxid), data_length: VALUE_SIZE as u32, ..Stat::default() }
    }

    #[test]
    fn a_right_reply_passes_and_a_wrong_one_after_it_does_not() {
        let keys = Keys::new("/p".into(), KEY_COUNT);
        let names: Vec<_> = keys.entries.iter().rev().map(|(path, _)| &path.as_bytes()[3..]).collect();
        let first_value = body((&keys.entries[0].1[..], stat(1)));
        let multi = |zxid, sets| {
            [body((MultiHeader::success(OpCode::SetData), stat(zxid))).repeat(sets), body(MultiHeader::END)]
        };
        for (requests, right, wrong) in [
            (Requests::Get, first_value.clone(), first_value),
            (Requests::Set, body(stat(2)), body(stat(2))),
            (Requests::Create, body(&b"/p/n0000000007"[..]), body(&b"/p/n0000000006"[..])),
            (Requests::Multi, multi(1, 10).concat(), multi(2, 9).concat()),
            (Requests::Children, body(List::new(&names)), body(List::new(&names[1..]))),
        ] {
            let mut script = Script::new(requests, &keys, 0);
            script.check(&right).unwrap();
            assert!(script.check(&wrong).is_err(), "{requests:?}");
        }
    }
}
