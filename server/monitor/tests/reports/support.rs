use std::{sync::Arc, time::Duration};

use axum::{Router, body::Body, extract::Request};
use parking_lot::Mutex;
use tower::ServiceExt;
use zabra_base::{MyId, Roster, Zxid};
use zabra_config::{Config, Words};
use zabra_monitor::*;
use zabra_wire::{OpCode, SessionId, Xid};

pub const SESSION: SessionId = SessionId(0xa1);
pub const ZXID: Zxid = Zxid::from_bits(0x1_0000_0084);
pub const AWKWARD: &str = "/a\"b\\c\n\u{1b}";
pub const NOT_SERVING: &str = "This ZooKeeper instance is not currently serving requests";

pub struct Fake(pub Mutex<(Health, Status)>);

impl Member for Fake {
    fn health(&self) -> Health {
        self.0.lock().0
    }

    fn status(&self) -> Status {
        self.0.lock().1.clone()
    }

    fn watchers(&self) -> Vec<Watcher> {
        vec![
            Watcher { session: SESSION, paths: vec!["/e".into(), AWKWARD.into()] },
            Watcher { session: SessionId(u64::MAX), paths: vec!["/e".into()] },
        ]
    }

    fn sessions(&self) -> Vec<Session> {
        let timeout = Duration::from_secs(30);
        vec![Session { id: SESSION, timeout, expires_in: Some(timeout), ephemerals: vec!["/e".into()] }]
    }

    fn quotas(&self) -> Vec<Quota> {
        let quota = |path: &str| Quota {
            path: path.into(),
            count: 2,
            bytes: 9,
            count_limit: Some(5),
            bytes_limit: None,
        };
        vec![quota("/app/a"), quota("/app/b")]
    }

    fn digests(&self) -> Vec<(Zxid, u64)> {
        vec![(ZXID, 6_391_499_568)]
    }
}

/// A leader with one client, which has had a read and a write answered and waits for a third reply.
pub struct Scene {
    pub monitor: Arc<Monitor>,
    pub metrics: Arc<Metrics>,
    pub member: Arc<Fake>,
    pub client: Connection,
}

impl Scene {
    pub fn new() -> Self {
        Self::configured(|_| {})
    }

    pub fn configured(change: impl FnOnce(&mut Config)) -> Self {
        let roster: Roster = "server.1=a:1:2;3\nserver.2=b:1:2;3\nserver.3=c:1:2:observer".parse().unwrap();
        let mut config = Config::member("/data", MyId(2), roster.clone());
        config.monitoring.words = Words::All;
        change(&mut config);
        let learner =
            |myid, votes| Learner { myid: MyId(myid), votes, caught_up: true, acked: ZXID, lag: myid };
        let status = Status {
            mode: Some(Mode::Leader),
            zab_state: ZabState::Broadcast,
            leader: Some(MyId(2)),
            roster,
            zxid: ZXID,
            znodes: 5,
            log_size: 20,
            snapshot_size: 10,
            learners: vec![learner(1, true), learner(3, false)],
            ..Status::default()
        };
        let (metrics, member) =
            (Arc::new(Metrics::default()), Arc::new(Fake((Health::Ready, status).into())));
        let client = metrics.connect("[::ffff:127.0.0.1]:4000".parse().unwrap(), false);
        client.attached(SESSION, Duration::from_secs(30));
        client.received(3, 100, std::time::Instant::now());
        for (operation, xid, size, millis) in [(OpCode::SetData, 1, 88, 3), (OpCode::GetData, 2, 120, 1)] {
            let mut replies = Replies::default();
            replies.add(operation, Xid(xid), ZXID, size);
            client.answered(&replies, Duration::from_millis(millis));
        }
        Self { monitor: Monitor::new(config, metrics.clone(), member.clone()), metrics, member, client }
    }

    pub fn set_mode(&self, mode: Option<Mode>) {
        self.member.0.lock().1.mode = mode;
    }

    pub async fn word(&self, word: &str) -> String {
        self.monitor.answer(Word::parse(word.as_bytes().try_into().unwrap()).unwrap(), &[]).await
    }

    pub async fn command(&self, command: &str) -> serde_json::Value {
        let (code, json) = get(self.monitor.admin_router(), &format!("/commands/{command}")).await;
        assert_eq!(code, 200);
        serde_json::from_str(&json).unwrap()
    }
}

pub async fn get(router: Router, path: &str) -> (u16, String) {
    let (head, body) =
        router.oneshot(Request::get(path).body(Body::empty()).unwrap()).await.unwrap().into_parts();
    (
        head.status.as_u16(),
        String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap(),
    )
}

#[track_caller]
pub fn assert_has_lines(text: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(text.lines().any(|found| found == *line), "no {line:?} in\n{text}"));
}
