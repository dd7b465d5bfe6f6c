//! Makes up requests, from a seed and from what the reference has answered so far.

mod paths;
mod values;
mod writes;

use paths::{Paths, concerns_quota};
use rand::{Rng, SeedableRng, rngs::StdRng};
use zabra_wire::{
    CreateForm, List, Op, Read, ReadOp, Reconfig, Record, Request, SetWatches, WatchRequest, WatchSelector,
    Write, Xid,
};

use crate::transcript::Aliases;

const MAX_BURST: usize = 60;
const REQUEST_HEADER_LEN: usize = 8;
const MULTI_HEADER_LEN: usize = 9;

pub fn encode(xid: Xid, request: Request<'_>) -> Vec<u8> {
    let mut frame = Vec::new();
    request.encode_unframed(xid, &mut frame);
    frame
}

pub struct Generator {
    pub rng: StdRng,
    pub paths: Paths,
    last_xid: i32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), paths: Paths::default(), last_xid: 0 }
    }

    /// Requests to send without waiting for replies.
    pub fn burst(&mut self) -> Vec<Vec<u8>> {
        let len = self.rng.random_range(1..=MAX_BURST);
        let mut burst = vec![self.request()];
        while burst.len() < len && !burst.last().is_some_and(|request| must_go_last(request)) {
            burst.push(self.request());
        }
        burst
    }

    /// A request that must go alone, because Apache answers it out of turn.
    pub fn auth_request(&mut self) -> Vec<u8> {
        let (scheme, credential) = (self.pick(&["digest", "ip"]).as_bytes(), self.credential());
        if self.rng.random_bool(0.7) {
            encode(Xid::AUTH, Request::Auth { scheme, credential })
        } else {
            self.numbered(Request::Sasl { token: b"" })
        }
    }

    /// A request that is answered with an error and a close.
    pub fn fatal_request(&mut self) -> Vec<u8> {
        let mut unknown = Vec::new();
        (Xid(1), self.pick(&[10_i32, 23, 99, 108, -2])).put(&mut unknown);
        match self.rng.random_range(0..3) {
            0 => unknown,
            1 => self.numbered(Request::Write(Write::Op(Op::Check { path: b"/", version: 0 }))),
            _ => {
                let scheme = self.pick(&["world", "sasl", "unknown"]).as_bytes();
                encode(Xid::AUTH, Request::Auth { scheme, credential: b"anyone" })
            }
        }
    }

    pub fn set_watches(&mut self) -> RestoredWatches {
        let lists = [3, 3, 3, 1, 1].map(|most| {
            let len = self.rng.random_range(0..=most);
            (0..len).map(|_| self.paths.existing(&mut self.rng)).collect()
        });
        RestoredWatches { writes_missed: self.rng.random_range(0..100), lists }
    }

    fn numbered(&mut self, request: Request<'_>) -> Vec<u8> {
        self.last_xid += 1;
        encode(Xid(self.last_xid), request)
    }

    fn request(&mut self) -> Vec<u8> {
        let mut request = match self.rng.random_range(0..1000) {
            0..300 => {
                let op = self.op(false);
                self.numbered(Request::Write(Write::Op(op.borrow())))
            }
            300..380 => self.multi(),
            380..405 => self.set_acl(),
            405..420 => self.quota_request(),
            420..880 => self.read(),
            880..970 => return self.watch_request(),
            _ => return self.other_request(),
        };
        if self.rng.random_bool(0.5) {
            make_empty_path_null(&mut request);
        }
        if request.len() > REQUEST_HEADER_LEN && self.rng.random_bool(0.003) {
            request.truncate(self.rng.random_range(REQUEST_HEADER_LEN..request.len()));
        } else if self.rng.random_bool(0.003) {
            request.extend(b"surplus");
        }
        request
    }

    fn read(&mut self) -> Vec<u8> {
        let paths = [(); 3].map(|()| self.paths.existing(&mut self.rng));
        let items =
            paths.each_ref().map(|path| self.pick(&[ReadOp::GetData { path }, ReadOp::GetChildren { path }]));
        let (path, watch) = (paths[0].as_slice(), self.rng.random_bool(0.4));
        let read = match self.rng.random_range(0..20) {
            0..4 => Read::Exists { path, watch },
            4..9 => Read::GetData { path, watch },
            9..13 => Read::GetChildren { path, watch, with_stat: self.rng.random() },
            13..15 => Read::GetAcl { path },
            // Apache counts one too many for the empty path.
            15 => Read::GetAllChildrenNumber { path: if path.is_empty() { b"/" } else { path } },
            16 => Read::GetEphemerals { prefix: self.pick(&[path, b"/", b"/a", b"", b" "]) },
            17 => Read::WhoAmI,
            _ => Read::Multi(List::new(&items[..self.rng.random_range(0..=items.len())])),
        };
        self.numbered(Request::Read(read))
    }

    fn watch_request(&mut self) -> Vec<u8> {
        use WatchSelector::{Any, Children, Data, Persistent, Recursive};
        let existing = self.paths.existing(&mut self.rng);
        let path = self.pick(&[existing.as_slice(), &existing, b"/", b"/a"]);
        let selector = self.pick(&[Any, Any, Children, Data, Persistent, Recursive]);
        let request = match self.rng.random_range(0..3) {
            0 => WatchRequest::Add { path, recursive: self.rng.random() },
            1 => WatchRequest::Check { path, selector },
            _ => WatchRequest::Remove { path, selector },
        };
        self.numbered(Request::Watch(request))
    }

    fn other_request(&mut self) -> Vec<u8> {
        let path = self.paths.existing(&mut self.rng);
        let reconfig = Reconfig { joining: None, leaving: Some(b"3"), new_members: None, from_config: -1 };
        match self.rng.random_range(0..15) {
            0 => self.numbered(Request::Write(Write::Reconfig(reconfig))),
            1..6 => encode(Xid::PING, Request::Ping),
            _ => self.numbered(Request::Sync { path: &path }),
        }
    }
}

