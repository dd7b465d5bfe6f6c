//! Translates between ZAB's messages and their protobuf form.

use std::collections::{BTreeSet, HashMap};

use zabra_api::peer::{self as pb, signal, to_leader, to_learner};
use zabra_base::{Batch, BatchKind, Charter, DiskId, EnsembleId, Epoch, MyId, WallTime, Zxid};
use zabra_zab::{
    Backing, Checkpoint, Envelope, Heartbeat, Hello, History, Identity, Notice, Refusal, Report, Signal,
    SnapshotChunk, ToLeader, ToLearner, Witnessed,
};

/// A message with a protobuf form. Decoding gives `None` for one that is incomplete.
pub trait Message: Sized {
    type Proto;

    fn encode(self) -> Self::Proto;
    fn decode(proto: Self::Proto) -> Option<Self>;
}

impl Message for (Envelope, Signal) {
    type Proto = pb::Signal;

    fn encode(self) -> pb::Signal {
        let kind = match self.1 {
            Signal::Blank { voters } => signal::Kind::Blank(pb::Blank { voters: voters.encode() }),
            Signal::Charter(charter) => signal::Kind::Charter(charter.encode()),
            Signal::Notice(notice) => signal::Kind::Notice(notice.encode()),
            Signal::Campaign { epoch, history } => {
                signal::Kind::Campaign(pb::Campaign { epoch: epoch.0, history: Some(history.encode()) })
            }
            Signal::Vote { epoch, granted } => signal::Kind::Vote(pb::Vote { epoch: epoch.0, granted }),
            Signal::Heartbeat(heartbeat) => signal::Kind::Heartbeat(heartbeat.encode()),
            Signal::HeartbeatAck { epoch, round } => {
                signal::Kind::HeartbeatAck(pb::HeartbeatAck { epoch: epoch.0, round })
            }
            Signal::Report(Report { epoch, zone, fed_by, acked }) => signal::Kind::Report(pb::Report {
                epoch: epoch.0,
                zone,
                fed_by: fed_by.map(|id| id.0),
                acked: acked.to_bits(),
            }),
            Signal::Checkpoint(Checkpoint { zxid, digest }) => {
                signal::Kind::Checkpoint(pb::Checkpoint { zxid: zxid.to_bits(), digest })
            }
        };
        pb::Signal { envelope: Some(self.0.encode()), kind: Some(kind), introductions: Vec::new() }
    }

    fn decode(proto: pb::Signal) -> Option<Self> {
        let signal = match proto.kind? {
            signal::Kind::Blank(blank) => Signal::Blank { voters: Message::decode(blank.voters)? },
            signal::Kind::Charter(charter) => Signal::Charter(Charter::decode(charter)?),
            signal::Kind::Notice(notice) => Signal::Notice(Notice::decode(notice)?),
            signal::Kind::Campaign(pb::Campaign { epoch, history }) => {
                Signal::Campaign { epoch: Epoch(epoch), history: History::decode(history?)? }
            }
            signal::Kind::Vote(pb::Vote { epoch, granted }) => Signal::Vote { epoch: Epoch(epoch), granted },
            signal::Kind::Heartbeat(heartbeat) => Signal::Heartbeat(Heartbeat::decode(heartbeat)?),
            signal::Kind::HeartbeatAck(pb::HeartbeatAck { epoch, round }) => {
                Signal::HeartbeatAck { epoch: Epoch(epoch), round }
            }
            signal::Kind::Report(pb::Report { epoch, zone, fed_by, acked }) => Signal::Report(Report {
                epoch: Epoch(epoch),
                zone,
                fed_by: fed_by.map(MyId),
                acked: Zxid::from_bits(acked),
            }),
            signal::Kind::Checkpoint(pb::Checkpoint { zxid, digest }) => {
                Signal::Checkpoint(Checkpoint { zxid: Zxid::from_bits(zxid), digest })
            }
        };
        Some((Envelope::decode(proto.envelope?)?, signal))
    }
}

impl Message for Hello {
    type Proto = pb::ToLeader;

    fn encode(self) -> pb::ToLeader {
        let hello = pb::Hello {
            envelope: Some(self.envelope.encode()),
            epoch: self.epoch.0,
            committed: self.committed.to_bits(),
            last: self.last.to_bits(),
            listed: self.listed.map(|roster| roster.to_string()),
        };
        pb::ToLeader { kind: Some(to_leader::Kind::Hello(hello)) }
    }

