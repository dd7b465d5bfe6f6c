//! A tree with watches and two clients, beside a twin that only applies the log, as a follower does.

use std::net::Ipv4Addr;

use arbitrary::{Result, Unstructured};
use zabra_base::{MyId, WallTime, Zxid};
use zabra_tree::{
    Attachment, Changes, Credentials, Entry, Identity, Outcome, Policy, ReconfigFacts, Token, Tree, Watches,
    WriteEntry,
};
use zabra_wire::{
    Notification, Op, OpCode, Password, ReplyHeader, Request, Response, SessionId, Write, Xid, split_frame,
};

use crate::requests;

pub struct Member {
    pub tree: Tree,
    twin: Tree,
    watches: Watches<SessionId>,
}

impl Default for Member {
    fn default() -> Self {
        let tree = || Tree::new("server.1=one:1:2;3".parse().unwrap(), false);
        Self { tree: tree(), twin: tree(), watches: Watches::default() }
    }
}

impl From<Tree> for Member {
    fn from(tree: Tree) -> Self {
        Self { twin: reload(&tree), tree, watches: Watches::default() }
    }
}

impl Member {
    /// Handles one request, or some other event that the input chooses.
    pub fn step(&mut self, input: &mut Unstructured) -> Result<()> {
        let session = SessionId(input.int_in_range(1..=2)?);
        match input.int_in_range(0..=15)? {
            13 => self.twin = reload(&self.twin),
            14 => self.watches.remove_watcher(session),
            15 => {
                let never_used_ms = Some(1);
                for path in self.tree.reap_candidates(self.now(), never_used_ms).collect::<Vec<_>>() {
                    self.commit(&Entry::Reap { path: &path, never_used_ms }, &mut Vec::new());
                }
            }
            _ => self.request(session, &credentials(input)?, &requests::frame(input)?),
        }
        Ok(())
    }

    /// The twin that has been through snapshots must hold what the tree holds.
    pub fn finish(self) {
        let znodes = |tree| {
            let mut znodes: Vec<_> = Tree::znodes(tree).collect();
            znodes.sort_by(|one, other| one.path.cmp(&other.path));
            (znodes, tree.counts(), tree.quotas().count())
        };
        assert_eq!(znodes(&self.tree), znodes(&reload(&self.twin)));
    }

    fn request(&mut self, session: SessionId, credentials: &Credentials, frame: &[u8]) {
        let Ok((xid, request)) = Request::decode(frame) else { return };
        let (mut again, mut reply, caller) = (Vec::new(), Vec::new(), credentials.caller());
        request.encode_unframed(xid, &mut again);
        assert!(
            Request::decode(&again) == Ok((xid, request)) || !is_encodable(request),
            "encoding has changed the request"
        );
        match request {
            Request::Read(read) => {
                if let Some(watch) = self.tree.read(xid, read, session, caller, &mut reply) {
                    self.watches.add(session, watch.kind, watch.path);
                }
            }
            Request::Watch(watch) => self.watches.serve(session, xid, watch, &self.tree, &mut reply),
            Request::Write(_) => self.write(session, credentials, frame, &mut reply),
            _ => return,
        }
        check_reply(xid, request.opcode(), &reply);
    }

    fn write(&mut self, session: SessionId, credentials: &Credentials, request: &[u8], reply: &mut Vec<u8>) {
        if self.tree.session(session).is_none() {
            let (password, token) = (Password([0; 16]), Token(0));
            let claim = Attachment { session, password, timeout_ms: 1, last_zxid_seen: Zxid::ZERO, token };
            assert_eq!(self.commit(&Entry::OpenSession(claim), reply), Outcome::Attached);
        }
        let open = *self.tree.session(session).unwrap();
        let in_sync = [1, 2, 3].map(MyId).into();
        let facts = ReconfigFacts { enabled: true, min_voters: 1, in_sync, ..ReconfigFacts::default() };
        let entry = WriteEntry {
            session,
            attachment: open.attachment,
            sequence: open.next_sequence,
            caller: credentials.caller(),
            reconfig: Some(Box::new(facts)),
            request,
        };
        let before = self.tree.counts();
        if let Outcome::Written(Err(error)) = self.commit(&Entry::Write(entry), reply) {
            assert_eq!(self.tree.counts(), before, "a write failed with {error:?}, and yet had an effect");
        }
    }

    fn commit(&mut self, entry: &Entry, reply: &mut Vec<u8>) -> Outcome {
        let (zxid, now) = (Zxid::from_bits(self.tree.zxid().to_bits() + 1), self.now());
        let (mut logged, mut changes) = (Vec::new(), Changes::default());
        entry.encode(&mut logged);
        let twin_outcome = self.twin.apply(zxid, now, &Entry::decode(&logged).unwrap(), &mut changes, None);
        let outcome = self.tree.apply(zxid, now, entry, &mut changes, Some(reply));
        assert_eq!((outcome, self.tree.digest()), (twin_outcome, self.twin.digest()));
        self.watches.trigger(&changes, |_, notice| notice.notification.encode(&mut logged));
        outcome
    }

    fn now(&self) -> WallTime {
        WallTime(self.tree.zxid().counter().into())
    }
}

fn credentials(input: &mut Unstructured) -> Result<Credentials> {
    let bits: u8 = input.arbitrary()?;
    let [skip_acl, no_sasl, no_x509, no_quota, no_ttl] = std::array::from_fn(|bit| bits >> bit & 1 == 1);
    let policy = Policy {
        skip_acl,
        sasl_scheme: !no_sasl,
        x509_scheme: !no_x509,
        enforce_quota: !no_quota,
        extended_types: !no_ttl,
    };
    let mut credentials = Credentials::new(policy, Ipv4Addr::LOCALHOST.into());
    let identities =
        [Identity::Digest(b"ann:secret"), Identity::Sasl(b"ann"), Identity::X509(b"CN=ann"), Identity::Super];
    if let Some(identity) = identities.get(usize::from(bits >> 5)) {
        credentials.add(*identity).unwrap();
    }
    Ok(credentials)
}

/// Inside a multi, a createTTL with unknown flags is read as a plain create, which may not have them.
fn is_encodable(request: Request) -> bool {
    let Request::Write(Write::Multi(ops)) = request else { return true };
    !ops.iter().any(|op| matches!(op, Op::Create(create) if create.mode().is_none()))
}

/// A client must be able to read the output: any number of watch events, and then one reply.
fn check_reply(xid: Xid, opcode: OpCode, mut output: &[u8]) {
    loop {
        let frame = split_frame(&mut output, usize::MAX).unwrap().expect("the reply is missing");
        let (header, body) = ReplyHeader::decode(frame).unwrap();
        if output.is_empty() {
            assert_eq!(header.xid, xid);
            return assert!(header.error.is_some() || Response::decode(opcode, body).is_ok(), "{opcode:?}");
        }
        assert_eq!(header.xid, Xid::NOTIFICATION);
        Notification::decode(header.zxid, body).unwrap();
    }
}

pub fn image(tree: &Tree) -> Vec<u8> {
    let mut image = Vec::new();
    tree.freeze().write_to(&mut image).unwrap();
    image
}

fn reload(tree: &Tree) -> Tree {
    Tree::load(&image(tree)[..]).unwrap()
}
