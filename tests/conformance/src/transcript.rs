//! Puts what a server sent into words that are equal whenever the two servers agree.
//!
//! Zxids, times and session ids rightly differ, so each is replaced by the step that brought it about.
//! Lists without a set order are sorted.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use zabra_base::Zxid;
use zabra_wire::{
    ConnectRequest, ConnectResponse, Id, Notification, OpCode, OpResult, Reply, ReplyHeader, Request,
    Response, SessionId, Stat, Xid,
};

#[derive(Default)]
pub struct Aliases {
    /// The zxids of the writes that were answered without an error.
    writes: Vec<Zxid>,
    closes: HashSet<Zxid>,
    times: HashMap<Zxid, i64>,
    sessions: Vec<SessionId>,
}

/// A request, with the frame that answered it.
pub struct Exchange<'a> {
    pub request: Option<Request<'a>>,
    pub header: ReplyHeader,
    body: &'a [u8],
}

impl<'a> Exchange<'a> {
    pub fn all(requests: &'a [Vec<u8>], frames: &'a [Vec<u8>]) -> Result<Vec<Self>> {
        let mut requests =
            requests.iter().map(|request| Request::decode(request).ok().map(|(_, request)| request));
        let exchange = |frame: &'a Vec<u8>| {
            let (header, body) = ReplyHeader::decode(frame)?;
            let request = if header.xid == Xid::NOTIFICATION { None } else { requests.next().flatten() };
            Ok(Self { request, header, body })
        };
        frames.iter().map(exchange).collect()
    }

    /// Absent for a notification or an error.
    pub fn response(&self) -> Result<Option<Response<'a>>> {
        let Some(request) = self.request.filter(|_| self.header.error.is_none()) else { return Ok(None) };
        let response = Response::decode(request.opcode(), self.body);
        response
            .map(Some)
            .with_context(|| format!("a reply to {:?}: {}", request.opcode(), self.body.escape_ascii()))
    }
}

impl Aliases {
    /// The zxid of the write that was this many before the last.
    pub fn recent_write(&self, age: usize) -> Zxid {
        self.writes.iter().nth_back(age).copied().unwrap_or_default()
    }

    pub fn describe_handshake(&mut self, request: &ConnectRequest, response: &ConnectResponse) -> String {
        if !response.is_expired() && !self.sessions.contains(&response.session) {
            self.sessions.push(response.session);
        }
        let ConnectResponse { timeout_ms, read_only, .. } = response;
        let (session, same_password) =
            (self.session(response.session), response.password == request.password);
        format!("{session} timeout={timeout_ms} read_only={read_only:?} same_password={same_password}")
    }