    fn decode(proto: pb::ToLeader) -> Option<Self> {
        let to_leader::Kind::Hello(hello) = proto.kind? else { return None };
        Some(Self {
            envelope: Envelope::decode(hello.envelope?)?,
            epoch: Epoch(hello.epoch),
            committed: Zxid::from_bits(hello.committed),
            last: Zxid::from_bits(hello.last),
            listed: hello.listed.map(|lines| lines.parse()).transpose().ok()?,
        })
    }
}

impl Message for ToLeader {
    type Proto = pb::ToLeader;

    fn encode(self) -> pb::ToLeader {
        let kind = match self {
            Self::Ack { durable, synced } => {
                to_leader::Kind::Ack(pb::Ack { durable: durable.to_bits(), synced })
            }
            Self::NextChunk { offset } => to_leader::Kind::NextChunk(offset),
            Self::Forward(entries) => to_leader::Kind::Forward(entries),
            Self::Confirm(note) => to_leader::Kind::Confirm(note),
        };
        pb::ToLeader { kind: Some(kind) }
    }

    fn decode(proto: pb::ToLeader) -> Option<Self> {
        Some(match proto.kind? {
            to_leader::Kind::Hello(_) => return None,
            to_leader::Kind::Ack(ack) => {
                Self::Ack { durable: Zxid::from_bits(ack.durable), synced: ack.synced }
            }
            to_leader::Kind::NextChunk(offset) => Self::NextChunk { offset },
            to_leader::Kind::Forward(entries) => Self::Forward(entries),
            to_leader::Kind::Confirm(note) => Self::Confirm(note),
        })
    }
}

impl Message for ToLearner {
    type Proto = pb::ToLearner;

    fn encode(self) -> pb::ToLearner {
        use to_learner::Kind;
        let kind = match self {
            Self::Welcome(charter) => Kind::Welcome(charter.encode()),
            Self::Refuse(Refusal::DuplicateMyId) => Kind::Refuse(pb::Refusal::DuplicateMyid.into()),
            Self::Refuse(Refusal::Diverged) => Kind::Refuse(pb::Refusal::Diverged.into()),
            Self::Append { batches, committed } => Kind::Append(pb::Append {
                batches: batches.into_iter().map(Batch::encode).collect(),
                committed: committed.to_bits(),
            }),
            Self::Snapshot(SnapshotChunk { zxid, offset, data, is_last }) => {
                Kind::Snapshot(pb::SnapshotChunk { zxid: zxid.to_bits(), offset, data, is_last })
            }
            Self::NewLeader => Kind::NewLeader(pb::Empty {}),
            Self::UpToDate => Kind::UpToDate(pb::Empty {}),
            Self::Confirmed(zxid) => Kind::Confirmed(zxid.to_bits()),
            Self::Abdicate { successor } => Kind::Abdicate(successor.0),
        };
        pb::ToLearner { kind: Some(kind) }
    }

    fn decode(proto: pb::ToLearner) -> Option<Self> {
        use to_learner::Kind;
        Some(match proto.kind? {
            Kind::Welcome(charter) => Self::Welcome(Charter::decode(charter)?),
            Kind::Refuse(refusal) => Self::Refuse(match refusal.try_into().ok()? {
                pb::Refusal::Unspecified => return None,
                pb::Refusal::DuplicateMyid => Refusal::DuplicateMyId,
                pb::Refusal::Diverged => Refusal::Diverged,
            }),
            Kind::Append(append) => Self::Append {
                batches: append.batches.into_iter().map(Batch::decode).collect::<Option<_>>()?,
                committed: Zxid::from_bits(append.committed),
            },
            Kind::Snapshot(pb::SnapshotChunk { zxid, offset, data, is_last }) => {
                Self::Snapshot(SnapshotChunk { zxid: Zxid::from_bits(zxid), offset, data, is_last })
            }
            Kind::NewLeader(_) => Self::NewLeader,
            Kind::UpToDate(_) => Self::UpToDate,
            Kind::Confirmed(zxid) => Self::Confirmed(Zxid::from_bits(zxid)),
            Kind::Abdicate(successor) => Self::Abdicate { successor: MyId(successor) },
        })
    }
}

impl Message for Batch {
    type Proto = pb::Batch;

    fn encode(self) -> pb::Batch {
        pb::Batch {
            prev: self.prev.to_bits(),
            last: self.last.to_bits(),
            committed: self.committed.to_bits(),
            time: self.time.0,
            is_membership: self.kind == BatchKind::Membership,
            payload: self.payload,
        }
    }

