//! Makes up writes.

use rand::Rng;
use zabra_wire::{ANY_VERSION, Acl, Create, CreateForm, CreateMode, List, Op, OpCode, Request, Write};

use super::{
    Generator,
    paths::{UNDER_QUOTA, concerns_quota},
};

/// Deletes outweigh creates above this many znodes.
const WANTED_ZNODES: usize = 60;

const QUOTA_LIMITS: [&str; 5] = [
    "count=2,bytes=-1",
    "count=-1,bytes=-1=;countHardLimit=4",
    "count=-1,bytes=-1=;byteHardLimit=100",
    "count=1,bytes=1=;byteHardLimit=400;countHardLimit=8",
    "count=-1,bytes=-1",
];

/// An [`Op`] that owns its parts.
pub(super) struct OwnedOp {
    opcode: OpCode,
    path: Vec<u8>,
    data: Option<Vec<u8>>,
    acl: Vec<Acl<'static>>,
    version: i32,
    flags: i32,
    form: CreateForm,
}

impl OwnedOp {
    pub fn borrow(&self) -> Op<'_> {
        let Self { version, flags, form, .. } = *self;
        let (path, data) = (self.path.as_slice(), self.data.as_deref());
        match self.opcode {
            OpCode::Delete => Op::Delete { path, version },
            OpCode::SetData => Op::SetData { path, data, version },
            OpCode::Check => Op::Check { path, version },
            _ => Op::Create(Create { path, data, acl: List::new(&self.acl), flags, form }),
        }
    }
}

impl Generator {
    pub(super) fn op(&mut self, in_multi: bool) -> OwnedOp {
        use OpCode::{Check, Create, Delete, SetData};
        let growth = if self.paths.len() < WANTED_ZNODES { Create } else { Delete };
        let opcode = self.pick(&[
            Create,
            Create,
            growth,
            growth,
            Delete,
            SetData,
            SetData,
            if in_multi { Check } else { SetData },
        ]);
        let path = match opcode {
            Create => self.paths.fresh(&mut self.rng),
            Delete => self.paths.leaf(&mut self.rng),
            _ => self.paths.existing(&mut self.rng),
        };
        let (flags, form) = self.kind_of_znode();
        OwnedOp { opcode, path, data: self.data(), acl: self.acl(), version: self.version(), flags, form }
    }

    fn kind_of_znode(&mut self) -> (i32, CreateForm) {
        use CreateForm::{Container, Plain, Ttl, WithStat};
        match self.rng.random_range(0..100) {
            0..75 => (self.pick(&[0, 0, 0, 1, 2, 2, 3]), self.pick(&[Plain, WithStat])),
            75..85 => (4, Container),
            85..95 => (self.pick(&[5, 6]), Ttl { millis: self.pick(&[1, 60_000, (1 << 40) - 1]) }),
            95 => (self.pick(&[5, 6]), Ttl { millis: self.pick(&[-1, 0, 1 << 40]) }),
            // Not ephemeral: Apache takes such a container for an ephemeral until the create is committed.
            96 => (self.pick(&[-1, 0, 2, 5, 6, 7]), Container),
            _ => (self.rng.random_range(-1..8), self.pick(&[Plain, WithStat, Ttl { millis: 5 }])),
        }
    }

    pub(super) fn multi(&mut self) -> Vec<u8> {
        let count = self.pick(&[0, 1, 2, 2, 2, 3, 3, 4, 6]);
        let mut ops: Vec<OwnedOp> = Vec::new();
        for _ in 0..count {
            let mut op = self.op(true);
            if let Some(earlier) = ops.last().filter(|_| self.rng.random_bool(0.3)) {
                let child =
                    if op.opcode == OpCode::Create && self.rng.random_bool(0.7) { &b"/a"[..] } else { b"" };
                op.path = [&earlier.path, child].concat();
            }
            // Apache checks each item against the totals from before the multi, so it can pass a hard limit.
            if !concerns_quota(&op.path) || !ops.iter().any(|op| concerns_quota(&op.path)) {
                ops.push(op);
            }
        }
        let ops: Vec<_> = ops.iter().map(OwnedOp::borrow).collect();
        self.numbered(Request::Write(Write::Multi(List::new(&ops))))
    }

    pub(super) fn set_acl(&mut self) -> Vec<u8> {
        let (path, acl, version) = (self.paths.existing(&mut self.rng), self.acl(), self.version());
        // A closed root would leave the other clients little to do.
        let acl = if path == b"/" { Acl::OPEN } else { List::new(&acl) };
        self.numbered(Request::Write(Write::SetAcl { path: &path, acl, version }))
    }

    /// A step of setting, changing, reading or ending the quota, or an attempt on a system znode.
    pub(super) fn quota_request(&mut self) -> Vec<u8> {
        const LIMITS: &[u8] = b"/zookeeper/quota/q/zookeeper_limits";
        const STATS: &[u8] = b"/zookeeper/quota/q/zookeeper_stats";
        let limits = self.pick(&QUOTA_LIMITS).as_bytes();
        let request = match self.rng.random_range(0..20) {
            0 => {
                Request::create(self.pick(&[UNDER_QUOTA, b"/zookeeper/quota/q"]), b"", CreateMode::Persistent)
            }
            1..3 => Request::create(LIMITS, limits, CreateMode::Persistent),
            3..5 => Request::create(STATS, b"count=0,bytes=0", CreateMode::Persistent),
            5 => Request::set_data(LIMITS, limits, ANY_VERSION),
            6 => Request::delete(self.pick(&[LIMITS, STATS]), ANY_VERSION),
            7 => Request::delete(
                self.pick(&["/zookeeper", "/zookeeper/quota", "/zookeeper/config"]).as_bytes(),
                ANY_VERSION,
            ),
            8..12 => Request::create(b"/q/n-", limits, CreateMode::EphemeralSequential),
            _ => Request::get_data(STATS, true),
        };
        self.numbered(request)
    }
}
