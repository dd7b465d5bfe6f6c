use std::net::Ipv4Addr;

use zabra_base::{Roster, WallTime, Zxid};
use zabra_tree::*;
use zabra_wire::*;

pub const ANN: SessionId = SessionId(1);
pub const PASSWORD: Password = Password([7; 16]);
pub const POLICY: Policy = Policy {
    skip_acl: false,
    sasl_scheme: true,
    x509_scheme: true,
    enforce_quota: true,
    extended_types: true,
};

pub fn roster(ids: &[u64]) -> Roster {
    ids.iter().map(|id| format!("server.{id}=h{id}:1:2;3\n")).collect::<String>().parse().unwrap()
}

pub fn credentials(identities: &[Identity<'_>]) -> Credentials {
    let mut credentials = Credentials::new(POLICY, Ipv4Addr::LOCALHOST.into());
    identities.iter().for_each(|identity| credentials.add(*identity).unwrap());
    credentials
}

pub fn claim(session: SessionId) -> Attachment {
    Attachment { session, password: PASSWORD, timeout_ms: 4000, last_zxid_seen: Zxid::ZERO, token: Token(0) }
}

pub fn entry_of(perms: Perms, scheme: &'static str, id: &'static str) -> Acl<'static> {
    Acl { perms, id: Id { scheme: scheme.as_bytes(), id: id.as_bytes() } }
}

pub fn create_op(path: &str, mode: CreateMode) -> Op<'_> {
    Op::Create(Create::new(path.as_bytes(), b"", mode))
}

pub fn frame(request: Request<'_>) -> Vec<u8> {
    let mut frame = Vec::new();
    request.encode_unframed(Xid(1), &mut frame);
    frame
}

pub fn snapshot(frozen: Frozen) -> Vec<u8> {
    let mut bytes = Vec::new();
    frozen.write_to(&mut bytes).unwrap();
    bytes
}

pub fn contents(tree: &Tree) -> Vec<ZnodeView<'_>> {
    let mut znodes: Vec<_> = tree.znodes().collect();
    znodes.sort_by(|a, b| a.path.cmp(&b.path));
    znodes
}

/// A tree with the open session [`ANN`], and the client that writes to it.
pub struct Fixture {
    pub tree: Tree,
    pub changes: Changes,
    pub time: WallTime,
    pub session: SessionId,
    pub credentials: Credentials,
    pub facts: Option<ReconfigFacts>,
    /// The last reply.
    pub reply: Vec<u8>,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with(Tree::new(roster(&[1, 2, 3]), false))
    }

    pub fn with(tree: Tree) -> Self {
        let (changes, reply, credentials) = (Changes::default(), Vec::new(), credentials(&[]));
        let mut fixture =
            Self { tree, changes, time: WallTime(1000), session: ANN, credentials, facts: None, reply };
        fixture.apply(&Entry::OpenSession(claim(ANN)));
        fixture
    }

    /// Passes the entry through its encoding.
    pub fn apply(&mut self, entry: &Entry<'_>) -> Outcome {
        let mut bytes = Vec::new();
        entry.encode(&mut bytes);
        let decoded = Entry::decode(&bytes).unwrap();
        assert!(decoded == *entry);
        self.reply.clear();
        let zxid = self.tree.zxid().checked_add(1).unwrap();
        self.tree.apply(zxid, self.time, &decoded, &mut self.changes, Some(&mut self.reply))
    }

    pub fn send_as(&mut self, attachment: Zxid, sequence: Sequence, request: &[u8]) -> Outcome {
        let (credentials, reconfig) = (self.credentials.clone(), self.facts.clone().map(Box::new));
        let (session, caller) = (self.session, credentials.caller());
        self.apply(&Entry::Write(WriteEntry { session, attachment, sequence, caller, reconfig, request }))
    }

    pub fn send(&mut self, request: &[u8]) -> Outcome {
        let Session { attachment, next_sequence, .. } = *self.tree.session(self.session).unwrap();
        self.send_as(attachment, next_sequence, request)
    }

    pub fn write(&mut self, write: Write<'_>) -> Result<(), ErrorCode> {
        match self.send(&frame(Request::Write(write))) {
            Outcome::Written(result) => result,
            Outcome::SessionClosed | Outcome::RosterChanged => Ok(()),
            other => panic!("a write was {other:?}"),
        }
    }

    pub fn create(&mut self, path: &str, mode: CreateMode) -> Result<(), ErrorCode> {
        self.write(Write::Op(create_op(path, mode)))
    }

    /// Creates persistent znodes.
    pub fn make(&mut self, paths: &[&str]) {
        paths.iter().for_each(|path| self.create(path, CreateMode::Persistent).unwrap());
    }

    pub fn set(&mut self, path: &str, data: &str) -> Result<(), ErrorCode> {
        self.write(Write::Op(Op::SetData {
            path: path.as_bytes(),
            data: Some(data.as_bytes()),
            version: ANY_VERSION,
        }))
    }

    pub fn set_acl(&mut self, path: &str, acl: &[Acl<'_>]) -> Result<(), ErrorCode> {
        self.write(Write::SetAcl { path: path.as_bytes(), acl: List::new(acl), version: ANY_VERSION })
    }

    pub fn delete(&mut self, path: &str) -> Result<(), ErrorCode> {
        self.write(Write::Op(Op::Delete { path: path.as_bytes(), version: ANY_VERSION }))
    }

    pub fn read(&mut self, read: Read<'_>) -> Result<Response<'_>, ErrorCode> {
        self.reply.clear();
        self.tree.read(Xid(1), read, self.session, self.credentials.caller(), &mut self.reply);
        self.response(read.opcode())
    }

    pub fn response(&self, opcode: OpCode) -> Result<Response<'_>, ErrorCode> {
        let (header, body) = ReplyHeader::decode(&self.reply[LENGTH_PREFIX..]).unwrap();
        assert_eq!(header.zxid, self.tree.zxid());
        header.error.map_or_else(|| Ok(Response::decode(opcode, body).unwrap()), Err)
    }

    pub fn children(&mut self, path: &str) -> Vec<String> {
        let read = Read::GetChildren { path: path.as_bytes(), watch: false, with_stat: false };
        let Ok(Response::Names { names, .. }) = self.read(read) else { panic!("{path} has no listing") };
        let mut names: Vec<_> = names.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        names.sort();
        names
    }

    pub fn data(&self, path: &str) -> &str {
        str::from_utf8(self.tree.znode(path.as_bytes()).unwrap().data.unwrap()).unwrap()
    }

    pub fn stat(&self, path: &str) -> Stat {
        self.tree.znode(path.as_bytes()).unwrap().stat
    }
}