    fn decode(proto: pb::Batch) -> Option<Self> {
        Some(Self {
            prev: Zxid::from_bits(proto.prev),
            last: Zxid::from_bits(proto.last),
            committed: Zxid::from_bits(proto.committed),
            time: WallTime(proto.time),
            kind: if proto.is_membership { BatchKind::Membership } else { BatchKind::Entries },
            payload: proto.payload,
        })
    }
}

impl Message for Notice {
    type Proto = pb::Notice;

    fn encode(self) -> pb::Notice {
        pb::Notice {
            attempt: self.attempt,
            history: Some(self.history.encode()),
            accepted: self.accepted.0,
            stands: self.stands,
            heir: self.heir,
            hears: self.hears.encode(),
            backs: self
                .backs
                .map(|backs| pb::Backing { candidate: backs.candidate.0, attempt: backs.attempt }),
            witnessed: self.witnessed.encode(),
        }
    }

    fn decode(proto: pb::Notice) -> Option<Self> {
        Some(Self {
            attempt: proto.attempt,
            history: History::decode(proto.history?)?,
            accepted: Epoch(proto.accepted),
            stands: proto.stands,
            heir: proto.heir,
            hears: Message::decode(proto.hears)?,
            backs: proto
                .backs
                .map(|backs| Backing { candidate: MyId(backs.candidate), attempt: backs.attempt }),
            witnessed: Message::decode(proto.witnessed)?,
        })
    }
}

impl Message for Heartbeat {
    type Proto = pb::Heartbeat;

    fn encode(self) -> pb::Heartbeat {
        pb::Heartbeat {
            epoch: self.epoch.0,
            round: self.round,
            witnessed: self.witnessed.encode(),
            caught_up: self.caught_up.encode(),
            relays: self.relays.into_iter().map(|(zone, relay)| (zone, relay.0)).collect(),
        }
    }

    fn decode(proto: pb::Heartbeat) -> Option<Self> {
        Some(Self {
            epoch: Epoch(proto.epoch),
            round: proto.round,
            witnessed: Message::decode(proto.witnessed)?,
            caught_up: Message::decode(proto.caught_up)?,
            relays: proto.relays.into_iter().map(|(zone, relay)| (zone, MyId(relay))).collect(),
        })
    }
}

impl Message for Envelope {
    type Proto = pb::Envelope;

    fn encode(self) -> pb::Envelope {
        let Self { from, to, ensemble } = self;
        pb::Envelope { from: from.id.0, disk: from.disk.0, to: to.0, ensemble: ensemble.map(|id| id.0) }
    }

    fn decode(proto: pb::Envelope) -> Option<Self> {
        let from = Identity { id: MyId(proto.from), disk: DiskId(proto.disk) };
        Some(Self { from, to: MyId(proto.to), ensemble: proto.ensemble.map(EnsembleId) })
    }
}

impl Message for Charter {
    type Proto = pb::Charter;

    fn encode(self) -> pb::Charter {
        pb::Charter { ensemble: self.ensemble.0, membership: self.membership }
    }

    fn decode(proto: pb::Charter) -> Option<Self> {
        Some(Self { ensemble: EnsembleId(proto.ensemble), membership: proto.membership })
    }
}

impl Message for History {
    type Proto = pb::History;

    fn encode(self) -> pb::History {
        pb::History { epoch: self.epoch.0, last: self.last.to_bits() }
    }

    fn decode(proto: pb::History) -> Option<Self> {
        Some(Self { epoch: Epoch(proto.epoch), last: Zxid::from_bits(proto.last) })
    }
}

impl Message for BTreeSet<MyId> {
    type Proto = Vec<u64>;

    fn encode(self) -> Vec<u64> {
        self.into_iter().map(|id| id.0).collect()
    }

    fn decode(proto: Vec<u64>) -> Option<Self> {
        Some(proto.into_iter().map(MyId).collect())
    }
}

impl Message for Witnessed {
    type Proto = HashMap<u64, u64>;

    fn encode(self) -> Self::Proto {
        self.into_iter().map(|(disk, zxid)| (disk.0, zxid.to_bits())).collect()
    }

    fn decode(proto: Self::Proto) -> Option<Self> {
        Some(proto.into_iter().map(|(disk, zxid)| (DiskId(disk), Zxid::from_bits(zxid))).collect())
    }
}