/// Kazoo sends a null where others send an empty path.
fn make_empty_path_null(request: &mut [u8]) {
    let path_at = match Request::decode(request) {
        // With both a null path and bad flags, the servers name different faults.
        Ok((_, Request::Write(Write::Op(Op::Create(create)))))
            if (create.flags, create.form) != (0, CreateForm::Plain) =>
        {
            return;
        }
        Ok((_, Request::Write(Write::Multi(_)))) => REQUEST_HEADER_LEN + MULTI_HEADER_LEN,
        _ => REQUEST_HEADER_LEN,
    };
    if let Some(length @ [0, 0, 0, 0]) = request.get_mut(path_at..path_at + 4) {
        length.fill(0xff);
    }
}

/// Apache checks a write against the ACLs and quota totals from before the writes in flight.
fn must_go_last(request: &[u8]) -> bool {
    let touches_quota = |op: Op<'_>| concerns_quota(op.path());
    match Request::decode(request) {
        Ok((_, Request::Write(Write::SetAcl { .. }))) => true,
        Ok((_, Request::Write(Write::Op(op)))) => touches_quota(op),
        Ok((_, Request::Write(Write::Multi(ops)))) => ops.iter().any(touches_quota),
        _ => false,
    }
}

/// A setWatches, whose zxid is a different one for each server.
pub struct RestoredWatches {
    writes_missed: usize,
    lists: [Vec<Vec<u8>>; 5],
}

impl RestoredWatches {
    pub fn encode(&self, aliases: &Aliases) -> Vec<u8> {
        let lists = self.lists.each_ref().map(|list| list.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let [data, exist, children, persistent, recursive] = lists.each_ref().map(|list| List::new(list));
        let relative_zxid = aliases.recent_write(self.writes_missed).to_bits() as i64;
        let set = SetWatches { relative_zxid, data, exist, children, persistent, recursive };
        encode(Xid::SET_WATCHES, Request::Watch(WatchRequest::Set(set)))
    }
}
