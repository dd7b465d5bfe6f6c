//! The requests that a member answers from its own tree.

use zabra_monitor::Tally;
use zabra_tree::Watches;
use zabra_wire::{ErrorCode, Read, Reply, Request};

use super::{ConnectionId, Inner, Phase, outbox::Label};
use crate::{Shared, State, limits};

pub struct Reader<'a> {
    pub connection: ConnectionId,
    pub shared: &'a Shared,
    pub state: &'a State,
    pub tally: Tally<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(connection: ConnectionId, shared: &'a Shared, state: &'a State) -> Self {
        Self { connection, shared, state, tally: shared.metrics.reads.tally() }
    }

    /// Answers the reads that no write is before any more. When the outbox is full it leaves them for
    /// later, unless a later write is on its way, which they must not see.
    pub fn answer_pending(&mut self, inner: &mut Inner) {
        while !inner.outbox.is_full() || inner.pending.has_writes() {
            let Some((label, frame)) = inner.pending.pop_read() else { return };
            if !inner.outbox.can_grow(&self.shared.excess_unsent_bytes) {
                return inner.abort(self.shared);
            }
            self.answer(inner, label, Request::decode(&frame).ok().map(|(_, request)| request));
        }
    }

    /// A request that could not be decoded is `None`.
    #[inline]
    pub fn answer(&mut self, inner: &mut Inner, label: Label, request: Option<Request<'_>>) {
        let Inner { phase: Phase::Attached(session), credentials, outbox, .. } = inner else { return };
        let (tree, id) = (&self.state.tree, self.connection);
        let reply = Reply { xid: label.xid, zxid: tree.zxid() };
        let mut has_too_many = false;
        let mut edit_watches = |edit: &mut dyn FnMut(&mut Watches<ConnectionId>)| {
            let mut watches = self.state.watches.lock();
            edit(&mut watches);
            has_too_many = limits::has_too_many_watches(&watches, id);
        };
        outbox.reply(label, reply.zxid, |out| match request {
            Some(Request::Read(read)) => {
                let start = out.len();
                if let Some(watch) = tree.read(label.xid, read, session.id, credentials.caller(), out) {
                    edit_watches(&mut |watches| watches.add(id, watch.kind, watch.path));
                }
                if let Read::Exists { path, .. }
                | Read::GetData { path, .. }
                | Read::GetChildren { path, .. } = read
                {
                    self.tally.add(path, out.len() - start);
                }
            }
            Some(Request::Watch(request)) => {
                edit_watches(&mut |watches| watches.serve(id, label.xid, request, tree, out))
            }
            Some(Request::Ping) => Reply { xid: zabra_wire::Xid::PING, ..reply }.ok((), out),
            Some(Request::Sync { path }) if session.attachment.is_some() => reply.ok(path, out),
            Some(Request::Sync { .. } | Request::Write(_)) => reply.error(ErrorCode::NotReadOnly, out),
            Some(Request::Auth { .. } | Request::Sasl { .. }) | None => {
                reply.error(ErrorCode::MarshallingError, out)
            }
        });
        if has_too_many {
            tracing::warn!(session = %session.id, "closed a connection with too many watches");
            inner.abort(self.shared);
        }
    }
}