    /// One line for each frame.
    pub fn describe(&mut self, exchanges: &[Exchange<'_>]) -> Result<Vec<String>> {
        for Exchange { request, header, .. } in exchanges {
            if let (Some(Request::Write(write)), None) = (request, header.error) {
                ensure!(
                    header.zxid > self.recent_write(0),
                    "a write was answered with the old zxid {}",
                    header.zxid
                );
                self.writes.push(header.zxid);
                self.closes.extend((write.opcode() == OpCode::CloseSession).then_some(header.zxid));
            }
        }
        let mut lines = Vec::new();
        let is_event = |exchange: &Exchange<'_>| exchange.header.xid == Xid::NOTIFICATION;
        for group in exchanges.chunk_by(|a, b| is_event(a) && is_event(b) && a.header.zxid == b.header.zxid) {
            let start = lines.len();
            for exchange in group {
                lines.push(if is_event(exchange) { self.event(exchange)? } else { self.reply(exchange)? });
            }
            // A closing session's ephemerals go in no set order.
            if self.closes.contains(&group[0].header.zxid) {
                lines[start..].sort();
            }
        }
        Ok(lines)
    }

    fn event(&self, exchange: &Exchange<'_>) -> Result<String> {
        let Notification { zxid, event, path } = Notification::decode(exchange.header.zxid, exchange.body)?;
        Ok(format!("event {event:?} {} at {:?}", path.escape_ascii(), zxid.map(|zxid| self.zxid(zxid))))
    }

    fn reply(&mut self, exchange: &Exchange<'_>) -> Result<String> {
        let ReplyHeader { xid: Xid(xid), zxid, error } = exchange.header;
        // Only one server spends a zxid on an attach or a malformed write, so it is the last write that counts.
        let seen = match zxid {
            Zxid::ZERO | Reply::NO_ZXID => zxid.to_string(),
            _ => format!("after w{}", self.writes.partition_point(|write| *write <= zxid)),
        };
        let body = exchange.response()?.map(|response| self.response(&response));
        Ok(format!("reply {xid} {seen} {error:?} {}", body.unwrap_or_default()))
    }

    fn response(&mut self, response: &Response<'_>) -> String {
        let text = |bytes: &[u8]| bytes.escape_ascii().to_string();
        let id = |id: Id<'_>| format!("{}:{}", text(id.scheme), text(id.id));
        match response {
            Response::Empty => String::new(),
            Response::Path { path, stat } => format!("{} {:?}", text(path), stat.map(|stat| self.stat(stat))),
            Response::Stat(stat) => self.stat(*stat),
            Response::Data { data, stat } => format!("{:?} {}", data.map(text), self.stat(*stat)),
            Response::Names { names, stat } => {
                format!("{:?} {:?}", sorted(names.iter().map(text)), stat.map(|stat| self.stat(stat)))
            }
            Response::Acl { acl, stat } => {
                // The identities that replace `auth` come in no set order; the entries otherwise keep theirs.
                let order: Vec<_> = acl.iter().map(|entry| (entry.perms.0, text(entry.id.scheme))).collect();
                let entries = sorted(acl.iter().map(|entry| format!("{}={}", id(entry.id), entry.perms.0)));
                format!("{order:?} {entries:?} {}", self.stat(*stat))
            }
            Response::Number(number) => number.to_string(),
            Response::Identities(ids) => format!("{:?}", sorted(ids.iter().map(id))),
            Response::SaslToken(token) => format!("{:?}", token.map(text)),
            Response::Multi(results) => {
                let describe = |result: &OpResult<'_>| match result {
                    OpResult::Done(opcode, response) => format!("{opcode:?} {}", self.response(response)),
                    failure => format!("{failure:?}"),
                };
                results.iter().map(describe).collect::<Vec<_>>().join(" | ")
            }
        }
    }

    fn stat(&mut self, stat: Stat) -> String {
        let Stat { version, cversion, aversion, data_length, num_children, .. } = stat;
        let (created, modified) = (self.moment(stat.czxid, stat.ctime), self.moment(stat.mzxid, stat.mtime));
        let (pzxid, owner) = (self.zxid(stat.pzxid), self.session(stat.ephemeral_owner));
        format!(
            "{{c={created} m={modified} p={pzxid} v={version} cv={cversion} av={aversion} owner={owner} \
             length={data_length} children={num_children}}}"
        )
    }

    /// A write has one time, wherever it shows.
    fn moment(&mut self, zxid: Zxid, time: i64) -> String {
        let is_sound = *self.times.entry(zxid).or_insert(time) == time && (time == 0) == (zxid == Zxid::ZERO);
        if is_sound { self.zxid(zxid) } else { format!("{} at the wrong time {time}", self.zxid(zxid)) }
    }

    fn zxid(&self, zxid: Zxid) -> String {
        self.writes.binary_search(&zxid).map_or_else(|_| zxid.to_string(), |index| format!("w{}", index + 1))
    }

    fn session(&self, id: SessionId) -> String {
        self.sessions
            .iter()
            .rposition(|known| *known == id)
            .map_or_else(|| id.to_string(), |index| format!("s{index}"))
    }
}

fn sorted(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items
}
