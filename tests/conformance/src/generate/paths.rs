//! Picks paths: mostly ones that make a request succeed, and now and then any other kind.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::{
    Rng,
    rngs::StdRng,
    seq::{IndexedRandom, IteratorRandom},
};
use zabra_wire::{ErrorCode, Op, OpResult, Read, Request, Response, Write, path};

use crate::transcript::Exchange;

/// The subtree that has a quota from time to time.
pub const UNDER_QUOTA: &[u8] = b"/q";
const SYSTEM: &[u8] = b"/zookeeper";
const NAMES: [&str; 8] = ["a", "b", "ab", "q", "n-", "é", ".x", "a b"];
const ODD_PATHS: [&[u8]; 16] = [
    b"",
    b"/",
    b"a",
    b"//",
    b"//a",
    b"/a/",
    b"/a//b",
    b"/a/.",
    b"/a/..",
    b"/./a",
    b"/a\0",
    b"/a/\x01",
    "/a/\u{85}".as_bytes(),
    "/a/\u{e000}".as_bytes(),
    b"/missing/",
    b"/missing/child",
];
const MAX_DEPTH: usize = 4;

/// The znodes that are thought to exist, outside of the root and `/zookeeper`.
#[derive(Default)]
pub struct Paths(BTreeSet<Vec<u8>>);

impl Paths {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn reset(&mut self, paths: Vec<Vec<u8>>) {
        self.0 = paths.into_iter().filter(|path| path != path::ROOT && !path.starts_with(SYSTEM)).collect();
    }

    pub fn existing(&self, rng: &mut StdRng) -> Vec<u8> {
        match rng.random_range(0..100) {
            0..3 => odd(rng),
            3..8 => self.fresh(rng),
            _ => self.0.iter().choose(rng).cloned().unwrap_or_else(|| b"/a".to_vec()),
        }
    }

    pub fn leaf(&self, rng: &mut StdRng) -> Vec<u8> {
        let start = self.existing(rng);
        let below = [&start[..], b"/"].concat();
        let deepest = self.0.range(below.clone()..).take_while(|path| path.starts_with(&below)).last();
        deepest.filter(|_| rng.random_bool(0.9)).cloned().unwrap_or(start)
    }

    pub fn fresh(&self, rng: &mut StdRng) -> Vec<u8> {
        if rng.random_bool(0.03) {
            return odd(rng);
        }
        let shallow =
            self.0.iter().filter(|path| path.iter().filter(|byte| **byte == b'/').count() < MAX_DEPTH);
        let parent = shallow.choose(rng).filter(|_| rng.random_bool(0.85)).map_or(&[][..], Vec::as_slice);
        [parent, b"/", NAMES.choose(rng).unwrap_or(&"").as_bytes()].concat()
    }

    pub fn learn(&mut self, exchange: &Exchange<'_>) -> Result<()> {
        match (exchange.request, exchange.response()?) {
            (Some(Request::Write(Write::Op(op))), Some(response)) => self.learn_op(op, &response),
            (Some(Request::Write(Write::Multi(ops))), Some(Response::Multi(results))) => {
                for (op, result) in ops.iter().zip(results) {
                    if let OpResult::Done(_, response) = result {
                        self.learn_op(op, &response);
                    }
                }
            }
            (Some(Request::Read(Read::Exists { path, .. } | Read::GetData { path, .. })), None)
                if exchange.header.error == Some(ErrorCode::NoNode) =>
            {
                self.0.remove(path);
            }
            _ => {}
        }
        Ok(())
    }

    fn learn_op(&mut self, op: Op<'_>, response: &Response<'_>) {
        match (op, response) {
            (Op::Create(_), Response::Path { path, .. }) if !path.starts_with(SYSTEM) => {
                self.0.insert(path.to_vec())
            }
            (Op::Delete { path, .. }, _) => self.0.remove(path),
            _ => false,
        };
    }
}

pub fn concerns_quota(path: &[u8]) -> bool {
    path.starts_with(SYSTEM) || matches!(path.strip_prefix(UNDER_QUOTA), Some([] | [b'/', ..]))
}

fn odd(rng: &mut StdRng) -> Vec<u8> {
    ODD_PATHS.choose(rng).copied().unwrap_or_default().to_vec()
}
