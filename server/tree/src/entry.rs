//! What the log holds for the tree.

use zabra_base::{MyId, Roster, Zxid};
use zabra_wire::{Malformed, Password, Reader, Record, SessionId, record};

use crate::Caller;

/// Lets the member that made an entry recognise it. The tree ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(pub u64);

record!(Token { 0 });

/// The place of a write among those of its attachment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sequence(pub u64);

record!(Sequence { 0 });

impl Sequence {
    pub const FIRST: Self = Self(0);

    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

/// A connection's claim to a session. The zxid of its entry names it from then on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub session: SessionId,
    pub password: Password,
    pub timeout_ms: u32,
    pub last_zxid_seen: Zxid,
    pub token: Token,
}

record!(Attachment { session, password, timeout_ms, last_zxid_seen, token });

/// It has no `Debug`, because it holds a client's data.
#[derive(Clone, PartialEq, Eq)]
pub struct WriteEntry<'a> {
    pub session: SessionId,
    /// The zxid of the entry that attached the connection.
    pub attachment: Zxid,
    pub sequence: Sequence,
    pub caller: Caller<'a>,
    /// For a reconfig. Without them it is refused as disabled.
    pub reconfig: Option<Box<ReconfigFacts>>,
    /// The client's frame, with its header and without its length.
    pub request: &'a [u8],
}

/// What the verdict on a reconfig depends on, outside the tree.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReconfigFacts {
    pub enabled: bool,
    pub standalone: bool,
    /// The votes have not yet followed the last change of the roster.
    pub pending: bool,
    pub min_voters: u32,
    pub in_sync: Vec<MyId>,
}

/// The condition under which a new roster takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RosterBasis {
    /// The present roster has this version.
    Version(Zxid),
    /// A majority reads this list in zoo.cfg, and it differs from the last such list.
    Listed,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Entry<'a> {
    OpenSession(Attachment),
    /// Fences the session's earlier attachments, and restarts its sequence.
    Attach(Attachment),
    Write(WriteEntry<'a>),
    Expire {
        session: SessionId,
    },
    /// Removes a container or TTL znode, if it is still due at the time of the entry.
    Reap {
        path: &'a [u8],
        never_used_ms: Option<u64>,
    },
    SetRoster {
        roster: Roster,
        basis: RosterBasis,
        token: Token,
    },
}

const OPEN_SESSION: u8 = 1;
const ATTACH: u8 = 2;
const WRITE: u8 = 3;
const RECONFIG: u8 = 4;
const EXPIRE: u8 = 5;
const REAP: u8 = 6;
const SET_ROSTER: u8 = 7;
const LIST_ROSTER: u8 = 8;

impl<'a> Entry<'a> {
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::OpenSession(attachment) => (OPEN_SESSION, *attachment).put(out),
            Self::Attach(attachment) => (ATTACH, *attachment).put(out),
            Self::Write(write) => {
                match &write.reconfig {
                    None => WRITE.put(out),
                    Some(facts) => {
                        RECONFIG.put(out);
                        facts.put(out);
                    }
                }
                (write.session, write.attachment, write.sequence, write.caller).put(out);
                out.extend_from_slice(write.request);
            }
            Self::Expire { session } => (EXPIRE, *session).put(out),
            Self::Reap { path, never_used_ms } => {
                (REAP, *path, never_used_ms.is_some(), never_used_ms.unwrap_or(0)).put(out);
            }
            Self::SetRoster { roster, basis, token } => {
                match basis {
                    RosterBasis::Version(version) => (SET_ROSTER, *version).put(out),
                    RosterBasis::Listed => LIST_ROSTER.put(out),
                }
                token.put(out);
                put_roster(roster, out);
            }
        }
    }

    #[inline]
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        Ok(match reader.read()? {
            OPEN_SESSION => Self::OpenSession(reader.read()?),
            ATTACH => Self::Attach(reader.read()?),
            tag @ (WRITE | RECONFIG) => {
                let reconfig = if tag == RECONFIG { Some(Box::new(reader.read()?)) } else { None };
                let (session, attachment, sequence, caller) = reader.read()?;
                Self::Write(WriteEntry {
                    session,
                    attachment,
                    sequence,
                    caller,
                    reconfig,
                    request: reader.rest(),
                })
            }
            EXPIRE => Self::Expire { session: reader.read()? },
            REAP => {
                let (path, is_set, millis): (_, bool, _) = reader.read()?;
                Self::Reap { path, never_used_ms: is_set.then_some(millis) }
            }
            tag @ (SET_ROSTER | LIST_ROSTER) => {
                let basis = if tag == SET_ROSTER {
                    RosterBasis::Version(reader.read()?)
                } else {
                    RosterBasis::Listed
                };
                Self::SetRoster { basis, token: reader.read()?, roster: read_roster(&mut reader)? }
            }
            _ => return Err(Malformed),
        })
    }
}

impl Record<'_> for ReconfigFacts {
    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (enabled, standalone, pending, min_voters) = reader.read()?;
        let in_sync =
            (0..reader.read::<u32>()?).map(|_| reader.read().map(MyId)).collect::<Result<_, _>>()?;
        Ok(Self { enabled, standalone, pending, min_voters, in_sync })
    }

    fn put(&self, out: &mut Vec<u8>) {
        (self.enabled, self.standalone, self.pending, self.min_voters).put(out);
        (self.in_sync.len() as u32).put(out);
        self.in_sync.iter().for_each(|id| id.0.put(out));
    }
}

pub(crate) fn put_roster(roster: &Roster, out: &mut Vec<u8>) {
    roster.to_string().as_bytes().put(out);
}

pub(crate) fn read_roster(reader: &mut Reader<'_>) -> Result<Roster, Malformed> {
    str::from_utf8(reader.read()?).ok().and_then(|text| text.parse().ok()).ok_or(Malformed)
}
